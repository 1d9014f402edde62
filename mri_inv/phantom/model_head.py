"""The phantom as a teacher's model: fine pictures without noise, with teeth and a nasal passage."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

from mri_inv.core.target import COILS, Crop
from mri_inv.phantom.anatomy import Tissue, blob, moving_tissues, smooth_loop, still_tissues
from mri_inv.phantom.polygons import filled_changes
from mri_inv.phantom.scanner import fill, fixed_point
from mri_inv.phantom.shaping import Walls, as_linear, moved, shape_walls
from mri_inv.phantom.tract import (
    HARD_PALATE,
    LARYNX,
    LIPS,
    PIXEL_MM,
    Gesture,
    Posture,
    TractWalls,
    coil_positions,
    coils,
    on_jaw,
    points,
    to_xy,
)

CROP = Crop(12, 45, 114, 111)
"""All that moves, within the picture of the `head`."""
CHANNELS = tuple(f"{coil}_{axis}" for coil in COILS for axis in "xy")

_CORNER, _SIZE = 9 + 6j, (144, 156)
_SCALE = 3
"""Pixels in one of the phantom's."""
FINE_PIXEL_MM = PIXEL_MM / _SCALE
TONGUE_RADIUS = 11.5 * _SCALE

_SAMPLES = 2
_FRAMES_AT_ONCE = 32
_BONE, _ENAMEL = 70, 235
_UPPER_INCISOR = "20.2,24.4 21.3,25.2 21.3,27.4 20.7,28.9 20.2,28.9 19.9,27"
_LOWER_INCISOR = "21.2,29.5 21.7,29.5 22.4,31.4 22.6,33.6 21.5,33.8 21,31.4"
_NASAL_PASSAGE = "15.4,20.8 17,18.2 21,17.6 30,19.6 41,19.8 44,21.6 42,23.4 36,22.7 29,21.8 19,19.2"
_UNDER_THE_TEETH = points("18.5,31 19.5,29.9 20.6,29.55")
_PRESSING, _TUCKING = 1.0, 1.1 - 1.7j
_ALVEOLAR = np.interp(np.linspace(21.8, 26.4, 12), HARD_PALATE.real, HARD_PALATE)
_VELAR = points("29,24.9 32,24.9 35,25.6 37.5,26.1 39.3,26.7 41,27.4")


def pictures(posture: Posture[Tensor]) -> Tensor:
    """`(T, height, width)` grey levels of `CROP`."""
    return _drawn(posture, CROP)


def head(posture: Posture[Tensor]) -> np.ndarray:
    """The whole picture, in the first of some postures."""
    return _drawn(posture, Crop(0, 0, *_SIZE))[0].numpy()


def coil_tracks(posture: Posture[Tensor]) -> Tensor:
    """`(T, CHANNELS)` in mm, with a coil on the velum.

    As real coils do, they go on a little once the flesh has made contact.
    """
    only = dict(zip(COILS, -PIXEL_MM * np.eye(len(COILS)), strict=True))
    pressing = (("LL", posture.lips), ("T1", posture.tip), ("T3", posture.body))
    moves = [(pressed(gesture), -1j * _PRESSING * only[coil]) for coil, gesture in pressing]
    further = moved(0, *moves, (_labiodental(posture), _TUCKING * only["LL"]))
    return (_coil_places()(_shaped(posture)) + further).flatten(1)


def pressed(gesture: Gesture[Tensor]) -> Tensor:
    """From 0 to 1, how firmly a gesture closes the airway."""
    return gesture.effort**3 * (-10 * gesture.gap).clamp(0, 1)


def region_lines() -> np.ndarray:
    """`(5, 12, 2, 2)` x, y in `CROP`: lines from the lips, tongue and velum to what they meet.

    The last of the lips' lines ends in the upper teeth.
    """
    along = np.linspace(0, 1, len(_ALVEOLAR))
    velar = np.interp(along, np.linspace(0, 1, len(_VELAR)), _VELAR)
    root, port = 1j * (36.5 + 6 * along), 1j * (27 + 3 * along)
    ends = [
        (18.6 + 0.6 * along + 35j, np.append(17.4 + 1.5 * along[:-1] + 26.4j, 20.7 + 27.6j)),
        *(_from_tongue(wall) for wall in (_ALVEOLAR, velar)),
        (37.5 + root, 47.9 + root),
        (43 + port, 47.9 + port),
    ]
    return to_xy(_in_picture(np.array(ends).transpose(0, 2, 1))) - (CROP.x, CROP.y)


