"""Traces as objects that Praat opens beside the sound."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mri_inv.core.files import write_text


def write_collection(
    path: Path, traces: Mapping[str, np.ndarray], times: np.ndarray, seconds: float
) -> None:
    """A RealTier for each trace that has values, in Praat's short text form."""
    known = {name: each for name, each in traces.items() if np.isfinite(each).any()}
    lines = ['File type = "ooTextFile"', 'Object class = "Collection"', "", str(len(known))]
    for name, values in known.items():
        points = np.column_stack([times, values])[np.isfinite(values)].tolist()
        lines += ['"RealTier"', f'"{name}"', "0", repr(seconds), str(len(points))]
        lines += [f"{time:.9f} {value:.4f}" for time, value in points]
    write_text(path, "\n".join(lines) + "\n")
