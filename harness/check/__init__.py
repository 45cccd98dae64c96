"""The contract that every model must keep."""