def tissue_levels() -> np.ndarray:
    """`(height, width)` of `CROP`: the grey level of the lips, and behind them of other walls."""
    behind = (np.arange(CROP.width) + CROP.x) / _SCALE + _CORNER.real
    return np.tile(np.interp(behind, [20, 21], [170, 125]), (CROP.height, 1)).astype(np.float32)


def _from_tongue(wall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    direction = np.exp(1j * np.angle(31 + 38j - wall))
    return wall + 8.5 * direction, wall - 0.4 * direction


def _shaped(posture: Posture[Tensor]) -> Walls:
    """With the lower lip against the upper teeth for f and v."""
    walls, share = shape_walls(posture), _labiodental(posture)
    lips = np.arange(LARYNX.stop) < LIPS.stop
    under_teeth = share.new_tensor(to_xy(np.resize(_UNDER_THE_TEETH, len(lips))))
    pull = share[:, None, None] * share.new_tensor(lips[:, None])
    return walls._replace(
        inner=walls.inner + pull * (under_teeth - walls.inner),
        outer=walls.outer + moved(0, (share, -(0.2 + 0.4j) * lips)),
    )


def _labiodental(posture: Posture[Tensor]) -> Tensor:
    return posture.lips.effort * posture.lips.place.clamp(0, 1)


def _drawn(posture: Posture[Tensor], crop: Crop) -> Tensor:
    """From a finer canvas, with a margin of one sample."""
    outlines, counts, levels = _moving()
    x, y, width, height = (_SAMPLES * each for each in crop)
    corners = outlines(_shaped(posture)) - torch.tensor([x - 1, y - 1])
    still = Crop(x, y, width + 2, height + 2).of(_still())
    parts = [corners] if torch.compiler.is_exporting() else corners.split(_FRAMES_AT_ONCE)
    changes = (_halved(filled_changes(still, each, counts, levels)) for each in parts)
    return torch.cat([_halved(each.cumsum(2, dtype=each.dtype).mT).mT / 36 for each in changes])


def _halved(canvas: Tensor) -> Tensor:
    """Each pair of rows as one, softened by its neighbours, and six times as bright."""
    return (canvas[:, :-2:2] + canvas[:, 3::2]).add_(canvas[:, 1:-1:2] + canvas[:, 2::2], alpha=2)


@cache
def _coil_places() -> Callable[[Walls], Tensor]:
    return as_linear(
        lambda tract: coil_positions(np.hstack([coils(tract), tract.velum[:, 16:17]])).view(complex)
    )


@cache
def _moving() -> tuple[Callable[[Walls], Tensor], list[int], list[int]]:
    """The corners of all that moves, how many each tissue has, and its level."""
    counts, levels = list[int](), list[int]()

    def outlines(tract: TractWalls) -> np.ndarray:
        upper = np.tile(smooth_loop(points(_UPPER_INCISOR)), (len(tract.jaw), 1))
        lower = smooth_loop(on_jaw(points(_LOWER_INCISOR), tract.jaw))
        teeth = Tissue(_ENAMEL, lower), Tissue(_ENAMEL, upper)
        tissues = _on_canvas([*moving_tissues(tract), *teeth])
        counts.extend(each.outline.shape[1] for each in tissues)
        levels.extend(each.brightness for each in tissues)
        return np.hstack([each.outline for each in tissues])

    return as_linear(outlines), counts, levels


@cache
def _still() -> np.ndarray:
    canvas = np.zeros((_SAMPLES * _SIZE[1], _SAMPLES * _SIZE[0]), np.uint8)
    tissues = _on_canvas([*still_tissues(), blob(0, _NASAL_PASSAGE)])
    fill(canvas, [(brightness, fixed_point(outline)) for brightness, outline in tissues])
    return np.pad(canvas, 1, "edge")


def _on_canvas(tissues: list[Tissue]) -> list[Tissue]:
    """Bone is lightened, so that only air is black."""
    half = (_SAMPLES - 1) / 2 * (1 + 1j)
    return [
        Tissue(brightness and max(brightness, _BONE), _SAMPLES * _in_picture(outline) + half)
        for brightness, outline in tissues
    ]


def _in_picture(places: np.ndarray) -> np.ndarray:
    return _SCALE * (places - _CORNER)
