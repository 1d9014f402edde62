"""Where constrictions are measured: five lines across the airway, placed from how a speaker moves.

Speech sweeps an arch around the tongue's solid core, from the teeth to the pharynx. The arch
carries the three tongue lines, the lips lie before it, and the velum behind its crown. Lengths
are in units of the arch's radius, about 33 mm, so heads and pixels of any size are treated alike.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.target import Crop
from mri_inv.corpus.tables import read_table
from mri_inv.evaluation.contours import blurred

REGIONS = ("lips", "tongue_tip", "tongue_body", "tongue_root", "velum")
ARCH_MM = 33.0

_ANGLES = np.radians(np.arange(170, -41, -5))  # from the front, over the top, down the back


@dataclass(frozen=True)
class Arch:
    """The circle that best follows the tongue's surface."""

    centre: np.ndarray
    radius: float
    strength: float


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """An image at `(..., 2)` x, y points, bilinear, and 0 outside."""
    from scipy.ndimage import map_coordinates

    return map_coordinates(image, [points[..., 1], points[..., 0]], order=1)


def find_arch(tissue: np.ndarray, radii: np.ndarray) -> Arch:
    """The arch with motion all along it and still tissue inside, in `(T, h, w)` tissue shares."""
    mean, motion = tissue.mean(0), tissue.std(0)
    moving = np.log(blurred(motion, radii.mean() / 12) + 0.01)
    solid = np.log(np.clip(mean - motion, 0.01, 1))
    arches = []
    for radius in radii:
        y, x = np.mgrid[(slice(-int(radius) - 1, int(radius) + 2),) * 2]
        distance = np.hypot(x, y)
        ring = np.maximum(1 - np.abs(distance - radius), 0) * (y < 0.35 * x)
        core = np.clip(0.7 * radius - distance + 1, 0, 1)
        score = _weighted_mean(moving, ring) + _weighted_mean(solid, core)
        row, column = np.unravel_index(score.argmax(), score.shape)
        arches.append(Arch(np.array([column, row], float), radius, float(np.exp(score.max()))))
    return max(arches, key=lambda arch: arch.strength)


