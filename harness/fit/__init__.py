"""One fit: training, stopping and scoring on validation nodes."""
