"""The head as outlines to paint in order, in the coordinates of `tract`.

Air, teeth and hard bone give no signal; fat and marrow give the most.
"""

from typing import NamedTuple

import numpy as np

from mri_inv.phantom.tract import (
    HARD_PALATE,
    LARYNX,
    LIPS,
    PHARYNX_WALL,
    TONGUE,
    TractWalls,
    curve,
    on_jaw,
    points,
)

LANDMARKS = {
    "nose_bridge": 21.5 + 7.0j,
    "nose_tip": 12.4 + 17.0j,
    "nose_base": 17.6 + 21.2j,
    "hard_palate": 35.5 + 23.9j,
    "spine": 49.4 + 35.0j,
}

_AIR, _BONE, _LIGAMENT, _MUSCLE, _GLAND, _MARROW, _FAT = 0, 30, 85, 135, 150, 165, 200


class Tissue(NamedTuple):
    """A brightness from 0 to 255, inside `(K,)` points or, if it moves, `(T, K)`."""

    brightness: int
    outline: np.ndarray


def _line(pairs: str) -> np.ndarray:
    knots = points(pairs)
    return curve(knots, 4 * len(knots))


def smooth_loop(knots: np.ndarray) -> np.ndarray:
    """A smooth closed outline through `(..., K)` knots."""
    count = knots.shape[-1]
    return curve(np.tile(knots, 3), 3 * (3 * count - 1) + 1)[..., 3 * count : 6 * count]


def blob(brightness: int, pairs: str) -> Tissue:
    return Tissue(brightness, smooth_loop(points(pairs)))


def _box(centre: complex, width: float, height: float, tilt: float = 0) -> np.ndarray:
    """A rectangle with round corners."""
    corners = points("-1,-0.7 -0.7,-1 0.7,-1 1,-0.7 1,0.7 0.7,1 -0.7,1 -1,0.7")
    return centre + (width * corners.real + 1j * height * corners.imag) / 2 * np.exp(-1j * tilt)


def _join(*parts: np.ndarray) -> np.ndarray:
    """Chain still `(K,)` and moving `(T, K)` points into one moving outline."""
    count = max(len(np.atleast_2d(part)) for part in parts)
    return np.hstack([np.broadcast_to(part, (count, part.shape[-1])) for part in parts])


def still_tissues() -> list[Tissue]:
    """Everything that is fixed to the skull and spine."""
    face = _line("23,-8 21.6,-2 21.2,3 21.5,7 18.6,10.8 14.6,14.2 12.4,17 14,19.7 17.6,21.2")
    throat = _line(f"{PHARYNX_WALL},46 47.3,51 48,57 50.2,64 54,76")
    head = np.concatenate(
        [
            face,
            points("19.6,24 20.4,26"),
            HARD_PALATE[2:],
            points(f"36,23 {PHARYNX_WALL},23"),
            throat,
            points("78,76 78,-8"),
        ]
    )
    return [Tissue(_MUSCLE - 25, head), *_brain(), *_nose(), *_spine()]


def _brain() -> list[Tissue]:
    return [
        # Skull, cerebrum, ventricle and corpus callosum.
        blob(_BONE, "24.5,-8 23.4,0 24.4,6.5 30,9.6 38,11.8 46,13 53,15 62,26 74,24 76,-8"),
        blob(115, "26.5,-8 26,0 28,5.4 33,8.2 39,10.2 46,10.6 54,12 62,23.5 73,22 75,-8"),
        blob(75, "33,-1 38,-3.4 47,-3.8 53,-1 47,-2.6 38,-2.2"),
        blob(150, "37,2.6 41,0 49,-0.6 55,2 49,1.2 41,1.8"),
        # The brain stem in its fluid, and the cerebellum.
        blob(60, "50.5,9 52,16 54,25 59.5,28 60.5,19 58.5,9"),
        blob(145, "52.4,5 52.6,11 51.8,15.5 53.6,20 55,27 58.2,27 58.4,18 57.4,6"),
        blob(125, "60,16 63,10.5 70,12 71,19 65,23"),
    ]


