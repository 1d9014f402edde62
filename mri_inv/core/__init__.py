"""The values and conventions that every other package shares."""