def _weighted_mean(logs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Around every pixel. What lies outside the image counts as its lower quartile."""
    outside = float(np.percentile(logs, 25))
    kernel = weights / weights.sum()
    return cv2.filter2D(logs - outside, -1, kernel, borderType=cv2.BORDER_CONSTANT) + outside


def _directions(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angles), -np.sin(angles)], axis=-1)


def follow_surface(motion: np.ndarray, arch: Arch) -> np.ndarray:
    """`(N, 2)` points along the ridge of motion near the arch, by dynamic programming."""
    radii = np.linspace(0.65, 1.55, 37)
    points = arch.centre + arch.radius * radii[:, None] * _directions(_ANGLES)[:, None]
    gain = sample(motion / motion.max(), points) - 0.5 * (radii - 1) ** 2
    bend = 40 * (radii[:, None] - radii) ** 2
    for row in range(1, len(gain)):
        gain[row] += (gain[row - 1] - bend).max(1)
    path = [gain[-1].argmax()]
    for totals in gain[-2::-1]:
        path.append((totals - bend[path[-1]]).argmax())
    return points[np.arange(len(gain)), path[::-1]]


def _best_point(score: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The centre of the highest scores."""
    weights = (score / (score.max() + 1e-12)) ** 8 + 1e-12
    return np.average(points, axis=0, weights=weights)


def _grid(arch: Arch, x: tuple[float, float], y: tuple[float, float]) -> np.ndarray:
    offsets = np.stack(np.meshgrid(np.linspace(*x, 40), np.linspace(*y, 40)), axis=-1)
    return arch.centre + arch.radius * offsets.reshape(-1, 2)


def find_lips(mean: np.ndarray, motion: np.ndarray, arch: Arch) -> np.ndarray:
    """The moving gap before the arch with tissue above and below it, and open air ahead."""
    points = _grid(arch, (-2.2, -1.05), (-1.1, 0.4))
    above, below, ahead = (
        sample(blurred(mean, arch.radius / 15), points + arch.radius * np.array(step))
        for step in [(0, -0.3), (0.05, 0.35), (-0.3, 0)]
    )
    gap = sample(motion, points) * (1 - sample(mean, points))
    return _best_point(gap * above * below * (1 - ahead) ** 2, points)


def find_port(motion: np.ndarray, arch: Arch, surface: np.ndarray) -> np.ndarray:
    """Where the raised velum meets the pharynx: the outermost motion behind the arch's crown."""
    points = _grid(arch, (0.3, 1.6), (-1.6, -0.3))
    corner = np.array([surface[:, 0].max(), surface[:, 1].min() - 0.15 * arch.radius])
    near = np.exp(-(((points - corner) / (0.3 * arch.radius)) ** 2).sum(1) / 2)
    clear = np.linalg.norm(points[:, None] - surface, axis=2).min(1) / (0.45 * arch.radius)
    return _best_point(sample(motion, points) * near * np.minimum(clear, 1), points)


def _across(centre: np.ndarray, angle: float, solid: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """A line through `centre`, each way as far as `solid` tissue, the frame's edge or `reach`."""
    ends = []
    for length in reach:
        points = np.linspace(centre, centre + length * _directions(np.radians(angle)), 24)
        soft = sample(1 - solid, points[4:])
        ends.append(points[4 + np.append(soft[:-1] < 0.3, True).argmax()])
    return np.array(ends)


def place_lines(tissue: np.ndarray, arch: Arch) -> tuple[np.ndarray, np.ndarray]:
    """The `(5, 2, 2)` ends of the lines of `REGIONS`, and `(N, 2)` points along the airway."""
    mean, motion, solid = tissue.mean(0), tissue.std(0), np.percentile(tissue, 5, axis=0)
    surface = follow_surface(motion, arch)
    lips, port = find_lips(mean, motion, arch), find_port(motion, arch, surface)
    body, root = (np.abs(_ANGLES - np.radians(angle)).argmin() for angle in (80, 0))
    tip = np.abs(surface[:body, 0] - lips[0] - 0.72 * arch.radius).argmin()
    crossings = [  # centre, direction towards the wall, and the most reach back and forth
        (lips, 90, (-0.5, 0.35)),
        (surface[tip], 110, (-0.5, 0.25)),
        (surface[body], 80, (-0.6, 0.3)),
        (surface[root], 0, (-0.5, 0.6)),
        (port, 35, (-0.25, 0.25)),
    ]
    lines = [
        _across(at, angle, solid, arch.radius * np.array(reach)) for at, angle, reach in crossings
    ]
    return np.array(lines), np.vstack([np.linspace(lips, surface[tip], 8), surface[tip:], port])


def read_regions(path: Path, crop: Crop) -> dict[str, np.ndarray]:
    """Lines from a CSV of `region,x1,y1,x2,y2` in pixels of the whole frame, moved into `crop`."""
    corners = ("x1", "y1", "x2", "y2")
    lines = {}
    for row in read_table(path, ("region", *corners)):
        name = "_".join(row.text("region").lower().split())
        if name not in REGIONS or name in lines:
            raise InputError(
                f"{row.place}: the region {name!r} is unknown or repeated; "
                f"give at most one line for each of {', '.join(REGIONS)}"
            )
        line = np.reshape([row.number(each) for each in corners], (2, 2)) - (crop.x, crop.y)
        inside = (line >= 0) & (line <= (crop.width - 1, crop.height - 1))
        if not inside.all() or (line[0] == line[1]).all():
            raise InputError(
                f"{row.place}: give two different points inside the crop, with x from {crop.x} to "
                f"{crop.x + crop.width - 1} and y from {crop.y} to {crop.y + crop.height - 1}"
            )
        lines[name] = line
    return lines