def _nose() -> list[Tissue]:
    return [
        # Tip, nasal bone, septum, two turbinates and the nostril.
        blob(_FAT, "19,10.8 14.8,14.4 12.7,17 14.2,19.5 18,21 22,21.6 19.5,18.6 19.5,14"),
        blob(_LIGAMENT, "23,8 19.4,12 18,14.4 21.5,12.6 27,10.4 33,11.2 30,9"),
        blob(_GLAND, "20.5,15 25,12.4 32,12.2 39,14.4 41.6,18 41,21.4 33,22 24,20.6"),
        blob(105, "28,14 33,13.4 38.6,16.4 38,17.4 33,15.2"),
        blob(115, "25,17 31,17.4 38,19.4 37,20.2 30,18.6"),
        blob(_BONE, "15,17 17,16.6 20.4,17.8 22.6,19.8 19.4,19.2 16.6,18"),
        # Sphenoid sinus, and the air over the velum.
        blob(_BONE, "42,14 46,13.8 49.4,16.4 50,19 46.6,20.2 42.8,19 42.4,16.5"),
        blob(_AIR, "34,22.9 39,22 42.4,20.6 45.6,21.6 47.3,24 47.2,28 42,27 37,24.6"),
        # The hard palate with its marrow, and the upper incisor.
        blob(55, "20.6,22.4 24,22 29,22.6 35.5,23.2 35.3,24.1 29,23.7 24.4,24.7 21.6,26.4"),
        blob(_MARROW, "22,23.3 24,22.9 26.4,23.3 24,24.1 22.4,25"),
        blob(_AIR, "20.4,23.6 21.3,24.4 21.5,27 20.8,29 19.9,27"),
        # Clivus.
        blob(_BONE, "48.4,22 50.6,18 52,19 53,25 51.4,27"),
        blob(_MARROW, "49.6,22 50.8,19.6 51.6,22 51.8,25.2"),
    ]


def _spine() -> list[Tissue]:
    canal = _line("54,26 54.2,36 54.2,46 55.2,56 57.6,66 61,76")
    tissues = [
        # The cord in its canal, the arch of the atlas, and the axis.
        Tissue(65, np.concatenate([canal, canal[::-1] + 5.4])),
        Tissue(140, np.concatenate([canal + 1.1, canal[::-1] + 4])),
        Tissue(45, _box(49.8 + 29.4j, 2.2, 3.2)),
        Tissue(_MUSCLE, _box(49.8 + 29.4j, 1.1, 2)),
        blob(45, "51.2,28 53.4,28 54,33 54,38.4 51.6,38.8 49.3,38.8 49.4,35 50.8,32"),
        blob(125, "51.8,28.8 52.9,28.8 53.3,33 53.3,38 51.6,38.2 50,38.2 50.1,35 51.4,32"),
    ]
    for centre, tilt in zip(
        points("51.4,42.1 51.4,47.3 51.9,52.5 52.8,57.6 54.1,62.6 55.7,67.5"),
        np.linspace(0, 0.35, 6),
        strict=True,
    ):
        tissues += [
            # A vertebra with its marrow, disc, spinous process and the fat between those.
            Tissue(45, _box(centre, 4.9, 4.2, tilt)),
            Tissue(115, _box(centre, 3.8, 3.1, tilt)),
            Tissue(175, _box(centre - 2.6j * np.exp(-1j * tilt), 4.2, 1.3, tilt)),
            Tissue(35, _box(centre + 11 - 1j, 5, 2.2, -0.35)),
            Tissue(_FAT, _box(centre + 11.5 - 3.4j, 4, 1.4, -0.35)),
        ]
    return tissues


def moving_tissues(tract: TractWalls) -> list[Tissue]:
    """Everything that speech moves, to be painted over the still head."""
    return [
        *_tongue_and_neck(tract),
        *_larynx(tract),
        *_jaw_and_lips(tract),
        Tissue(_GLAND, tract.velum),
    ]


def _chin_to_neck(tract: TractWalls) -> np.ndarray:
    """The skin from under the chin down the front of the neck."""
    rest = points("20.5,42.6 25.5,43.4 31,44.4 35.4,46.8 38,51.5 40.2,58 43,66 46.5,76")
    skin = on_jaw(rest, tract.jaw, np.array([1, 0.9, 0.7, 0.45, 0.15, 0, 0, 0]))
    return curve(skin + (tract.inner[:, -1:] - (43 + 54j)) * [0, 0.1, 0.3, 0.6, 0.8, 0.4, 0, 0], 24)


