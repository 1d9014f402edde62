"""Working through many rows in blocks or samples whose size is bounded, however large a row is."""

from collections.abc import Callable

import numpy as np

_VALUES = 2**22
_SAMPLE_VALUES = 2**25


def blocks(rows: int, row_size: int) -> list[slice]:
    step = max(_VALUES // max(row_size, 1), 1)
    return [slice(start, min(start + step, rows)) for start in range(0, rows, step)]


def sample_size(wanted: int, row_size: int) -> int:
    """So many rows, or fewer if they are large."""
    return max(min(wanted, _SAMPLE_VALUES // row_size), 1)


def squared_error(
    predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray, y: np.ndarray
) -> float:
    """Summed over all rows of `y`, each of which is predicted from its row of `x`."""
    errors = (predict(x[rows]) - y[rows] for rows in blocks(*y.shape))
    return sum(float(np.square(each).sum(dtype=float)) for each in errors)
