"""Prediction while the sound is still arriving, and the page that shows it."""
