"""Predictions: those that a run stored, and those of its trained models for another graph."""
