"""Turns a request into cells, and checks all of it before any training."""
