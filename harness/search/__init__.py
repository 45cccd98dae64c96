"""The search: a table of evaluations, what fills it and what reads it. No training and no files."""
