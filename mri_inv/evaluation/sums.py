"""Every measure as a function of sums over frames.

Sums add up across trials, so one pass over the frames serves each trial, each phone, the whole
test set and every bootstrap sample.
"""

import numpy as np
from skimage.metrics import structural_similarity

from mri_inv.core.example import Trial
from mri_inv.core.target import Target

Sums = dict[str, np.ndarray]
"""Named `(groups, columns)` arrays. A term that is pooled over pixels has one column."""

_SSIM_WINDOW = 7
_GREY_RANGE = 255
_STILL_VARIANCE = 1e-10


def sum_frames(trial: Trial, groups: np.ndarray, target: Target, training_mean: np.ndarray) -> Sums:
    """Sums over the unmasked frames that each row of boolean `(groups, T)` selects."""
    precision = "float32" if target.kind == "mri" else "float64"
    predicted, actual = trial.predicted.astype(precision), trial.actual.astype(precision)
    mean = training_mean.astype(precision).ravel()
    columns = {
        "baseline": (actual - mean) ** 2,
        "predicted_jitter": _second_difference(predicted, trial.mask) ** 2,
        "actual_jitter": _second_difference(actual, trial.mask) ** 2,
    }
    if target.kind == "mri":
        columns = {name: term.mean(1, keepdims=True) for name, term in columns.items()}
        columns |= _image_terms(*(each.reshape(-1, *target.shape) for each in (predicted, actual)))
    else:
        columns |= _correlation_terms(predicted - mean, actual - mean)
    columns |= {"frames": np.ones((len(actual), 1)), "squared": (predicted - actual) ** 2}
    chosen = (groups & trial.mask).astype(precision)
    return {name: (chosen @ term).astype(np.float64) for name, term in columns.items()}


def column_rmse(sums: Sums) -> np.ndarray:
    """The `(groups, D)` RMSE of each pixel or channel."""
    return np.sqrt(_ratio(sums["squared"], sums["frames"]))


def measures(sums: Sums, target: Target) -> dict[str, np.ndarray]:
    """Each measure's `(groups,)` values, NaN where it is undefined."""
    total = {name: term.mean(1) for name, term in sums.items()}
    shared = {
        "explained": 1 - _ratio(total["squared"], total["baseline"]),
        "jitter": np.sqrt(_ratio(total["predicted_jitter"], total["actual_jitter"])),
    }
    if target.kind == "ema":
        return {"rmse": column_rmse(sums).mean(1), "r": _mean_correlation(sums), **shared}
    return {
        "pixel_rmse": column_rmse(sums).mean(1),
        "rmse": np.sqrt(_ratio(total["squared"], total["frames"])),
        "ssim": _ratio(total["ssim"], total["frames"]),
        "sharpness": _ratio(total["predicted_edges"], total["actual_edges"]),
        **shared,
    }


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _second_difference(frames: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Zero at both ends, and beside a masked frame."""
    bends = np.zeros_like(frames)
    bends[1:-1] = np.diff(frames, n=2, axis=0) * (mask[:-2] & mask[2:])[:, None]
    return bends


def _image_terms(predicted: np.ndarray, actual: np.ndarray) -> Sums:
    return {
        "ssim": _ssim(predicted, actual)[:, None],
        "predicted_edges": _edge_strength(predicted)[:, None],
        "actual_edges": _edge_strength(actual)[:, None],
    }


def _ssim(predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """SSIM of each frame, from one call on all frames stacked into a tall image."""
    count, height, width = actual.shape
    if min(height, width) < _SSIM_WINDOW:
        return np.full(count, np.nan)
    tall = [each.reshape(-1, width) for each in (predicted, actual)]
    _, local = structural_similarity(
        *tall, win_size=_SSIM_WINDOW, data_range=_GREY_RANGE, full=True
    )
    inside = slice(_SSIM_WINDOW // 2, -(_SSIM_WINDOW // 2))  # windows within one frame
    return local.reshape(actual.shape)[:, inside, inside].mean((1, 2))


def _edge_strength(frames: np.ndarray) -> np.ndarray:
    """The root of each frame's summed squared steps between neighbouring pixels."""
    return np.sqrt(sum((np.diff(frames, axis=axis) ** 2).sum((1, 2)) for axis in (1, 2)))


def _correlation_terms(x: np.ndarray, y: np.ndarray) -> Sums:
    return {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}


def _mean_correlation(sums: Sums) -> np.ndarray:
    """Pearson r, averaged over the channels that really move. A still prediction has none."""
    x, y, xx, yy, xy = (_ratio(sums[name], sums["frames"]) for name in ("x", "y", "xx", "yy", "xy"))
    x_variance, y_variance = xx - x * x, yy - y * y
    moves = y_variance > _STILL_VARIANCE
    defined = moves & (x_variance > _STILL_VARIANCE)
    r = np.where(defined, xy - x * y, 0) / np.sqrt(np.where(defined, x_variance * y_variance, 1))
    return _ratio(r.sum(1), moves.sum(1) * defined.any(1))
