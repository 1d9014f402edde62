"""Faults that one recording's coil tracks show by themselves."""

from mri_inv.core.recording import Recording, Tracks
from mri_inv.corpus.tracks import read_tracks


def checked_tracks(recording: Recording) -> Tracks:
    """A recording's coils, with NaN where one was lost."""
    return read_tracks(recording)
