"""The square that holds the vocal tract, found from where the picture moves."""

import numpy as np
from scipy import ndimage

from mri_inv.core.target import Crop

SIDE_MM = 116.0
"""The paper's 40 pixels of 2.9 mm."""

_SIDE_SHARE = 40 / 68
_RIM_SHARE = 0.06
# The larynx lies at the foot of the tract and moves too faintly to draw the centre down.
_DROP_SHARE = 0.065


def automatic_crop(mean: np.ndarray, deviation: np.ndarray, pixel_mm: float | None) -> Crop:
    """A 116 mm square from the lips to the larynx, given `(H, W)` statistics over time.

    Without a pixel size it takes the same share of the frame as the paper's crop. The head is
    taken to be upright, and may face either way.
    """
    shape = np.array(mean.shape)
    side = max(round(SIDE_MM / pixel_mm if pixel_mm else _SIDE_SHARE * shape.min()), 1)
    size = np.minimum(side, shape)
    weight = _motion(deviation) / shading(mean, side) ** 2
    centre = (shape - 1) / 2
    if weight.any():
        # Lips and pharynx need nearly the whole width; in height, a nodding nose must not count.
        row, column = _middle(weight.sum(1), tail=0.15), _middle(weight.sum(0), tail=0.05)
        centre = np.array([row + _DROP_SHARE * side, column])
    y, x = np.clip(np.rint(centre - (size - 1) / 2), 0, shape - size)
    return Crop(int(x), int(y), int(size[1]), int(size[0]))


def motion_share(deviation: np.ndarray, crop: Crop) -> float:
    """The share of the variance over time that `crop` holds, noise and border artefacts apart."""
    motion = _motion(deviation)
    return float(crop.of(motion).sum() / motion.sum()) if motion.any() else 1.0


def inside_rim(shape: tuple[int, ...]) -> np.ndarray:
    """A mask without the frame's rim, where artefacts lie and alignment leaves gaps."""
    rim = round(_RIM_SHARE * min(shape))
    return np.pad(np.ones(np.subtract(shape, 2 * rim), bool), rim)


def _motion(deviation: np.ndarray) -> np.ndarray:
    """Each pixel's variance above the noise floor, with none on the frame's rim.

    The tract never spans a whole row or column, so what most of a line shares is noise or a
    flickering strip, wherever alignment has moved it to.
    """
    variance = np.square(deviation, dtype=np.float64)
    rows = np.quantile(variance, 0.25, axis=1, keepdims=True)
    columns = np.quantile(variance, 0.25, axis=0, keepdims=True)
    floor = 3 * np.maximum(np.maximum(rows, columns), np.median(variance))
    return np.maximum(variance - floor, 0) * inside_rim(variance.shape)


def shading(mean: np.ndarray, side: int) -> np.ndarray:
    """How bright tissue is near each pixel: the coil favours the lips over the throat."""
    tissue = ndimage.maximum_filter(mean.astype(np.float64), max(side // 6, 1))
    return np.maximum(ndimage.gaussian_filter(tissue, side / 12), 0.2 * tissue.max() + 1e-9)


def _middle(profile: np.ndarray, *, tail: float) -> float:
    """Halfway between the two ends of a profile, leaving out a `tail` share at each."""
    edges = np.interp([tail, 1 - tail], np.cumsum(profile) / profile.sum(), np.arange(len(profile)))
    return float(edges.mean() + 0.5)
