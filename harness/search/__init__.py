"""Search strategies: scores in, settings to try out. No training and no files."""
