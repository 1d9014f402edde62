"""MView `.mat` files: one struct array with a `NAME`, `SRATE` and `SIGNAL` for each sensor."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.sources import check_claim, first_bytes, on_disk


@dataclass(frozen=True)
class Signal:
    """`(N, columns)` values, and how many rows make a second."""

    values: np.ndarray
    rate: float


def is_hdf5(source: Source) -> bool:
    """Whether MATLAB saved this file with `-v7.3`."""
    return first_bytes(source, 10) == b"MATLAB 7.3"


def load_variables(source: Source) -> dict[str, Any]:
    """The variables of a `.mat` older than v7.3, with structs as dicts."""
    with on_disk(source) as path:
        check_claim(source, sum(math.prod(shape) for _, shape, _ in whosmat(path)))
        return loadmat(path, simplify_cells=True)


def is_mview(source: Source) -> bool:
    """Whether the file holds a struct array rather than images, going by its headers."""
    if is_hdf5(source):
        return False
    with on_disk(source) as path:
        variables = whosmat(path)
    has_images = any(len(shape) > 2 for _, shape, _ in variables)
    return not has_images and any(k == "struct" and max(shape) > 1 for _, shape, k in variables)


def read_signals(source: Source) -> dict[str, Signal]:
    """Each entry by its name in capitals."""
    variables = {} if is_hdf5(source) else load_variables(source)
    signals = {
        str(entry["NAME"]).strip().upper(): Signal(
            np.reshape(entry["SIGNAL"], (len(entry["SIGNAL"]), -1)), float(entry["SRATE"])
        )
        for value in variables.values()
        for entry in (value if isinstance(value, list) else [value])
        if isinstance(entry, dict) and {"NAME", "SRATE"} <= set(entry) and np.size(entry["SIGNAL"])
    }
    if not signals:
        raise InputError(
            f"{source}: no struct with NAME, SRATE and SIGNAL; save it for MView, with -v7"
        )
    return signals
