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


class Gesture(NamedTuple):
    """A constriction over time: `effort` from 0 to 1, and its aim as in `phones.Constriction`."""

    effort: np.ndarray
    gap: np.ndarray
    place: np.ndarray


@dataclass(frozen=True)
class Posture:
    """`(T,)` tracks of the articulators, in pixels unless they run from 0 to 1."""

    jaw: np.ndarray
    """How far the lower incisors have dropped."""
    front: np.ndarray
    high: np.ndarray
    root: np.ndarray
    """The tongue body's advance and rise on the jaw, and the root's own advance."""
    opening: np.ndarray
    """The gap between the lips beyond what the jaw gives."""
    rounding: np.ndarray
    larynx: np.ndarray
    """Its rise."""
    velum: np.ndarray
    glottis: np.ndarray
    lateral: np.ndarray
    """Each of these three is 0 when shut and 1 when open; `lateral` is the tongue's sides."""
    lips: Gesture
    tip: Gesture
    body: Gesture


@dataclass(frozen=True)
class TractWalls:
    """`(T, N)` points: the lower and front wall, the upper and back wall, and the velum."""

    inner: np.ndarray
    outer: np.ndarray
    velum: np.ndarray
    jaw: np.ndarray
    """`(T,)`, as in `Posture`."""

    def at(self, rows: np.ndarray) -> "TractWalls":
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
_INCISORS_EDGE = 20.8 + 29j
_UPPER_GUM = 21.2 + 28.1j
_ALVEOLAR_X = 22.7
HARD_PALATE = curve(points("20,28.5 22.6,27.5 25.2,25.9 28.2,25 31.5,24.9 35,25.6"), 16)
_UNDER_VELUM = (
    curve(points("35.5,25.7 39.3,26.7 42.6,28.3 44.8,31 45.7,34"), 12),
    curve(points("35.5,25.8 38.4,27.4 40.8,29.6 42.4,32.2 43.2,34.8"), 12),
)
_OVER_VELUM = (
    curve(points("46.7,33.8 47.4,30.6 47.6,26.8 45,24.5 40.5,24 35.5,23.6"), 16),
    curve(points("44.3,34.9 44.9,32.2 44.3,29 42.4,26.3 39.3,24.5 35.5,23.6"), 16),
)

# Flesh points from the tip to the root: where each lies, and how far each articulator carries it.
_TONGUE = points(
    "22.9,30.2 25,28.9 27.9,28.1 31.2,27.8 34.6,28.4 "
    "37.7,30.1 40.2,32.9 41.8,36.3 42.5,39.9 42.3,43.4"
)
_WITH_JAW = np.array([1, 1, 1, 0.95, 0.9, 0.8, 0.7, 0.55, 0.4, 0.25])
_WITH_FRONT = -np.array([0.45, 0.6 + 0.2j, 0.75 + 0.25j, 0.9 + 0.1j, 1, 1, 1, 0.95, 0.8, 0.6])
_WITH_HIGH = -1j * np.array([0.15, 0.45, 0.8, 1, 1.05, 1.05, 0.95, 0.7, 0.45, 0.25])
_WITH_ROOT = -np.array([0, 0, 0, 0, 0, 0.1, 0.35, 0.75, 1, 1])
_FLESH = np.arange(TONGUE.stop - TONGUE.start)
_TIP_REACH = np.exp(-0.5 * ((_FLESH - 0.7) / 3.6) ** 2)
_BODY_REACH = np.exp(-0.5 * ((_FLESH - 13) / 5) ** 2)
_HUB = 31 + 38j


def on_jaw(
    rest: np.ndarray | complex, jaw: np.ndarray, share: np.ndarray | float = 1
) -> np.ndarray:
    """Where `(K,)` points lie, as `(T, K)`, when they follow a share of the jaw's rotation."""
    angle = jaw[:, None] / (_CONDYLE - LOWER_INCISOR).real
    return rest - 1j * angle * share * (rest - _CONDYLE)


def shape_tract(posture: Posture) -> TractWalls:
    """The walls of the airway in each posture. They may touch, but never cross."""
    jaw = posture.jaw.clip(0)
    lower_lip, upper_lip = _lips(posture, jaw)
    tongue, roof = _tongue(posture, jaw)
    front, back = _larynx(posture, tongue[:, -1:])
    # A tip that is drawn back opens the hollow beneath it.
    hollow = (tongue[:, :1].real - 24).clip(0)
    floor = on_jaw(LOWER_INCISOR, jaw) + (0.25 + 0.7j) * hollow
    gum = _UPPER_GUM + (0.5 - 0.25j) * hollow
    lowered = posture.velum[:, None]
    raised, dropped = np.hstack([_UNDER_VELUM, _OVER_VELUM])
    return TractWalls(
        inner=np.hstack([lower_lip, floor, tongue, front]),
        outer=np.hstack([upper_lip, gum, roof, back]),
        velum=raised + lowered * (dropped - raised),
        jaw=jaw,
    )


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
    return np.ascontiguousarray(PIXEL_MM * (_INCISORS_EDGE - places)).view(float)


