"""How much a picture looks like an upright head that speaks, judged against a sketch of one."""

import functools
import itertools

import cv2
import numpy as np

from mri_inv.landmarks.head import MeanHead, blur, clear_of_strips
from mri_inv.preprocessing.crop import shading

# A head that faces left, in cells of about 6 mm: how bright it is, and how much it moves.
_SKETCH = """
.......45555443333322222  ........................
......566554433332222222  ........................
.....6766655443322222222  ........................
....78777666554432222222  ........................
...888877776654332232222  ........................
..9988877776654321232222  ........................
..8865555555544211233222  ........................
....78777777666541233222  ................11......
....88753333335653233222  .........11111111221....
....98522233332244233222  ........122222221221....
....87246777765213133222  ....1111221111122211....
....33378888776521133222  ...2222221......1221....
....77478888777652133222  ...222221........122....
....88478887776652133222  ...12111.........122....
....88457887776652133222  ....1111.........122....
....88647777766552133222  ....1111.........122....
....88646777666542133222  ....1111.........121....
....78756776665442133222  ....11111.......1111....
.....6776666654432133222  ....11111111...11111....
.......55555544332233222  .....111111111111111....
.............24332233222  ..............11111.....
..............3322233222  ...............111......
...............332223222  ...............11.......
...............232223222  ........................
"""
_CELLS_IN_SPREAD = 6.0
"""The root mean square distance of the tract's movement from its middle, in cells."""
_SIZES = (0.75, 0.87, 1.0, 1.15, 1.32)
_TILTS = (-14, 0, 14)
_REACH = 4


def head_likeness(mean: np.ndarray, deviation: np.ndarray) -> float:
    """The best correlation, over places, sizes and tilts, with an upright head that faces left.

    It is the mean over four cues: the outline against the air, the brightness, the dark airway
    between bright organs, and where the picture moves.
    """
    mean, deviation = _without_margins(mean, deviation)
    motion = _motion(mean, deviation)
    if not motion.any():
        return 0.0
    centre, spread = _centre_and_spread(motion**2)
    cell = max(spread / _CELLS_IN_SPREAD, 0.5)
    cues = _cues((mean - np.quantile(mean, 0.05)).clip(0), motion, cell)
    sketch, middle = _sketch()
    side, best = len(sketch[0]) + 2 * _REACH, 0.0
    for size, tilt in itertools.product(_SIZES, _TILTS):
        matrix = cv2.getRotationMatrix2D(centre.tolist(), tilt, 1 / (size * cell))
        matrix[:, 2] += middle + _REACH - centre
        place = functools.partial(cv2.warpAffine, M=matrix, dsize=(side, side))
        seen = place(np.ones(mean.shape, np.float32))
        scores = [
            _correlations(place(cue, borderMode=cv2.BORDER_REPLICATE), wanted, seen)
            for cue, wanted in zip(cues, sketch, strict=True)
        ]
        best = max(best, float(np.mean(scores, axis=0).max()))
    return best


def _correlations(image: np.ndarray, sketch: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """At each shift, over the part of `sketch` that the frame shows; less, the less that is."""

    def total(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return cv2.matchTemplate(seen * left, right, cv2.TM_CCORR).astype(float)

    everywhere, whole = np.ones_like(image), np.ones_like(sketch)
    area = total(everywhere, whole).clip(1)
    own, wanted = total(image, whole), total(everywhere, sketch)
    covariance = total(image, sketch) - own * wanted / area
    own_variance = (total(image**2, whole) - own**2 / area).clip(1e-3)
    wanted_variance = (total(everywhere, sketch**2) - wanted**2 / area).clip(1e-3)
    return covariance / np.sqrt(own_variance * wanted_variance) * (area / sketch.size) ** 0.1


def _motion(mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The deviation beyond that of still tissue, as if the coil saw all tissue equally bright."""
    clear = clear_of_strips(MeanHead("", "", mean, deviation))
    variance = np.square(deviation, dtype=float)
    floor = 2 * np.quantile(variance[mean >= np.median(mean)], 0.25)
    brightness = shading(mean, min(mean.shape) * 3 // 5 + 1)
    return np.sqrt(np.maximum(variance - floor, 0)) * clear / brightness


def _without_margins(mean: np.ndarray, deviation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Margins have no noise, and would make the picture's noise pass for movement."""
    noisy = deviation > 0.02 * np.quantile(deviation, 0.95)
    x, y, width, height = cv2.boundingRect(noisy.astype(np.uint8))
    kept = np.s_[y : y + height, x : x + width] if noisy.any() else np.s_[:]
    return mean[kept], deviation[kept]


def _centre_and_spread(weight: np.ndarray) -> tuple[np.ndarray, float]:
    found = cv2.moments(weight)
    centre = np.array([found["m10"], found["m01"]]) / found["m00"]
    return centre, float(np.sqrt((found["mu20"] + found["mu02"]) / found["m00"]))


def _cues(level: np.ndarray, motion: np.ndarray, cell: float) -> list[np.ndarray]:
    level = blur(level / (np.quantile(level, 0.98) or 1), 0.5 * cell)
    around = blur(level, 1.5 * cell)
    outline, detail = level / (level + 0.15), (level - around) / (around + 0.15)
    return [outline, level, detail, blur(motion / motion.max(), 0.6 * cell)]


@functools.cache
def _sketch() -> tuple[list[np.ndarray], np.ndarray]:
    """The sketch's cues, and the middle of its movement."""
    rows = np.array([list(row) for row in _SKETCH.replace(".", "0").split()], np.float32)
    level, motion = rows[::2], rows[1::2].copy()
    return _cues(level, motion, 1), _centre_and_spread(motion)[0]
