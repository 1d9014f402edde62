"""Estimators that map acoustic features to targets. They know nothing of files."""
