"""The one midsagittal geometry, from which pictures, coil tracks and sound all follow.

A point is the complex number x + iy, in pixels and fixed to the head: x grows backward and y down.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

PIXEL_MM = 2.9
PHARYNX_WALL = 47.4

# The walls are paired points from lips to glottis; these are the places along them.
LIPS, TEETH, TONGUE, LARYNX = slice(0, 3), 3, slice(4, 32), slice(32, 37)
REGIONS = {
    "lips": LIPS,
    "tongue_tip": slice(4, 10),
    "tongue_body": slice(10, 23),
    "tongue_root": slice(23, 33),
}
CONSTRICTIONS = (*REGIONS, "velum")

"""An array, or a tensor."""


class Gesture[Track](NamedTuple):
    """A constriction over time: `effort` from 0 to 1, and its aim as in `phones.Constriction`."""

    effort: Track
    gap: Track
    place: Track


@dataclass(frozen=True)
class Posture[Track]:
    """`(T,)` tracks of the articulators, in pixels unless they run from 0 to 1."""

    jaw: Track
    """How far the lower incisors have dropped."""
    front: Track
    high: Track
    root: Track
    """The tongue body's advance and rise on the jaw, and the root's own advance."""
    opening: Track
    """The gap between the lips beyond what the jaw gives."""
    rounding: Track
    larynx: Track
    """Its rise."""
    velum: Track
    glottis: Track
    lateral: Track
    """Each of these three is 0 when shut and 1 when open; `lateral` is the tongue's sides."""
    lips: Gesture[Track]
    tip: Gesture[Track]
    body: Gesture[Track]


@dataclass(frozen=True)
class TractWalls:
    """`(T, N)` points: the lower and front wall, the upper and back wall, and the velum."""

    inner: np.ndarray
    outer: np.ndarray
    velum: np.ndarray
    jaw: np.ndarray
    """`(T,)`, as in `Posture`."""

    def at(self, rows: np.ndarray) -> TractWalls:
        """The shapes at fractional row numbers."""
        below = np.minimum(rows.astype(int), len(self.jaw) - 2)

        def blend(track: np.ndarray) -> np.ndarray:
            return track[below] + ((track[below + 1] - track[below]).T * (rows - below)).T

        return TractWalls(blend(self.inner), blend(self.outer), blend(self.velum), blend(self.jaw))

    @property
    def port(self) -> np.ndarray:
        """The width of the way to the nose, in pixels."""
        return (PHARYNX_WALL - self.velum.real.max(1)).clip(0)


def points(pairs: str) -> np.ndarray:
    """Points written as in SVG: `x,y x,y ...`."""
    return np.array(pairs.replace(",", " ").split(), dtype=float).view(complex)


def curve(knots: np.ndarray, count: int) -> np.ndarray:
    """`count` points along a spline through `(..., K)` knots."""
    return knots @ _spline(knots.shape[-1], count)


@cache
def _spline(knots: int, count: int) -> np.ndarray:
    spline = CubicSpline(np.arange(knots), np.eye(knots), bc_type="natural")
    return spline(np.linspace(0, knots - 1, count)).T


_CONDYLE = 47 + 23j
LOWER_INCISOR = 21.4 + 29.2j
INCISORS_EDGE = 20.8 + 29j
HARD_PALATE = curve(points("20,28.5 22.6,27.5 25.2,25.9 28.2,25 31.5,24.9 35,25.6"), 16)


def jaw_shift(rest: np.ndarray | complex, share: np.ndarray | float = 1) -> np.ndarray:
    """How far points that follow a share of the jaw's rotation move, as it drops by a pixel."""
    return -1j * share * (np.atleast_1d(rest) - _CONDYLE) / (_CONDYLE - LOWER_INCISOR).real


def on_jaw(
    rest: np.ndarray | complex, jaw: np.ndarray, share: np.ndarray | float = 1
) -> np.ndarray:
    """Where such `(K,)` points lie, as `(T, K)`."""
    return rest + jaw[:, None] * jaw_shift(rest, share)


def constrictions(tract: TractWalls) -> np.ndarray:
    """`(T, 5)` narrowest widths of the airway in mm, in the order of `CONSTRICTIONS`."""
    starts, steps = tract.outer[:, None, :-1], np.diff(tract.outer)[:, None]
    offsets = tract.inner[:, :, None] - starts
    widths = np.abs(offsets - (offsets / steps).real.clip(0, 1) * steps).min(2)
    oral = [widths[:, region].min(1) for region in REGIONS.values()]
    return PIXEL_MM * np.column_stack([*oral, tract.port])


def coils(tract: TractWalls) -> np.ndarray:
    """`(T, 6)` flesh points: upper lip, lower lip, lower incisor, and three on the tongue."""
    upper_lip, lower_lip = tract.outer[:, :1] - 0.3 - 0.5j, tract.inner[:, :1] - 0.3 + 0.5j
    incisor = on_jaw(LOWER_INCISOR - 0.4 + 2j, tract.jaw)
    return np.hstack([upper_lip, lower_lip, incisor, tract.inner[:, TONGUE][:, [2, 8, 13]]])


def coil_positions(places: np.ndarray) -> np.ndarray:
    """`(T, K)` points as `(T, 2 * K)` channels: mm forward and up from the upper incisors."""
    return np.ascontiguousarray(PIXEL_MM * (INCISORS_EDGE - places)).view(float)


def to_xy(places: np.ndarray) -> np.ndarray:
    """Complex points as an array with a last axis of x, y."""
    return np.stack([places.real, places.imag], axis=-1)
