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

_FROM_NOSE_TIP = np.array([[9.5, -9.5], [0, 0], [4.5, 4], [26, 6], [39, 13]])
"""Where the landmarks lie in a typical adult who faces left."""


@dataclass(frozen=True)
class Head:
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


def clear_of_strips(head: Head) -> np.ndarray:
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


def contrast(head: Head) -> float:
    """The spread of grey levels over large shapes; 0 where noise outweighs them."""
    spread = float(blur(head.image, 2 * head.scale).std())
    return spread if spread > np.median(head.deviation) / 2 and np.ptp(head.image) > 0 else 0.0


def rough_points(head: Head) -> np.ndarray:
    """A first guess at the landmarks: a typical head hung from the foremost bright point."""
    height, width = head.image.shape
    image = blur(head.image * clear_of_strips(head), 0.7 * head.scale)[: height * 2 // 5]
    x, y = np.nonzero(image.T >= 0.4 * image.max())
    tip = np.array([x[0], y[x == x[0]].mean()])
    return np.clip(tip + _FROM_NOSE_TIP * head.scale, 0, [width - 1, height - 1])
