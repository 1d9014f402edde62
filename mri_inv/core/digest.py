"""A short name for any settings."""

import hashlib


def digest(*parts: object) -> str:
    """A hash of values whose `repr` shows them in full, which that of an array does not."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
