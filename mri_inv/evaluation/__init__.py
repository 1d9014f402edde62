"""Scores of predictions against held-out recordings, and comparisons between models."""
