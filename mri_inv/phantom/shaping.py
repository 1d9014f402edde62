"""From postures to the walls of the airway, in torch, so that the built-in runs can be exported.

A tensor of points has a last axis of x, y. Constant points are complex, as in `tract`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mri_inv.features.interpolation import interpolate
from mri_inv.phantom.tract import (
    HARD_PALATE,
    LARYNX,
    LOWER_INCISOR,
    PHARYNX_WALL,
    TONGUE,
    Gesture,
    Posture,
    TractWalls,
    curve,
    jaw_shift,
    points,
    to_xy,
)

_UPPER_GUM = 21.2 + 28.1j
_ALVEOLAR_X = 22.7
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
_RAISED, _DROPPED = np.hstack([_UNDER_VELUM, _OVER_VELUM])


class Walls(NamedTuple):
    """`TractWalls` as tensors."""

    inner: Tensor
    outer: Tensor
    velum: Tensor
    jaw: Tensor


def shape_tract(posture: Posture[np.ndarray]) -> TractWalls:
    """`shape_walls` for arrays."""

    def tensors(track: Any) -> Any:
        if isinstance(track, Gesture):
            return Gesture(*map(tensors, track))
        return torch.tensor(track, dtype=torch.float64)

    *walls, jaw = shape_walls(Posture(**{k: tensors(v) for k, v in vars(posture).items()}))
    inner, outer, velum = (torch.view_as_complex(each).numpy() for each in walls)
    return TractWalls(inner, outer, velum, jaw.numpy())


def shape_walls(posture: Posture[Tensor]) -> Walls:
    """The walls of the airway in each posture. They may touch, but never cross."""
    jaw = posture.jaw.relu()
    lower_lip, upper_lip = _lips(posture, jaw)
    tongue, roof = _tongue(posture, jaw)
    front, back = _larynx(posture, tongue[:, -1])
    # A tip that is drawn back opens the hollow beneath it.
    hollow = (tongue[:, 0, 0] - 24).relu()
    floor = moved(LOWER_INCISOR, (jaw, jaw_shift(LOWER_INCISOR)), (hollow, 0.25 + 0.7j))
    gum = moved(_UPPER_GUM, (hollow, 0.5 - 0.25j))
    return Walls(
        inner=torch.cat([lower_lip, floor, tongue, front], 1),
        outer=torch.cat([upper_lip, gum, roof, back], 1),
        velum=moved(_RAISED, (posture.velum, _DROPPED - _RAISED)),
        jaw=jaw,
    )


def moved(rest: ArrayLike, *moves: tuple[Tensor, ArrayLike]) -> Tensor:
    """`(T, K, 2)`: the points `rest`, after each move of a `(T,)` amount times its directions."""
    amounts, directions = zip(*moves, strict=True)
    table = to_xy(np.array(np.broadcast_arrays(np.atleast_1d(rest), *directions)))
    return _combined(torch.stack(amounts, 1), table[0], table[1:])


def as_linear(place: Callable[[TractWalls], np.ndarray]) -> Callable[[Walls], Tensor]:
    """For tensors, a function whose `(T, K)` points move in proportion to the walls and the jaw."""
    ends = 2 * np.cumsum([LARYNX.stop, LARYNX.stop, len(_RAISED)])
    *walls, jaw = np.hsplit(np.eye(ends[-1] + 2, ends[-1] + 1), ends)
    inner, outer, velum = (each.copy().view(complex) for each in walls)
    table = to_xy(place(TractWalls(inner, outer, velum, jaw[:, 0])))
    rest, directions = table[-1], (table[:-1] - table[-1]).astype(np.float32)

    def placed(walls: Walls) -> Tensor:
        amounts = torch.cat([*(each.flatten(1) for each in walls[:-1]), walls.jaw[:, None]], 1)
        return _combined(amounts, rest, directions)

    return placed


def _combined(amounts: Tensor, rest: np.ndarray, directions: np.ndarray) -> Tensor:
    shifts = amounts @ amounts.new_tensor(directions).flatten(1)
    return amounts.new_tensor(rest) + shifts.unflatten(1, rest.shape)


def _at_least(gap: Tensor, least: float) -> Tensor:
    """A soft floor: in vowels, bracing keeps the airway open."""
    return least + torch.nn.functional.softplus(4 * (gap - least)) / 4


def _lips(posture: Posture[Tensor], jaw: Tensor) -> tuple[Tensor, Tensor]:
    effort, target, place = posture.lips
    free = _at_least(posture.opening + 0.6 * jaw, 0.6)
    gap, tucked = (free + effort * (target - free)).relu(), effort * place.relu()
    drop = 0.25 * jaw - 0.32 * gap - 0.3 * tucked
    rest, flare = points("16.9,27.8 18.2,28.3 19.5,28.2"), 1j * np.array([0.9, 0, 0.15])
    upper = moved(rest, (posture.rounding, [-1.5, -1.0, -0.4]), (drop, 1j))
    tucking = flare * [1, 0.6, -1] + [0.7, 0.7, 0.21]
    return upper + moved(flare, (gap, 0.12 + 1j), (tucked, tucking)), upper


def _grid(flesh: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each point: its grid line's foot and direction, its distance, and the line's place.

    The lines are upright in the mouth, fan out round `_HUB`, and lie level in the pharynx.
    """
    x, y = flesh.unbind(-1)
    foot = torch.stack([x.clamp(max=_HUB.real), y.clamp(min=_HUB.imag)], -1)
    distance = (flesh - foot).square().sum(-1).sqrt()
    direction = (flesh - foot) / distance[..., None]
    angle = 2 * torch.atan(direction[..., 1] / (1 + direction[..., 0]))
    return foot, direction, distance, foot.sum(-1) + 12 * angle


