"""Carries out a plan: feeds its fits to the workers, and scores the selected ones."""
