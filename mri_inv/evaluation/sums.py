"""Every measure as a function of sums over frames.

Sums add up across trials, so one pass over the frames serves each trial, each phone, the whole
test set and every bootstrap sample.
"""

import numpy as np

Sums = dict[str, np.ndarray]
"""Named `(groups, columns)` arrays. A term that is pooled over pixels has one column."""

_STILL_VARIANCE = 1e-10


def column_rmse(sums: Sums) -> np.ndarray:
    """The `(groups, D)` RMSE of each pixel or channel."""
    return np.sqrt(ratio(sums["squared"], sums["frames"]))


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def mean_correlation(sums: Sums) -> np.ndarray:
    """Pearson r, averaged over the channels that really move. A still prediction has none."""
    x, y, xx, yy, xy = (ratio(sums[name], sums["frames"]) for name in ("x", "y", "xx", "yy", "xy"))
    x_variance, y_variance = xx - x * x, yy - y * y
    moves = y_variance > _STILL_VARIANCE
    defined = moves & (x_variance > _STILL_VARIANCE)
    r = np.where(defined, xy - x * y, 0) / np.sqrt(np.where(defined, x_variance * y_variance, 1))
    return ratio(r.sum(1), moves.sum(1) * defined.any(1))


def second_difference(frames: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Zero at both ends, and beside a masked frame."""
    bends = np.zeros_like(frames)
    bends[1:-1] = np.diff(frames, n=2, axis=0) * (mask[:-2] & mask[2:])[:, None]
    return bends