def _at_least(gap: np.ndarray, least: float) -> np.ndarray:
    """A soft floor: in vowels, bracing keeps the airway open."""
    return least + np.logaddexp(0, 4 * (gap - least)) / 4


def _lips(posture: Posture, jaw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    effort, target, place = posture.lips
    free = _at_least(posture.opening + 0.6 * jaw, 0.6)
    gap = (free + effort * (target - free)).clip(0)[:, None]
    tucked = (effort * place.clip(0))[:, None]
    pout = posture.rounding[:, None] * np.array([1.5, 1.0, 0.4])
    drop = (0.25 * jaw)[:, None] - 0.32 * gap
    upper = points("16.9,27.8 18.2,28.3 19.5,28.2") - pout + 1j * (drop - 0.3 * tucked)
    flare = np.array([0.9, 0, 0.15]) * (1 + tucked * np.array([1, 0.6, -1]))
    return upper + 0.12 * gap + 0.7 * tucked * [1, 1, 0.3] + 1j * (gap + flare), upper


def _grid(flesh: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each point: the foot of its grid line, the line's direction, and its place in the grid.

    The lines are upright in the mouth, fan out round `_HUB`, and lie level in the pharynx.
    """
    foot = np.minimum(flesh.real, _HUB.real) + 1j * np.maximum(flesh.imag, _HUB.imag)
    direction = (flesh - foot) / np.abs(flesh - foot)
    return foot, direction, foot.real + foot.imag + 12 * np.angle(direction)


def _distance_to_wall(place: np.ndarray, velum: np.ndarray) -> np.ndarray:
    wall = np.concatenate([HARD_PALATE, velum, PHARYNX_WALL + 1j * np.arange(36.5, 50, 0.5)])
    foot, _, wall_place = _grid(wall)
    return np.interp(place, wall_place, np.abs(wall - foot))


def _constrict(gap: np.ndarray, reach: np.ndarray, gesture: Gesture) -> np.ndarray:
    """Move the part of the tongue within `reach` until its nearest point makes the gap."""
    near = reach > 0.75
    needed = ((gap[:, near] - gesture.gap[:, None]) / reach[near]).min(1)
    return gap - (gesture.effort * needed)[:, None] * reach


def _tongue(posture: Posture, jaw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moves = np.column_stack([posture.front, posture.high, posture.root])
    knots = on_jaw(_TONGUE, jaw, _WITH_JAW) + moves @ [_WITH_FRONT, _WITH_HIGH, _WITH_ROOT]
    flesh = curve(knots, len(_FLESH))
    shift = posture.tip.effort * (_ALVEOLAR_X + posture.tip.place - flesh[:, 0].real)
    flesh += shift[:, None] * np.exp(-_FLESH / 9)
    foot, direction, place = _grid(flesh)
    raised, dropped = (_distance_to_wall(place, velum) for velum in _UNDER_VELUM)
    wall = raised + posture.velum[:, None] * (dropped - raised)
    gap = _at_least(wall - np.abs(flesh - foot), 0.7)
    gap = _constrict(_constrict(gap, _BODY_REACH, posture.body), _TIP_REACH, posture.tip)
    return foot + direction * (wall - gap.clip(0)), foot + direction * wall


def _larynx(posture: Posture, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The walls from the epiglottis, which rides on the tongue's root, down to the glottis."""
    rise = -1j * posture.larynx[:, None] * np.array([0.5, 0.8, 1, 1])
    epiglottis = np.minimum(root.real + 1.2, PHARYNX_WALL - 0.6) + 1j * (root.imag + 0.8)
    front = points("43.2,47 42.4,49.4 42.4,51.7 43,54") + rise
    front += (epiglottis.real - 43.5) * np.array([0.65, 0.25, 0.05, 0])
    back = points("47.3,47 45.6,49.3 44.2,51.5 44.5,53.8") + rise
    back += posture.glottis[:, None] * np.array([0, 0.3, 0.7, 0.9])
    return np.hstack([epiglottis, front]), np.hstack([PHARYNX_WALL + 1j * epiglottis.imag, back])
