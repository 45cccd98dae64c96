"""The results folder: its records, their layout, and reading and writing them."""
