"""Finding the airway, and lines across it, from how a speaker's tissue moves.

Speech sweeps an arch around the tongue's solid core, from the teeth to the pharynx. The arch
carries the three tongue regions, the lips lie before it, and the velum behind its crown. Lengths
are in units of the arch's radius, so heads and pixels of any size are treated alike. Points are
x, y, and angles run anticlockwise from the back of a head that faces left.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from mri_inv.evaluation.contours import blurred

LINES = 5
"""In each region. The narrowest of them is its constriction."""

_ANGLES = np.arange(170, -41, -5)  # from the front, over the top, down the back
_LEAST_STRENGTH = 0.18  # tongues reach about 0.25, and noise 0.15


@dataclass(frozen=True)
class Airway:
    lines: np.ndarray
    """`(5, LINES, 2, 2)` ends of the lines at the lips, tongue tip, body, root and velum."""
    radius: float


@dataclass(frozen=True)
class _Arch:
    centre: np.ndarray
    radius: float
    strength: float

    def grid(self, x: tuple[float, float], y: tuple[float, float]) -> np.ndarray:
        """`(N, 2)` points that fill a box, given in radii from the centre."""
        offsets = np.stack(np.meshgrid(np.linspace(*x, 40), np.linspace(*y, 40)), axis=-1)
        return self.centre + self.radius * offsets.reshape(-1, 2)


def find_airway(tissue: np.ndarray, radii: np.ndarray) -> Airway | None:
    """The airway in `(T, h, w)` shares of tissue, if they show an arch of one of `radii` pixels.

    The head is upright. It faces the way that the arch leans, with open air under its chin.
    """
    maps = np.stack([tissue.mean(0), tissue.std(0), np.percentile(tissue, 5, axis=0)])
    views = maps, maps[..., ::-1]
    arches = [_find_arch(mean, motion, radii) for mean, motion, _ in views]
    fits = [
        arch.strength * (2 - _sample(view[0], arch.grid((-1.8, -1), (1, 1.8))).mean())
        for arch, view in zip(arches, views, strict=True)
    ]
    mirrored = int(fits[1] > fits[0])
    arch = arches[mirrored]
    if arch.strength < _LEAST_STRENGTH:
        return None
    lines = _place_lines(views[mirrored], arch)
    if mirrored:
        lines[..., 0] = tissue.shape[2] - 1 - lines[..., 0]
    return Airway(lines, arch.radius)


def _find_arch(mean: np.ndarray, motion: np.ndarray, radii: np.ndarray) -> _Arch:
    """The circle with motion all along its top and back, and still tissue inside."""
    moving = np.log(blurred(motion, radii.mean() / 12) + 0.01)
    still = np.log(np.clip(mean - motion, 0.01, 1))
    arches = []
    for radius in radii.tolist():
        y, x = np.indices((2 * int(radius) + 3,) * 2) - int(radius) - 1
        distance = np.hypot(x, y)
        ring = np.maximum(1 - np.abs(distance - radius), 0) * (y < 0.35 * x)
        core = np.clip(0.7 * radius - distance + 1, 0, 1)
        score = _local_mean(moving, ring) + _local_mean(still, core)
        centre = np.array(np.unravel_index(score.argmax(), score.shape), float)[::-1]
        arches.append(_Arch(centre, radius, float(np.exp(score.max()))))
    return max(arches, key=lambda arch: arch.strength)


def _place_lines(maps: np.ndarray, arch: _Arch) -> np.ndarray:
    mean, motion, solid = maps
    surface = _follow_surface(motion, arch)
    lips, port = _find_lips(mean, motion, arch), _find_port(motion, arch, surface)
    front = _ANGLES >= 90
    tip = [
        surface[np.abs(surface[front, 0] - lips[0] - behind * arch.radius).argmin()]
        for behind in np.linspace(0.65, 1.05, LINES)
    ]
    body, root = np.linspace(100, 40, LINES), np.linspace(10, -30, LINES)
    on_surface = dict(zip(_ANGLES, surface, strict=True))
    # Centres, angles towards the wall, and the most reach from and towards it.
    regions: list[tuple[Iterable, Iterable, tuple[float, float]]] = [
        (lips + _sideways(_direction(90), arch.radius), [90] * LINES, (-0.5, 0.35)),
        (tip, [110] * LINES, (-0.65, 0.3)),
        ([on_surface[angle] for angle in body], body, (-0.6, 0.3)),
        ([on_surface[angle] for angle in root], [0] * LINES, (-0.5, 0.6)),
        (port + _sideways(_direction(35), arch.radius), [35] * LINES, (-0.25, 0.25)),
    ]
    lines = [
        _line_end(solid, centre, arch.radius * reach * _direction(angle))
        for centres, angles, reaches in regions
        for centre, angle in zip(centres, angles, strict=True)
        for reach in reaches
    ]
    return np.reshape(lines, (-1, LINES, 2, 2))


def parallels(line: np.ndarray, radius: float) -> np.ndarray:
    """`(LINES, 2, 2)`: a region around one line, as wide as that of the lips."""
    along = line[1] - line[0]
    return line + _sideways(along / np.linalg.norm(along), radius)[:, None]


def _sideways(direction: np.ndarray, radius: float) -> np.ndarray:
    return radius * np.linspace(-0.08, 0.08, LINES)[:, None] * direction[::-1] * (1, -1)


def _follow_surface(motion: np.ndarray, arch: _Arch) -> np.ndarray:
    """A point for each of `_ANGLES` on the ridge of motion, by dynamic programming."""
    radii = np.linspace(0.65, 1.55, 37)
    points = arch.centre + arch.radius * radii[:, None] * _direction(_ANGLES)[:, None]
    gain = _sample(motion / motion.max(), points) - 0.5 * (radii - 1) ** 2
    bend = 40 * (radii[:, None] - radii) ** 2
    for row in range(1, len(gain)):
        gain[row] += (gain[row - 1] - bend).max(1)
    path = [gain[-1].argmax()]
    for totals in gain[-2::-1]:
        path.append((totals - bend[path[-1]]).argmax())
    return points[np.arange(len(gain)), path[::-1]]


def _find_lips(mean: np.ndarray, motion: np.ndarray, arch: _Arch) -> np.ndarray:
    """The moving gap before the arch with tissue above and below it, and open air ahead."""
    if arch.centre[0] < 1.3 * arch.radius:  # the crop cuts them off, and teeth would pass for them
        return arch.centre + arch.radius * np.array([-1.45, -0.6])
    points = arch.grid((-2.2, -1.05), (-1.1, 0.4))
    above, below, ahead = (
        _sample(blurred(mean, arch.radius / 15), points + arch.radius * np.array(step))
        for step in [(0, -0.3), (0.05, 0.35), (-0.3, 0)]
    )
    gap = _sample(motion, points) * (1 - _sample(mean, points))
    return _peak(gap * above * below * (1 - ahead) ** 2, points)


def _find_port(motion: np.ndarray, arch: _Arch, surface: np.ndarray) -> np.ndarray:
    """Where the raised velum meets the pharynx: motion above the tongue's back, clear of it."""
    points = arch.grid((0.3, 1.6), (-1.6, -0.3))
    corner = np.array([surface[:, 0].max(), surface[:, 1].min() - 0.15 * arch.radius])
    near = np.exp(-(((points - corner) / (0.3 * arch.radius)) ** 2).sum(1) / 2)
    clear = np.linalg.norm(points[:, None] - surface, axis=2).min(1) / (0.45 * arch.radius)
    return _peak(_sample(motion, points) * near * np.minimum(clear, 1), points)


def _line_end(solid: np.ndarray, centre: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The first point along `reach` that is always tissue or beyond the crop, or else its end."""
    points = np.linspace(centre + reach / 6, centre + reach, 20)
    return points[np.append(_sample(1 - solid, points[:-1]) < 0.3, True).argmax()]


def _local_mean(logs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean around each pixel. Beyond the image lies its lower quartile."""
    outside = float(np.percentile(logs, 25))
    kernel = weights / weights.sum()
    return cv2.filter2D(logs - outside, -1, kernel, borderType=cv2.BORDER_CONSTANT) + outside


def _peak(score: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The centre of the points that score highest."""
    return np.average(points, axis=0, weights=(score / (score.max() + 1e-12)) ** 8 + 1e-12)


def _direction(degrees: float | np.ndarray) -> np.ndarray:
    return np.stack([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))], axis=-1)


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """An image at `(..., 2)` points, bilinear, and 0 outside."""
    from scipy.ndimage import map_coordinates

    return map_coordinates(image, [points[..., 1], points[..., 0]], order=1)
