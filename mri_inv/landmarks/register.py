"""Rigid registration of two mean images on the parts that speech does not move."""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage, optimize, special

from mri_inv.landmarks.head import MeanHead, blur, clear_of_strips

Texture = tuple[np.ndarray, np.ndarray]

_REACH = 14
"""The largest shift that is searched for, in pixels."""
_LEAST_AGREEMENT = 0.75
"""Correlation after the fit, below which the two images are not taken for one head."""
_NECK = 0.2
"""How much the neck counts: it bends when the head nods, so it is not rigid with the palate."""
_TINY = 1e-12


def register(head: MeanHead, reference: MeanHead) -> np.ndarray | None:
    """The `(3, 3)` rigid map from the pixels of `head` to those of `reference`.

    None if the frames differ in size, the search does not converge, or the images do not agree.
    """
    if head.image.shape != reference.image.shape:
        return None
    (moving, moving_trust), (fixed, fixed_trust) = _texture(head), _texture(reference)
    step = max(1, round(reference.scale))
    y, x = step * np.argwhere(fixed_trust[::step, ::step] > 0.02).T
    if not len(x):
        return None
    grid, wanted = np.stack([x, y, np.ones_like(x)]), fixed[y, x]
    spline = ndimage.spline_filter(moving)

    def sample(image: np.ndarray, motion: np.ndarray, order: int) -> np.ndarray:
        columns, rows, _ = _rigid(motion, reference) @ grid
        return ndimage.map_coordinates(image, [rows, columns], order=order, prefilter=False)

    def misfit(motion: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return weight * (sample(spline, motion, 3) - wanted)

    motion = np.append(_coarse_shift(moving * moving_trust, fixed * fixed_trust, head.scale), 0)
    # The weights stay fixed within a pass, or the fit would gain by sliding onto distrusted parts.
    for tolerance in (1e-2, 1e-4):
        weight = np.sqrt(fixed_trust[y, x] * sample(moving_trust, motion, 1))
        fit = optimize.least_squares(
            partial(misfit, weight=weight),
            motion,
            method="dogbox",
            loss="soft_l1",
            f_scale=0.1,
            ftol=tolerance,
            max_nfev=40,
        )
        motion = fit.x
    matrix = np.linalg.inv(_rigid(motion, reference))
    agrees = _correlation((moving, moving_trust), (fixed, fixed_trust), matrix) >= _LEAST_AGREEMENT
    return matrix if fit.success and agrees else None


def agreement(head: MeanHead, reference: MeanHead, matrix: np.ndarray) -> float:
    """The correlation of the still parts of two heads once `matrix` has aligned them."""
    return _correlation(_texture(head), _texture(reference), matrix)


def _correlation(moving: Texture, fixed: Texture, matrix: np.ndarray) -> float:
    expected, fixed_trust = fixed
    found, trust = (cv2.warpAffine(each, matrix[:2], expected.shape[::-1]) for each in moving)
    weight = trust * fixed_trust
    norm = np.sqrt(np.sum(weight * found**2) * np.sum(weight * expected**2))
    return float(np.sum(weight * found * expected) / (norm + _TINY))


def _rigid(motion: np.ndarray, head: MeanHead) -> np.ndarray:
    """The matrix of a shift in x and y, and a turn in degrees about the middle of the frame."""
    matrix = cv2.getRotationMatrix2D(head.centre.tolist(), motion[2], 1)
    matrix[:, 2] += motion[:2]
    return np.vstack([matrix, [0, 0, 1]])


def _coarse_shift(moving: np.ndarray, fixed: np.ndarray, scale: float) -> np.ndarray:
    reach = round(_REACH * scale)
    scores = cv2.matchTemplate(np.pad(moving, reach), fixed, cv2.TM_CCORR)
    return np.array(cv2.minMaxLoc(scores)[3], float) - reach


def _texture(head: MeanHead) -> Texture:
    """The head's edges, freed of grey scale and coil shading, and each pixel's weight up to 1.

    Shading is fixed to the scanner, so it would hold the fit back where the head has moved.
    """
    scale = head.scale
    clear = ndimage.binary_erosion(clear_of_strips(head), iterations=max(1, round(scale)))

    def local(image: np.ndarray, sigma: float) -> np.ndarray:
        return blur(image * clear, sigma * scale) / (blur(clear, sigma * scale) + _TINY)

    detail = local(head.image, 0.6) - local(head.image, 3)
    energy = local(detail**2, 6)
    texture = detail / np.sqrt(energy + energy.mean() / 2 + _TINY)

    variance, level = local(head.deviation**2, 1.5), local(np.abs(head.image), 2)
    unrest = variance / (level + level.mean() + _TINY) ** 2  # bright tissue is noisier at rest
    still = 1 / (1 + (unrest / (np.percentile(unrest, 70) + _TINY)) ** 2)
    mouth, _ = ndimage.center_of_mass(np.square(variance * clear, dtype=float) + _TINY)
    above_mouth = special.expit((mouth - np.arange(len(still))) / (3 * scale))[:, None]
    inside = np.minimum(ndimage.distance_transform_edt(clear) / (3 * scale), 1)
    return texture, (still * inside * (_NECK + (1 - _NECK) * above_mouth)).astype(np.float32)
