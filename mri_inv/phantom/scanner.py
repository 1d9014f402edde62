"""Real-time MRI of the head: its place in the scanner, blur, coil shading and noise."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import cv2
import numpy as np

from mri_inv.phantom.anatomy import Tissue, moving_tissues, still_tissues
from mri_inv.phantom.person import Build
from mri_inv.phantom.tract import TractWalls, to_xy

FPS = Fraction(1159, 50)
SIZE = 68

_USUAL_SHIFT = 1.5
"""Pixels to the right, which keeps pouting lips inside the crop of Li et al. 2015."""
_ZOOM = 4
_SUBPIXEL_BITS = 4
_NOISE = 4.5
_SPECKLE = 0.045
_GRAIN = 0.13


class Pose(NamedTuple):
    """How the head lies in one file: turned by `degrees` about the centre, then shifted."""

    shift: complex
    degrees: float
    build: Build = Build()

    def place(self, points: np.ndarray) -> np.ndarray:
        """From the head's coordinates to the file's pixels."""
        centre = (SIZE - 1) / 2 * (1 + 1j)
        turn = np.exp(1j * np.radians(self.degrees))
        return centre + (self.build.place(points) - centre) * turn + self.shift


def random_pose(rng: np.random.Generator, build: Build = Build()) -> Pose:
    """Up to 2 pixels and 2 degrees from where the head usually lies."""
    shift = rng.triangular(0, 0.6, 2) * np.exp(2j * np.pi * rng.random())
    return Pose(_USUAL_SHIFT + shift, rng.triangular(-2, 0, 2), build)


def scan(tract: TractWalls, pose: Pose, rng: np.random.Generator) -> np.ndarray:
    """`(T, 68, 68)` uint8 frames from `2T + 1` shapes, at the frames' edges and centres."""
    instants = _paint(tract, pose)
    # A frame gathers its data over time, so fast movement smears.
    exposed = (instants[:-1:2] + 2 * instants[1::2] + instants[2::2]) / 4
    signal = exposed * _shading() * np.float32(rng.lognormal(0, 0.03))
    motion = np.abs(instants[2::2] - instants[:-1:2]).mean((1, 2))
    speckle = _noise(signal.shape, rng) * (_NOISE + _SPECKLE * signal)
    in_phase = signal + _swirls(motion, rng) + speckle
    magnitude = np.sqrt(in_phase**2 + (_NOISE * _noise(signal.shape, rng)) ** 2)
    return np.rint(magnitude.clip(0, 255)).astype(np.uint8)


def _paint(tract: TractWalls, pose: Pose) -> np.ndarray:
    """Paint each shape on a fine canvas, and bring it to the scanner's resolution."""
    still = np.zeros((SIZE * _ZOOM, SIZE * _ZOOM), np.uint8)
    fill(still, _polygons(still_tissues(), pose))
    still = (still * _grain(pose)).clip(0, 255).astype(np.uint8)
    moving = _polygons(moving_tissues(tract), pose)
    spread = _point_spread()
    images = np.empty((len(tract.jaw), SIZE, SIZE), np.float32)
    for index in range(len(images)):
        canvas = still.copy()
        fill(canvas, [(brightness, polygons[index]) for brightness, polygons in moving])
        halved = cv2.resize(canvas, (2 * SIZE, 2 * SIZE), interpolation=cv2.INTER_AREA)
        images[index] = spread @ halved.astype(np.float32) @ spread.T
    return images


def _on_canvas(points: np.ndarray, pose: Pose) -> np.ndarray:
    return _ZOOM * pose.place(points) + (_ZOOM - 1) / 2 * (1 + 1j)


def _grain(pose: Pose) -> np.ndarray:
    """Unevenness of the still tissue, which belongs to the head and so is alike in every file."""
    field = _noise((SIZE, SIZE), np.random.default_rng(0))
    origin, along = _on_canvas(np.array([0, 1]), pose)
    step = along - origin
    matrix = to_xy(np.array([step, 1j * step, origin])).T
    size = (SIZE * _ZOOM, SIZE * _ZOOM)
    return 1 + _GRAIN * cv2.warpAffine(field, matrix, size, borderMode=cv2.BORDER_REFLECT)


def _swirls(motion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The faint rings that a spiral scan throws round the mouth, stronger the faster it moves."""
    y, x = np.indices((SIZE, SIZE))
    radius = np.abs((x + 1j * y).ravel() - np.array([[17 + 28j], [22 + 33j], [19 + 41j]]))
    rings = np.exp(1j * np.array([[1.9], [1.3], [2.3]]) * radius - ((radius - 30) / 16) ** 2)
    patterns = np.vstack([rings.real, rings.imag]).astype(np.float32)
    weights = rng.standard_normal((len(motion), len(patterns)), dtype=np.float32)
    return (weights * (0.5 + 0.4 * motion[:, None]) @ patterns).reshape(-1, SIZE, SIZE)


def _polygons(tissues: Sequence[Tissue], pose: Pose) -> list[tuple[int, np.ndarray]]:
    return [(each.brightness, fixed_point(_on_canvas(each.outline, pose))) for each in tissues]


def fixed_point(outline: np.ndarray) -> np.ndarray:
    """An outline on a canvas, in the fixed-point coordinates that `fill` takes."""
    # OpenCV also fills the pixels that an outline passes through, so draw it that much inside.
    tangent = np.roll(outline, -1, -1) - np.roll(outline, 1, -1)
    winding = np.sign((outline.conj() * tangent).imag.sum(-1, keepdims=True))
    inside = outline + 0.45j * winding * tangent / (np.abs(tangent) + 1e-9)
    return np.rint(to_xy(inside) * 2**_SUBPIXEL_BITS).astype(np.int32)


def fill(canvas: np.ndarray, polygons: Sequence[tuple[int, np.ndarray]]) -> None:
    """Paint each polygon in its brightness, in order."""
    for brightness, polygon in polygons:
        cv2.fillPoly(canvas, [polygon], brightness, shift=_SUBPIXEL_BITS)


def _point_spread() -> np.ndarray:
    """The `(68, 136)` matrix of a scan with a highest frequency: blur and faint ringing."""
    distance = np.arange(SIZE)[:, None] - (np.arange(2 * SIZE) - 0.5) / 2
    weights = np.sinc(0.85 * distance) * np.exp(-0.5 * (distance / 1.2) ** 2)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _shading() -> np.ndarray:
    """The coils lie before the face, so the signal fades towards the neck and the crown."""
    y, x = np.indices((SIZE, SIZE), dtype=np.float32)
    across = 0.14 + 1.0 / (1 + ((x - 11.5) / 29) ** 2) ** 1.5
    return across / (1 + ((y - 31) / 26) ** 4)


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Unit noise, shared a little between neighbouring pixels as gridding leaves it."""
    white = rng.standard_normal(shape, dtype=np.float32).reshape(-1, SIZE)
    kernel = np.array([0.2, 1, 0.2], np.float32) / np.float32(np.sqrt(1.08))
    return cv2.sepFilter2D(white, -1, kernel, kernel).reshape(shape)
