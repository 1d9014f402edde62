"""A recording's head: its mean image, which parts of it can be trusted, and its five landmarks."""

from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

Landmark = Literal["nose_bridge", "nose_tip", "nose_base", "hard_palate", "spine"]
LANDMARKS: tuple[Landmark, ...] = get_args(Landmark)
"""The rows of every `(5, 2)` array of points. Columns are x and y; pixel centres are integers."""

FIELD = 68
"""Lengths here are pixels of a frame this wide, and grow with the frame: see `Head.scale`."""

_FROM_NOSE_TIP = np.array([[0.27, -9.5], [0, 0], [0.11, 4], [0.72, 5.5], [1.1, 13]])
"""An adult who faces left: x as a share of the way to the pharynx, and y in pixels."""


@dataclass(frozen=True)
class MeanHead:
    """The `(H, W)` float32 mean and standard deviation over time of one recording's frames."""

    name: str
    digest: str
    """Identifies the recording's content, wherever its file is kept."""
    image: np.ndarray
    deviation: np.ndarray

    @property
    def scale(self) -> float:
        """How many times finer the frame is than USC-TIMIT's."""
        return min(self.image.shape) / FIELD

    @property
    def centre(self) -> np.ndarray:
        return (np.array(self.image.shape[::-1]) - 1) / 2


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def clear_of_strips(head: MeanHead) -> np.ndarray:
    """An `(H, W)` mask without the rows and columns that are bright, or flicker, from end to end.

    Anatomy does neither, so those are artefacts.
    """
    bright, restless = np.percentile(head.image, 90), 3 * np.median(head.deviation)
    columns, rows = (
        (np.percentile(head.image, 10, axis) <= bright / 2)
        & (np.percentile(head.deviation, 10, axis) <= restless)
        for axis in (0, 1)
    )
    return np.outer(rows, columns)


def contrast(head: MeanHead) -> float:
    """The spread of grey levels over large shapes; 0 where noise outweighs them."""
    spread = float(blur(head.image, 2 * head.scale).std())
    return spread if spread > np.median(head.deviation) / 2 and np.ptp(head.image) > 0 else 0.0


def rough_points(head: MeanHead) -> np.ndarray:
    """A first guess: a typical head, stretched from the nose tip to where movement ends."""
    (height, width), clear = head.image.shape, clear_of_strips(head)
    upper = blur(head.image * clear, 0.7 * head.scale)[: height * 2 // 5]
    x, y = np.nonzero(np.transpose(upper >= 0.4 * upper.max()))
    tip = np.array([x[0], y[x == x[0]].mean()])
    movement = np.cumsum(np.sum((head.deviation * clear) ** 4, axis=0, dtype=float))
    pharynx = np.searchsorted(movement, 0.99 * movement[-1])
    depth = np.clip(pharynx - tip[0], 28 * head.scale, 46 * head.scale)
    return np.clip(tip + _FROM_NOSE_TIP * [depth, head.scale], 0, [width - 1, height - 1])
