"""The midsagittal outlines that the head is built on and that bound the tongue.

Lengths are mm from the edge of the upper incisors: x forward, y up, z to the side.
A pose is the controls named here, then the (x, y) shift of each point of `TONGUE`.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import Akima1DInterpolator, CubicSpline
from torch import Tensor

JAW, UPPER_X, UPPER_Y, LOWER_X, LOWER_Y, PUCKER, VELUM, FIRST_TONGUE = range(8)


def curve(points: ArrayLike, count: int, *, closed: bool = False) -> np.ndarray:
    """`count` evenly spaced points on a smooth line through `points`."""
    knots = np.asarray(points, float)
    if closed:
        knots = np.vstack([knots, knots[0]])
    along = np.r_[0, np.linalg.norm(np.diff(knots, axis=0), axis=1).cumsum()]
    at = np.linspace(0, along[-1], count, endpoint=not closed)
    if closed:
        return CubicSpline(along, knots, bc_type="periodic")(at)
    return Akima1DInterpolator(along, knots, method="makima")(at)


def ramp[Values: (np.ndarray, Tensor)](value: Values, zero: float, one: float) -> Values:
    """A smooth step from 0 where `value` is `zero` to 1 where it is `one`."""
    t = ((value - zero) / (one - zero)).clip(0, 1)
    return t * t * (3 - 2 * t)


# fmt: off
PALATE = curve([(-0.6, 0), (-3, 4), (-6, 7.4), (-11, 9.6), (-17, 13.6), (-26, 17), (-38, 18),
                (-48, 17)], 40)
"""From the upper incisors over the alveolar ridge to the end of the hard palate."""
SOFT_PALATE = curve([(-48, 17), (-57, 14.6), (-65, 9.5), (-70, 2), (-72, -4.5)], 24)
"""Its oral side when raised, down to the uvula."""
PHARYNX = curve([(-81.8, 21), (-83, 0), (-83, -25), (-84, -50), (-87, -75),
                 (-91, -100)], 50)
JAW_WALL = curve([(-17, -24), (-12.5, -16), (-8, -8.5), (-5, -3), (-3.4, 0.6)], 20)
"""From the floor of the mouth up the back of the lower incisors."""
TONGUE = curve([(-19, -24), (-17.5, -16), (-13, -9.5), (-7.5, -4), (-6.5, 0.2), (-13, 4),
                (-24, 7.5), (-36, 9), (-50, 6), (-62.5, -3), (-70, -18), (-70, -33), (-64, -45),
                (-53, -44), (-38, -35), (-24, -30)], 96, closed=True)
"""The resting tongue, from the chin round the tip, over the top and down the root."""
# fmt: on
TONGUE_CENTRE = np.array([-36.0, -20.0])
"""Sees all of the walls above, and the sides of the tongue slope towards it."""
LIPS = np.array([11.0, 0.0])
"""Where the closed lips meet."""
REGION_PLACES = np.array([LIPS, (-12, 1), (-40, 2), (-62, -26), (-73, 10)])
"""Where to point for the lips, the tongue's tip, body and root, and the velum."""
POSE_SIZE = FIRST_TONGUE + TONGUE.size

_HINGE = np.array([-90.0, 32.0])


def jaw_shift(points: np.ndarray) -> np.ndarray:
    """How `(N, 2)` points of the jaw move for each mm that the incisors open."""
    x, y = (points - _HINGE).T
    return np.column_stack([y, -x]) / -_HINGE[0]


def velum_shift(points: np.ndarray) -> np.ndarray:
    """How `(N, 2)` points of the soft palate move from raised to fully lowered."""
    return ramp(points[:, :1], -48, -78) * [5.5, -5.0]


def roof(velum: float) -> np.ndarray:
    """The outline from the upper incisors to the uvula."""
    return np.vstack([PALATE[:-1], SOFT_PALATE + velum * velum_shift(SOFT_PALATE)])
