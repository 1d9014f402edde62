"""From a speaker's coil positions to poses of the head.

The anatomy is one generic head. The speaker's movements keep their size in mm, and are placed so
that the highest tongue positions touch its palate and the narrowest lip openings close its lips.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from mri_inv.core.target import COILS
from mri_inv.viz.avatar import anatomy, scene
from mri_inv.viz.avatar.anatomy import TONGUE, TONGUE_CENTRE, ramp
from mri_inv.viz.avatar.mesh import Mesh, join

_UL, _LL, _JAW, _T1, _T2, _T3, _V = range(len(COILS))

CONTACT_SHARES = (0.07, 0.2, 0.02, 0.03)
"""Roughly the share of running speech in which the lips meet, and each tongue coil the palate."""
_TONGUE_COILS = (_T1, _T2, _T3)
_OPEN_PORT = 5.5
_LIP_SQUEEZE = 1.0
"""The mm that lip coils still approach each other after the lips have met."""
_JAW_SHARES = {_JAW: 1.0, _LL: 0.6, _T1: 0.4, _T2: 0.3, _T3: 0.25}
"""The share of a coil's height that is put down to the jaw, best witness first."""
_CLEARANCE = 0.2
"""The mm kept between the tongue and a wall that it touches."""

_TIP = int(TONGUE[:, 0].argmax())
_ROOT = int(TONGUE[:, 0].argmin())
_BASE = [0, 2, int(TONGUE[:, 1].argmin()) - 2, int(TONGUE[:, 1].argmin()) + 4, len(TONGUE) - 1]
"""Points of the tongue that are fixed to the jaw and the hyoid."""