def _wall_on_grid(velum: np.ndarray) -> np.ndarray:
    """The places in the grid of the roof's and the pharynx's points, and how far out they lie."""
    wall = np.concatenate([HARD_PALATE, velum, PHARYNX_WALL + 1j * np.arange(36.5, 50, 0.5)])
    *_, distance, place = _grid(torch.tensor(to_xy(wall)))
    return np.array([place.numpy(), distance.numpy()])


_WALLS = [_wall_on_grid(velum) for velum in _UNDER_VELUM]
_FLESH_AT_REST, *_FLESH_MOVES = curve(
    np.array([_TONGUE, jaw_shift(_TONGUE, _WITH_JAW), _WITH_FRONT, _WITH_HIGH, _WITH_ROOT]),
    len(_FLESH),
)


def _constrict(gap: Tensor, reach: np.ndarray, gesture: Gesture[Tensor]) -> Tensor:
    """Move the part of the tongue within `reach` until its nearest point makes the gap."""
    first, *_, last = np.flatnonzero(reach > 0.75).tolist()
    shares = gap.new_tensor(reach)
    needed = ((gap - gesture.gap[:, None]) / shares)[:, first : last + 1].amin(1)
    return gap - (gesture.effort * needed)[:, None] * shares


def _tongue(posture: Posture[Tensor], jaw: Tensor) -> tuple[Tensor, Tensor]:
    amounts = jaw, posture.front, posture.high, posture.root
    flesh = moved(_FLESH_AT_REST, *zip(amounts, _FLESH_MOVES, strict=True))
    shift = posture.tip.effort * (_ALVEOLAR_X + posture.tip.place - flesh[:, 0, 0])
    foot, direction, distance, place = _grid(flesh + moved(0, (shift, np.exp(-_FLESH / 9))))
    raised, dropped = (interpolate(place, *place.new_tensor(each)) for each in _WALLS)
    wall = raised + posture.velum[:, None] * (dropped - raised)
    gap = _at_least(wall - distance, 0.7)
    gap = _constrict(_constrict(gap, _BODY_REACH, posture.body), _TIP_REACH, posture.tip)
    return foot + direction * (wall - gap.relu())[..., None], foot + direction * wall[..., None]


def _larynx(posture: Posture[Tensor], root: Tensor) -> tuple[Tensor, Tensor]:
    """The walls from the epiglottis, which rides on the tongue's root, down to the glottis."""
    x, y = (root[:, 0] + 1.2).clamp(max=PHARYNX_WALL - 0.6), root[:, 1] + 0.8
    both = (posture.larynx, -1j * np.array([0, 0.5, 0.8, 1, 1])), (y, [1j, 0, 0, 0, 0])
    front = points("43.5,0 43.2,47 42.4,49.4 42.4,51.7 43,54")
    back = points(f"{PHARYNX_WALL},0 47.3,47 45.6,49.3 44.2,51.5 44.5,53.8")
    return (
        moved(front, *both, (x - 43.5, [1, 0.65, 0.25, 0.05, 0])),
        moved(back, *both, (posture.glottis, [0, 0, 0.3, 0.7, 0.9])),
    )
