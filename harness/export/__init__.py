"""Writes what is derived from the records: reports, snapshots and predictions."""
