"""The phantom as a teacher's model: fine pictures without noise, with teeth and a nasal passage."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from mri_inv.core.target import COILS, Crop
from mri_inv.phantom.anatomy import Tissue, blob, moving_tissues, smooth_loop, still_tissues
from mri_inv.phantom.scanner import fill, fixed_point, to_xy
from mri_inv.phantom.tract import (
    HARD_PALATE,
    LIPS,
    PIXEL_MM,
    Gesture,
    Posture,
    TractWalls,
    coil_positions,
    coils,
    on_jaw,
    points,
    shape_tract,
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
_BONE, _ENAMEL = 70, 235
_UPPER_INCISOR = "20.2,24.4 21.3,25.2 21.3,27.4 20.7,28.9 20.2,28.9 19.9,27"
_LOWER_INCISOR = "21.2,29.5 21.7,29.5 22.4,31.4 22.6,33.6 21.5,33.8 21,31.4"
_NASAL_PASSAGE = "15.4,20.8 17,18.2 21,17.6 30,19.6 41,19.8 44,21.6 42,23.4 36,22.7 29,21.8 19,19.2"
_UNDER_THE_TEETH = points("18.5,31 19.5,29.9 20.6,29.55")
_PRESSING, _TUCKING = 1.0, 1.1 - 1.7j
_ALVEOLAR = np.interp(np.linspace(21.8, 26.4, 12), HARD_PALATE.real, HARD_PALATE)
_VELAR = points("29,24.9 32,24.9 35,25.6 37.5,26.1 39.3,26.7 41,27.4")


def pictures(posture: Posture) -> np.ndarray:
    """`(T, height, width)` grey levels of `CROP`."""
    moving, still = _moving(posture), _still()
    frames = np.empty((len(posture.jaw), CROP.height, CROP.width), np.float32)
    around = Crop(*(_SAMPLES * each for each in CROP))
    for index in range(len(frames)):
        canvas = still.copy()
        fill(canvas, [(brightness, polygons[index]) for brightness, polygons in moving])
        frames[index] = _shrunk(around.of(canvas))
    return frames


def head(posture: Posture) -> np.ndarray:
    """The whole picture, in the first of some postures."""
    canvas = _still().copy()
    fill(canvas, [(brightness, polygons[0]) for brightness, polygons in _moving(posture)])
    return _shrunk(canvas).astype(np.float32)


def coil_tracks(posture: Posture) -> np.ndarray:
    """`(T, CHANNELS)` in mm, with a coil on the velum.

    As real coils do, they go on a little once the flesh has made contact.
    """
    tract = _shaped(posture)
    places = np.hstack([coils(tract), tract.velum[:, 16:17]])
    for coil, gesture in (("LL", posture.lips), ("T1", posture.tip), ("T3", posture.body)):
        places[:, COILS.index(coil)] -= 1j * _PRESSING * pressed(gesture)
    places[:, COILS.index("LL")] += _TUCKING * _labiodental(posture)
    return coil_positions(places).astype(np.float32)


def pressed(gesture: Gesture) -> np.ndarray:
    """From 0 to 1, how firmly a gesture closes the airway."""
    return gesture.effort**3 * (-10 * gesture.gap).clip(0, 1)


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


def _shaped(posture: Posture) -> TractWalls:
    """With the lower lip against the upper teeth for f and v."""
    tract = shape_tract(posture)
    share = _labiodental(posture)[:, None]
    inner, outer = tract.inner.copy(), tract.outer.copy()
    inner[:, LIPS] += share * (_UNDER_THE_TEETH - inner[:, LIPS])
    outer[:, LIPS] -= share * (0.2 + 0.4j)
    return replace(tract, inner=inner, outer=outer)


def _labiodental(posture: Posture) -> np.ndarray:
    return posture.lips.effort * posture.lips.place.clip(0, 1)


def _moving(posture: Posture) -> list[tuple[int, np.ndarray]]:
    tract = _shaped(posture)
    upper = np.tile(smooth_loop(points(_UPPER_INCISOR)), (len(tract.jaw), 1))
    lower = smooth_loop(on_jaw(points(_LOWER_INCISOR), tract.jaw))
    return _polygons([*moving_tissues(tract), Tissue(_ENAMEL, lower), Tissue(_ENAMEL, upper)])


@cache
def _still() -> np.ndarray:
    canvas = np.zeros((_SAMPLES * _SIZE[1], _SAMPLES * _SIZE[0]), np.uint8)
    fill(canvas, _polygons([*still_tissues(), blob(0, _NASAL_PASSAGE)]))
    return canvas


def _polygons(tissues: list[Tissue]) -> list[tuple[int, np.ndarray]]:
    """Bone is lightened, so that only air is black."""
    half = (_SAMPLES - 1) / 2 * (1 + 1j)
    return [
        (brightness and max(brightness, _BONE), fixed_point(_SAMPLES * _in_picture(outline) + half))
        for brightness, outline in tissues
    ]


def _in_picture(places: np.ndarray) -> np.ndarray:
    return _SCALE * (places - _CORNER)


def _shrunk(canvas: np.ndarray) -> np.ndarray:
    soft = cv2.blur(canvas, (3, 3))
    return cv2.resize(soft, None, None, 1 / _SAMPLES, 1 / _SAMPLES, cv2.INTER_AREA)
