"""From a speaker's coil positions to poses of the head.

The anatomy is one generic head. The speaker's movements keep their size in mm, and are placed so
that the highest tongue positions touch its palate and the narrowest lip openings close its lips.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor

from mri_inv.core.target import COILS
from mri_inv.features.interpolation import interpolate
from mri_inv.viz.avatar import anatomy, scene
from mri_inv.viz.avatar.anatomy import TONGUE, ramp
from mri_inv.viz.avatar.confining import confined
from mri_inv.viz.avatar.mesh import Mesh, join

_UL, _LL, _JAW, _T1, _T2, _T3, _V = range(len(COILS))

CONTACT_SHARES = (0.07, 0.2, 0.02, 0.03)
"""Roughly the share of running speech in which the lips meet, and each tongue coil the palate."""
_TONGUE_COILS = (_T1, _T2, _T3)
_OPEN_PORT = 5.5
_NO_LIMIT = 1000.0
_LIP_SQUEEZE = 1.0
"""The mm that lip coils still approach each other after the lips have met."""
_JAW_SHARES = {_JAW: 1.0, _LL: 0.6, _T1: 0.4, _T2: 0.3, _T3: 0.25}
"""The share of a coil's height that is put down to the jaw, best witness first."""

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

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        values["tongue_points"] = np.reshape(list(self.tongue_points.items()), (-1, 2))
        return {name: np.atleast_1d(each).astype(float) for name, each in values.items()}

    @classmethod
    def from_arrays(cls, channels: Sequence[str], arrays: Mapping[str, np.ndarray]) -> Rig:
        values: dict[str, Any] = {name: arrays[name].item() for name in ("jaw_rest", "lip_gap")}
        values["velum_range"] = tuple(arrays["velum_range"])
        values["tongue_points"] = dict(arrays["tongue_points"].astype(int).tolist())
        return cls(tuple(channels), **{**arrays, **values})

    def pose(self, frame: np.ndarray) -> np.ndarray:
        """The pose for one `(channels,)` frame."""
        return self.poses(torch.tensor(frame[None].astype(np.float32)))[0].numpy()

    def poses(self, frames: Tensor) -> Tensor:
        """`(T, POSE_SIZE)` for `(T, channels)` frames in mm. A NaN leaves its channel at rest."""
        shifts = self._shifts(frames)
        jaw = (self.jaw_rest + shifts[..., 1] @ shifts.new_tensor(self.jaw_gains)).clamp(0, 24)
        velum = self._velum(shifts)
        rest = shifts.new_tensor(TONGUE)
        tongue = confined(rest + self._tongue(shifts, jaw), jaw, velum) - rest
        controls = torch.stack([jaw, *self._lips(shifts, jaw), velum], 1)
        return torch.cat([controls, tongue.flatten(1)], 1)

    def widths(self, frames: Tensor) -> Tensor:
        """`(T, 5)` mm at the lips, tongue tip, body, root and velum; NaN where no coil tells."""
        shifts = self._shifts(frames)
        lips = self.lip_gap + shifts[:, _UL, 1] - shifts[:, _LL, 1]
        rooms = dict.fromkeys(_TONGUE_COILS, torch.full_like(lips, _NO_LIMIT))
        for (coil, point), lift in zip(self.tongue_points.items(), self.tongue_lifts, strict=True):
            rooms[coil] = _room(shifts.new_tensor(TONGUE[point]) + shifts[:, coil]) - float(lift)
        body, port = rooms[_T2].minimum(rooms[_T3]), _OPEN_PORT * self._velum(shifts)
        present = np.isfinite(self.rest[:, 1])
        known = [present[_LL], present[_T1], present[[_T2, _T3]].any(), False, present[_V]]
        widths = torch.stack([lips, rooms[_T1], body, 0 * body, port], 1).relu()
        return widths + widths.new_tensor(np.where(np.array(known), 0, np.nan))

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

    def _shifts(self, frames: Tensor) -> Tensor:
        """`(T, len(COILS), 2)` from rest, and 0 for what is missing."""
        columns = np.nan_to_num(_by_coil(np.arange(len(self.channels)), self.channels))
        shifts = frames[:, torch.tensor(columns.astype(int))] - frames.new_tensor(self.rest)
        return torch.where(shifts.isnan(), 0, shifts).clamp(*frames.new_tensor(self.reach))

    def _velum(self, shifts: Tensor) -> Tensor:
        """From 0 when it is raised to 1."""
        lowered, raised = map(float, self.velum_range)
        return ((shifts[:, _V, 1] - raised) / (lowered - raised)).clamp(0, 1)

    def _lips(self, shifts: Tensor, jaw: Tensor) -> list[Tensor]:
        """The controls from `UPPER_X` to `PUCKER`."""
        on_jaw = anatomy.jaw_shift(anatomy.LIPS[None])[0].tolist()
        carried = shifts.new_tensor(on_jaw) * (jaw - self.jaw_rest)[:, None]
        upper = shifts[:, _UL]
        lower = shifts[:, _LL] + carried * shifts.new_tensor(np.isnan(self.rest[_LL]))
        gap = (self.lip_gap + upper[:, 1] - lower[:, 1]).clamp(0, 26)
        upper_x, lower_x = upper[:, 0].clamp(-2, 6), (lower - carried)[:, 0].clamp(-7, 6)
        pucker = (1.3 * (upper_x + lower_x)).clamp(-2, 9)
        tucked = ramp(lower_x, -3, -5)  # under the teeth, as for f
        lower_x += 0.3 * self.jaw_rest
        # Closing lips also line up, so that the lower meets the upper and not the air behind it.
        lower_x += 0.8 * ramp(gap, 5, 0) * (1 - tucked) * (upper_x - lower_x - on_jaw[0] * jaw)
        upper_y = (0.35 * self.lip_gap + upper[:, 1]).clamp(-3, 6)
        return [upper_x, upper_y, lower_x, upper_y - gap - on_jaw[1] * jaw, pucker]

    def _tongue(self, shifts: Tensor, jaw: Tensor) -> Tensor:
        """How the outline moves to pass through the coils; without any, it rides on the jaw."""
        constant = shifts.new_tensor
        if not self.tongue_points:
            return jaw[:, None, None] * constant(anatomy.jaw_shift(TONGUE))
        moved = torch.stack([shifts[:, coil] for coil in self.tongue_points], 1)
        coils = moved + constant(np.outer(self.tongue_lifts, [0, 1]))
        # The tip carries on the blade's bend; the root advances as the body rises and fronts.
        bend = moved[:, :1] - moved[:, :2].mean(1, keepdim=True) - coils[:, :1]
        tip = coils[:, :1] + bend * constant([0, 0.3])
        root = moved[:, -1:] @ constant([[0.5, 0], [0.2, 0.5]])
        back = 0.4 * (coils[:, -1:] + root)
        shares = np.array([1, 1, 0.25, 0.5, 1])[:, None]
        base = jaw[:, None, None] * constant(anatomy.jaw_shift(TONGUE[_BASE]) * shares)
        knots = torch.cat([base[:, :2], tip, tip, coils, back, root, base[:, 2:]], 1)
        return constant(self._spread) @ knots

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
    rooms = _room(torch.tensor(TONGUE[point] + shifts)).numpy()
    return float(np.clip(np.quantile(rooms, share), -6, 6))


def _room(places: Tensor) -> Tensor:
    """How far `(T, 2)` places lie under the palate."""
    roof = places.new_tensor(anatomy.roof(0)[::-1].T.copy())
    return interpolate(places[:, 0], *roof) - places[:, 1]
