"""The MATLAB struct that MView opens, in which USC-TIMIT and HPRC keep their EMA."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mri_inv.core.files import atomic_write

_BANNER = b"MATLAB 5.0 MAT-file, written by mri-inv".ljust(116)
_LONGEST_IDENTIFIER = 63


def write_mview(path: Path, signals: Mapping[str, tuple[float, np.ndarray]]) -> None:
    """Write `name -> (rate in Hz, signal)` as one struct array of NAME, SRATE and SIGNAL.

    A signal is `(T,)` or `(T, columns)`, and MView expects `AUDIO` first. The variable is named
    after the file, as nearly as MATLAB's rules for names allow.
    """
    from scipy.io import savemat

    struct = np.array(
        [
            (name, float(rate), signal[:, None] if signal.ndim == 1 else signal)
            for name, (rate, signal) in signals.items()
        ],
        dtype=[("NAME", object), ("SRATE", object), ("SIGNAL", object)],
    )
    variable = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"\W", "_", path.stem, flags=re.ASCII))
    with atomic_write(path) as partial, partial.open("wb") as file:
        savemat(file, {variable[:_LONGEST_IDENTIFIER]: struct})
        # SciPy's banner holds the time of day, and equal signals should give equal bytes.
        file.seek(0)
        file.write(_BANNER)
