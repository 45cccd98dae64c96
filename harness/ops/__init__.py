"""The sparse matrices and compiled loops behind `harness.model`."""