@dataclass(frozen=True, eq=False)
class Rig:
    """A head fitted to one speaker. Coil arrays are `(len(COILS), 2)`, in the speaker's mm."""

    channels: tuple[str, ...]
    rest: np.ndarray
    """Each coil's median position; NaN if it is missing."""
    reach: np.ndarray
    """The least and greatest shifts from rest that are believed."""
    jaw_gains: np.ndarray
    """The jaw's opening for each mm that each coil rises."""
    jaw_rest: float
    lip_gap: float
    """The opening of the lips at rest."""
    velum_range: tuple[float, float]
    """The shift of the velum's coil when it is lowered and raised."""
    tongue_points: dict[int, int]
    """For each tongue coil, the point of `anatomy.TONGUE` that carries it."""
    tongue_lifts: np.ndarray
    """How far above that point each tongue coil rests."""

    def pose(self, frame: np.ndarray) -> np.ndarray:
        """The float32 pose for one `(channels,)` frame in mm. A NaN leaves its channel at rest."""
        shifts = np.clip(np.nan_to_num(_by_coil(frame, self.channels) - self.rest), *self.reach)
        jaw = np.clip(self.jaw_rest + self.jaw_gains @ shifts[:, 1], 0, 24)
        velum = float(np.interp(shifts[_V, 1], self.velum_range, [1, 0]))
        tongue = _confine(self._tongue(shifts, jaw), jaw, velum) - TONGUE
        return np.r_[jaw, self._lips(shifts, jaw), velum, tongue.ravel()].astype(np.float32)

    def widths(self, frames: np.ndarray) -> np.ndarray:
        """`(T, 5)` mm at the lips, tongue tip, body, root and velum; NaN where no coil tells."""
        shifts = np.clip(_by_coil(frames, self.channels) - self.rest, *self.reach)
        rooms = np.full((len(COILS), len(frames)), np.nan)
        for (coil, point), lift in zip(self.tongue_points.items(), self.tongue_lifts, strict=True):
            rooms[coil] = _room(TONGUE[point] + np.nan_to_num(shifts[:, coil])) - lift
        lips = self.lip_gap + np.nan_to_num(shifts[:, _UL, 1]) - shifts[:, _LL, 1]
        port = np.interp(shifts[:, _V, 1], self.velum_range, [_OPEN_PORT, 0])
        body, root = np.fmin(rooms[_T2], rooms[_T3]), np.full(len(frames), np.nan)
        return np.column_stack([lips, rooms[_T1], body, root, port]).clip(0)

    @cached_property
    def layers(self) -> dict[str, Mesh]:
        """The meshes that a pose moves, by name."""
        return scene.build_layers(self.tongue_points.values())

    def export(self) -> dict[str, Any]:
        """All that `static/avatar.js` needs, ready for JSON."""
        mesh = join(list(self.layers.values()))
        ends = np.cumsum([0] + [layer.triangles.size for layer in self.layers.values()]).tolist()
        return {
            "points": mesh.points.round(3).ravel().tolist(),
            "colours": mesh.colours.round().astype(int).ravel().tolist(),
            "triangles": mesh.triangles.ravel().tolist(),
            "weights": {
                "indptr": mesh.weights.indptr.tolist(),
                "indices": mesh.weights.indices.tolist(),
                "data": mesh.weights.data.round(4).tolist(),
            },
            "changing": np.unique(mesh.triangles[mesh.changing()]).tolist(),
            "layers": {name: ends[i : i + 2] for i, name in enumerate(self.layers)},
            "rest": self.pose(np.full(len(self.channels), np.nan)).tolist(),
            "views": {name: asdict(view) for name, view in scene.VIEWS.items()},
            "background": scene.BACKGROUND,
            "ambient": scene.AMBIENT,
            "lights": scene.LIGHTS,
        }

    def _lips(self, shifts: np.ndarray, jaw: float) -> np.ndarray:
        """The controls from `UPPER_X` to `PUCKER`."""
        on_jaw = anatomy.jaw_shift(anatomy.LIPS[None])[0]
        carried = on_jaw * (jaw - self.jaw_rest)
        upper = shifts[_UL]
        lower = np.where(np.isnan(self.rest[_LL]), carried, shifts[_LL])
        gap = np.clip(self.lip_gap + upper[1] - lower[1], 0, 26)
        upper_x, lower_x = np.clip([upper[0], lower[0] - carried[0]], [-2, -7], 6)
        pucker = np.clip(1.3 * (upper_x + lower_x), -2, 9)
        tucked = ramp(lower_x, -3, -5)  # under the teeth, as for f
        lower_x += 0.3 * self.jaw_rest
        # Closing lips also line up, so that the lower meets the upper and not the air behind it.
        lower_x += 0.8 * ramp(gap, 5, 0) * (1 - tucked) * (upper_x - lower_x - on_jaw[0] * jaw)
        upper_y = np.clip(0.35 * self.lip_gap + upper[1], -3, 6)
        lower_y = upper_y - gap - on_jaw[1] * jaw
        return np.array([upper_x, upper_y, lower_x, lower_y, pucker])

    def _tongue(self, shifts: np.ndarray, jaw: float) -> np.ndarray:
        """The outline through the tongue's coils; without any, the tongue rides on the jaw."""
        carried = jaw * anatomy.jaw_shift(TONGUE)
        if not self.tongue_points:
            return TONGUE + carried
        moved = shifts[list(self.tongue_points)]
        coils = moved + np.outer(self.tongue_lifts, [0, 1])
        # The tip carries on the blade's bend; the root advances as the body rises and fronts.
        tip = coils[0] + [0, 0.3 * (moved[0, 1] - moved[:2, 1].mean()) - 0.3 * coils[0, 1]]
        root = [0.5 * moved[-1, 0] + 0.2 * moved[-1, 1], 0.5 * moved[-1, 1]]
        back = 0.4 * (coils[-1] + root)
        base = carried[_BASE] * np.array([1, 1, 0.25, 0.5, 1])[:, None]
        return TONGUE + self._spread @ np.vstack([base[:2], tip, tip, coils, back, root, base[2:]])

    @cached_property
    def _spread(self) -> np.ndarray:
        """The spline that spreads the shifts of a few points over the whole tongue."""
        coils, root = list(self.tongue_points.values()), _ROOT - 2
        knots = [*_BASE[:2], _TIP - 2, _TIP, *coils, (coils[-1] + root) // 2, root, *_BASE[2:]]
        return CubicSpline(knots, np.eye(len(knots)), bc_type="natural")(np.arange(len(TONGUE)))


def fit_rig(
    positions: np.ndarray, channels: Sequence[str], contacts: Sequence[float] = CONTACT_SHARES
) -> Rig:
    """Fit the head to `(T, channels)` positions in mm, x forward and y up, from any origin.

    Channels are named like `T1_x`. Any may be missing or hold NaNs; unknown ones are ignored.
    """
    coils = np.ma.masked_invalid(_by_coil(positions, channels))
    rest = np.ma.median(coils, axis=0).filled(np.nan)
    present = np.isfinite(rest[:, 1])
    shifts = np.nan_to_num(coils.filled(np.nan) - rest)
    low, high = np.percentile(shifts, [0.5, 99.5], axis=0)
    reach = np.clip([1.5 * low - 3, 1.5 * high + 3], -22, 22)

    jaw_gains = np.zeros(len(COILS))
    for coil in [coil for coil in _JAW_SHARES if present[coil]][:1]:
        jaw_gains[coil] = -_JAW_SHARES[coil]
    opening = shifts[..., 1] @ jaw_gains
    lower_lip = shifts[:, _LL, 1] if present[_LL] else -opening
    lip_gap = -np.quantile(shifts[:, _UL, 1] - lower_lip, contacts[0])
    points, shares = _tongue_points(rest), dict(zip(_TONGUE_COILS, contacts[1:], strict=True))
    return Rig(
        channels=tuple(channels),
        rest=rest,
        reach=reach,
        jaw_gains=jaw_gains,
        jaw_rest=float(np.clip(1 - np.percentile(opening, 2), 1, 12)),
        lip_gap=max(float(lip_gap) - _LIP_SQUEEZE, 0),
        velum_range=(min(low[_V, 1], -4), 0),
        tongue_points=points,
        tongue_lifts=np.array([_lift(shifts[:, k], at, shares[k]) for k, at in points.items()]),
    )


def _by_coil(values: np.ndarray, channels: Sequence[str]) -> np.ndarray:
    """`(..., channels)` values as `(..., len(COILS), 2)`, with NaN for missing channels."""
    coils = np.full((*values.shape[:-1], len(COILS), 2), np.nan)
    for coil, axis in np.ndindex(len(COILS), 2):
        if (name := f"{COILS[coil]}_{'xy'[axis]}") in channels:
            coils[..., coil, axis] = values[..., channels.index(name)]
    return coils


def _tongue_points(rest: np.ndarray) -> dict[int, int]:
    """Seat the first coil just behind the tip, and the others as far apart as the speaker's."""
    gaps = np.linalg.norm(np.diff(rest[_T1 : _T3 + 1], axis=0), axis=1)
    seats = -14 - np.r_[0, np.nan_to_num(gaps, nan=17).clip(12, 20).cumsum()]
    return {
        coil: _TIP + int(abs(TONGUE[_TIP:_ROOT, 0] - x).argmin())
        for coil, x in zip(_TONGUE_COILS, seats, strict=True)
        if np.isfinite(rest[coil, 1])
    }


def _lift(shifts: np.ndarray, point: int, share: float) -> float:
    """How far to raise a coil's `(T, 2)` track for a `share` of it to touch the palate."""
    return float(np.clip(np.quantile(_room(TONGUE[point] + shifts), share), -6, 6))


def _room(places: np.ndarray) -> np.ndarray:
    """How far `(T, 2)` places lie under the palate."""
    return np.interp(places[:, 0], *anatomy.roof(0)[::-1].T) - places[:, 1]


def _confine(tongue: np.ndarray, jaw: float, velum: float) -> np.ndarray:
    """Draw the tongue's outline towards its centre wherever it would cross a wall."""
    roof = anatomy.roof(velum)
    back = anatomy.PHARYNX[anatomy.PHARYNX[:, 1] < roof[-1, 1] - 12]
    floor = anatomy.JAW_WALL + jaw * anatomy.jaw_shift(anatomy.JAW_WALL)
    # The floor goes on past the lower incisors, so that the tip can slide over them.
    for wall in (np.vstack([floor, np.add(floor[-1], (6, 5))]), np.vstack([roof, back])):
        tongue = TONGUE_CENTRE + _within(tongue - TONGUE_CENTRE, wall - TONGUE_CENTRE)
    return tongue


def _within(outline: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """Shrink a closed outline towards the origin until neither points nor edges cross `wall`."""
    angles, radii = _polar(wall)
    order = angles.argsort()
    angle, radius = _polar(outline)
    limit = np.interp(angle, angles[order], radii[order] - _CLEARANCE, left=np.inf, right=np.inf)
    outline = outline * np.minimum(1, limit / radius)[:, None]

    # A corner of the wall, a * start + b * end, pokes through an edge if a, b >= 0 and a + b < 1.
    corners = (wall * (1 - _CLEARANCE / radii)[:, None]).T
    end = np.roll(outline, -1, axis=0)
    across_start, across_end = outline[:, ::-1] * (-1, 1), end[:, ::-1] * (1, -1)
    area = (across_start * end).sum(axis=1, keepdims=True) + 1e-12
    a, b = across_end @ corners / area, across_start @ corners / area
    scale = np.where((a >= 0) & (b >= 0), a + b, 1).min(axis=1, initial=1)
    return outline * np.minimum(scale, np.roll(scale, 1))[:, None]


def _polar(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Angles from straight up, growing backwards, and distances from the origin."""
    x, y = points.T
    return np.arctan2(-x, y), np.hypot(x, y)
