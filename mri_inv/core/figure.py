"""A figure that a model adds to its report, and the mosaic that several figures are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class ModelFigure:
    name: str
    """The stem of its files."""
    title: str
    caption: str
    draw: Callable[[Axes], object]
    aspect: float = 0.4
    """Its height over its width."""
    private: bool = True
    """Whether it may show a participant's scans, tracks or names, and so must not be sent."""


def mosaic(tiles: np.ndarray, columns: int) -> np.ndarray:
    """`(N, H, W)` tiles as one image, row by row, with transparent gaps."""
    padding = ((0, -len(tiles) % columns), (0, 1), (0, 1))
    padded = np.pad(tiles.astype(np.float32), padding, constant_values=np.nan)
    return np.block([list(row) for row in padded.reshape(-1, columns, *padded.shape[1:])])[:-1, :-1]