def _tongue_and_neck(tract: TractWalls) -> list[Tissue]:
    tongue, larynx, skin = tract.inner[:, TONGUE], tract.inner[:, LARYNX], _chin_to_neck(tract)
    tip, root = tongue[:, :1], tongue[:, -1:]
    frenulum, tubercle, chin = np.hsplit(on_jaw(points("23.4,33.6 24,38 21,39"), tract.jaw), 3)
    under_tip = curve(np.hstack([frenulum, (frenulum + tip) / 2 + 0.2, tip - 0.5 + 0.8j, tip]), 8)
    vallecula = np.hstack([root - 0.7 + 1.4j, larynx[:, 1:2] - 1.9, larynx[:, 2:]])
    windpipe = _join(larynx[:, -1:] - 0.6 + 1.6j, points("43.2,60 45.2,66 48.6,76"))
    hyoid = (larynx[:, 2:3] + skin[:, 9:10]) / 2 - 1.6j
    core = tubercle + 0.84 * (tongue - tubercle)
    fibres = [
        Tissue(_MUSCLE - 14, np.hstack([tubercle, core[:, first : first + 2]]))
        for first in (7, 12, 17, 22)
    ]
    return [
        Tissue(_GLAND + 12, _join(chin, under_tip, tongue, vallecula, windpipe, skin[:, ::-1])),
        Tissue(_MUSCLE + 5, np.hstack([tubercle, core])),
        *fibres,
        Tissue(110, np.hstack([tubercle + 1j, hyoid - 1.4j, hyoid - 0.6j, tubercle + 1.8j])),
        Tissue(_FAT - 15, np.hstack([skin[:, :13], skin[:, 12::-1] + 0.6 - 1.3j])),
        Tissue(70, hyoid + _box(0, 1.5, 2, 0.4)),
    ]


def _larynx(tract: TractWalls) -> list[Tissue]:
    front, back = tract.inner[:, LARYNX], tract.outer[:, LARYNX]
    epiglottis = np.hstack([front[:, :1] - 0.5 - 1j, front[:, :3], front[:, 2::-1] - 0.9])
    cricoid = _join(back[:, 1:], back[:, -1:] + 1.8 + 2j, points("48.4,59 48.4,47"))
    folds = np.hstack([front[:, -1:], back[:, -1:]])
    return [
        Tissue(_FAT, epiglottis),
        Tissue(_GLAND, cricoid),
        Tissue(_LIGAMENT, np.hstack([folds, folds[:, ::-1] + 1.4j])),
    ]


def _jaw_and_lips(tract: TractWalls) -> list[Tissue]:
    def jaw(pairs: str) -> np.ndarray:
        return on_jaw(points(pairs), tract.jaw)

    lower, upper = tract.inner[:, LIPS], tract.outer[:, LIPS]
    chin = jaw("20.4,34 22,38 23.5,42.4 20,42.6 17.2,40.6 16.8,37.2 17.6,34.2")
    lower_lip = [lower[:, :1] - 0.5 + 1.4j, lower, lower[:, 2:] + 0.5 + 1.4j, chin]
    upper_lip = _join(
        points("19,20.6 17.7,21.4"),
        (upper[:, :1] + 18.3 + 20.4j) / 2,
        upper[:, :1] - 0.6 - 1.3j,
        upper,
        points("20.1,26 20.4,23"),
    )
    mandible = jaw("21.3,29.6 22.3,32 23.5,35.4 24.2,38.8 22.6,41 20,40.2 20,37 20.5,33")
    return [
        Tissue(_FAT - 28, smooth_loop(np.hstack(lower_lip))),
        Tissue(_FAT - 12, smooth_loop(upper_lip)),
        Tissue(_BONE, smooth_loop(mandible)),
        Tissue(_FAT - 15, smooth_loop(jaw("21.6,35 22.8,37.2 22.9,39.4 21.4,39.9 20.8,38"))),
    ]
