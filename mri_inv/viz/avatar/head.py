"""The outside of the head: skin and lips, hair, eyes and ears."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import LinearNDInterpolator, PchipInterpolator, RBFInterpolator
from scipy.ndimage import gaussian_filter1d

from mri_inv.viz.avatar import anatomy
from mri_inv.viz.avatar.anatomy import ramp
from mri_inv.viz.avatar.mesh import Mesh, blend, flat_sheet, join, sheet, stack

SKIN = (226, 172, 140)
LIP = (196, 108, 104)
HAIR = (74, 50, 40)
_SKULL = np.array([-78.0, 55, 0])
_MOUTH_HALF_WIDTH = 25.0
_EYE_Y, _EYE_Z = 59.0, 31.5

# Rings from the crown to the base of the neck. They tilt up from the chin to follow the jaw line.
# Each is its front (x, y), widest point (x, y, z), back (x, y), and how square its front is.
# fmt: off
_RINGS = np.array([
    (-72,  146,  -72,  146,  0,  -72,  146, 2.0),
    (-48,  143,  -74,  143, 22,  -99,  143, 2.0),
    (-22,  132,  -76,  132, 45, -131,  132, 2.1),
    ( -3,  114,  -78,  114, 61, -154,  114, 2.3),
    (  7,   94,  -78,   94, 69, -166,   94, 2.5),
    ( 11,   75,  -76,   75, 71, -169,   75, 2.6),
    (  9,   58,  -72,   58, 70, -166,   58, 2.6),
    (  9,   40,  -68,   40, 68, -158,   42, 2.6),
    ( 10,   20,  -66,   22, 65, -147,   27, 2.35),
    ( 10,    0,  -66,    5, 59, -140,   14, 2.0),
    (  7,  -16,  -65,   -7, 54, -137,    2, 1.88),
    (  8,  -28,  -66,  -15, 50, -136,   -6, 1.74),
    (  3,  -38,  -70,  -21, 46, -136,  -12, 1.68),
    (-12,  -44,  -78,  -27, 43, -136,  -18, 1.75),
    (-34,  -48,  -86,  -35, 42, -136,  -26, 1.9),
    (-45,  -58,  -90,  -48, 42, -137,  -40, 2.0),
    (-50,  -78,  -94,  -72, 46, -142,  -66, 2.0),
    (-53, -100, -100, -100, 54, -152, -100, 2.0),
])
_ROWS = np.r_[146, 145.6, 144.5, 142, 138, 132:84:-8, 84:36:-3, 36:16:-1.25, 16:10:-2, 10:0:-1,
              0, 0:-12:-1, -12:-36:-3, -36:-50:-1.75, -50, -53, -58, -66, -76, -88, -100]
_NOSE = PchipInterpolator([17.5, 20, 22, 25, 30, 35, 44, 56, 63, 72],
                          [0, 2.5, 9, 15.5, 19.5, 18, 11.5, 3.8, 1, 0])
_HAIRLINE = [(-1, 112, 0), (-3, 113, 18), (-11, 111, 37), (-24, 100, 52), (-36, 82, 62),
             (-50, 64, 67), (-59, 48, 68), (-65, 50, 69), (-72, 66, 70), (-88, 68, 70),
             (-100, 48, 65), (-108, 16, 52), (-124, -6, 29), (-136, -11, 0)]
# fmt: on
_SLIT = int(np.flatnonzero(_ROWS == 0)[1])
"""The first row of the lower lip."""


def head() -> Mesh:
    """Everything seen from outside."""
    return join([_skin(), *_inner_lips(), *_eye(), _ear(), sheet(*_hair(), _SKULL), _base()])


def lining(colour: ArrayLike) -> Mesh:
    """A coarse wall just inside the cheek and neck, seen through the mouth and the cut."""
    grid = _surface()[0]
    columns = np.r_[0 : _corner() : 4, _corner() : grid.shape[1] - 1 : 3, -1]
    upper = np.r_[_SLIT - 19 : _SLIT : 6]
    lower = np.r_[_SLIT, _SLIT + 10 : len(_ROWS) - 1 : 3, -1]
    halves = []
    for rows, below in ((upper, False), (lower, True)):
        skin = with_face_motion(sheet(grid[rows][:, columns], colour, (-80, 0, 0)), below)
        x, y, z = skin.points.T
        behind_lips = ramp(x, -60, 0) * (0.5 + 6 * ramp(z, 24, 8))
        behind_throat = 6 * ramp(y, -30, -44) * ramp(x, -90, -55)
        points = stack(x - behind_lips - behind_throat, y, 0.97 * z)
        halves.append(replace(skin, points=points, triangles=skin.triangles[:, ::-1]))
    return join(halves)


def profile() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The midline skin: crown to upper lip, lower lip to throat, and crown to nape."""
    grid = _surface()[0][..., :2]
    return grid[:_SLIT, 0], grid[_SLIT:, 0], grid[:, -1]


def cut_hair() -> list[Mesh]:
    """The hair's thickness on the cut."""
    outer, inner = _hair()[0][..., :2], (_scalp() - 2 * _unit(_scalp() - _SKULL))[..., :2]
    return [flat_sheet(np.stack([outer[:, end], inner[:, end]]), HAIR, -0.6) for end in (0, -1)]


def with_face_motion(mesh: Mesh, lower: ArrayLike) -> Mesh:
    """Let flesh follow the jaw and lips. `lower` marks vertices below the mouth's slit."""
    x, y, z = mesh.points.T
    height = y - _mouth_line(z)
    parting = np.clip(1 - (z / _MOUTH_HALF_WIDTH) ** 2, 0, 1) ** 0.75
    below = parting * np.asarray(lower) + (1 - parting) * ramp(height, 25, -32)
    outside = np.hypot(height, np.maximum(z - 18, 0))
    lips = ramp(outside, 28, 3) * ramp(x, -40, -8) * ramp(y, 26, 6)
    jaw = below * ramp(x, -95, -35) * ramp(y, -72, -42)

    shifts = np.zeros((len(x), 3, anatomy.FIRST_TONGUE))
    shifts[:, :2, anatomy.JAW] = jaw[:, None] * anatomy.jaw_shift(mesh.points[:, :2])
    shifts[:, 0, anatomy.UPPER_X] = shifts[:, 1, anatomy.UPPER_Y] = lips * (1 - below)
    shifts[:, 0, anatomy.LOWER_X] = shifts[:, 1, anatomy.LOWER_Y] = lips * below
    shifts[:, 0, anatomy.PUCKER] = 0.7 * lips * ramp(z, 0, _MOUTH_HALF_WIDTH)
    shifts[:, 2, anatomy.PUCKER] = -lips * z / _MOUTH_HALF_WIDTH
    return mesh.moving(shifts)


def _spot(y: np.ndarray, z: np.ndarray, at: tuple[float, float], size: ArrayLike) -> np.ndarray:
    """A Gaussian spot on the face, and the tail of its mirror image."""
    tall, wide = np.asarray(size)
    across = np.exp(-(((z - at[1]) / wide) ** 2)) + np.exp(-(((z + at[1]) / wide) ** 2))
    return np.exp(-(((y - at[0]) / tall) ** 2)) * across / (1 + (at[1] == 0))


def _mouth_line(z: np.ndarray) -> np.ndarray:
    """The height of the slit, whose corners turn up a little."""
    return 2.4 * ramp(z, 5, 32)


@cache
def _surface() -> tuple[np.ndarray, np.ndarray]:
    """The skin's grid of points and their colours, with columns from nose to nape."""
    fine = np.linspace(-100, 146, 985)
    rings = PchipInterpolator(_RINGS[::-1, 1], _RINGS[::-1])(fine)
    keep = ramp(abs(fine - 23), 100, 118)[:, None]
    rings = keep * rings + (1 - keep) * gaussian_filter1d(rings, 9, axis=0, mode="nearest")
    rings = PchipInterpolator(fine, rings)(_ROWS)
    front_x, front_y, side_x, side_y, width, back_x, back_y, square = rings.T[..., None]

    angle = np.radians(np.r_[0:28:1.75, 28:52:3, 52:90:6.4, 90:181:10])
    front = angle < np.pi / 2
    z = width * np.sin(angle).round(9)
    reach = (1 - np.sin(angle) ** np.where(front, square, 2)) ** (1 / np.where(front, square, 2))
    x = side_x + (np.where(front, front_x, back_x) - side_x) * reach
    y = side_y + (np.where(front, front_y, back_y) - side_y) * np.sin(reach * np.pi / 2)
    face = ramp(x, -60, -25)
    y += _mouth_line(z) * face * ramp(abs(front_y), 36, 2)

    lip_relief, lip = _lips(y - _mouth_line(z), z)
    x += face * (_relief(y, z) + gaussian_filter1d(lip_relief, 0.9, mode="mirror"))
    return stack(x, y, z), _complexion(y, z, face, lip)


def _relief(y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """How far the nose, brow, eyes, cheeks and chin stand out from the plain rings."""
    width = np.interp(y, [20, 28, 40, 56, 72], [8, 10.5, 9, 8, 12])
    ridge = _NOSE(np.clip(y - 0.014 * z**2 * ramp(y, 40, 25), 17.5, 72)) * np.exp(
        -((z / width) ** 2.3)
    )
    wing = 9 * _spot(y, z, (27, 12), (6, 5.5))
    return (
        (ridge**3 + wing**3) ** (1 / 3)
        - 8.5 * _spot(y, z, (_EYE_Y, 27), (11, 17))
        + 5.0 * _spot(y, z, (_EYE_Y, _EYE_Z), (8, 11))
        + 3.5 * _spot(y, z, (30, 38), (16, 15))
        + 3.0 * _spot(y, z, (-29, 9), (10, 12))
        - 0.9 * _spot(y, z, (12, 0), (5, 3))
    )


def _lips(height: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lips' relief, and how far each point lies from the slit: 1 at the edge of the red."""
    taper = np.clip(1 - (z / (_MOUTH_HALF_WIDTH + 1)) ** 2, 1e-3, 1)
    bow = 7.6 - 1.3 * np.exp(-((z / 3.5) ** 2))
    depth = abs(height) / (np.where(height > 0, bow * taper, 9.2 * taper**0.8) + 0.05)
    upper = np.interp(depth, [0, 0.15, 0.4, 0.7, 1, 1.5, 2.2, 3.2], [1, 3.6, 5.4, 6.2, 6, 4, 2, 0])
    lower = np.interp(depth, [0, 0.12, 0.3, 0.55, 0.8, 1.1, 1.7], [1, 3.6, 5.4, 6.2, 5.5, 3, 0])
    dimple = 1.5 * _spot(height, z, (0, _MOUTH_HALF_WIDTH + 1), (4, 4))
    return np.where(height > 0, upper, lower) * taper - dimple, depth


def _complexion(y: np.ndarray, z: np.ndarray, face: np.ndarray, lip: np.ndarray) -> np.ndarray:
    colours = blend(SKIN, (226, 138, 122), 0.45 * face * _spot(y, z, (28, 40), (16, 16)))
    colours = blend(colours, (176, 120, 102), 0.45 * face * _spot(y, z, (62, 27), (8, 15)))
    colours = blend(colours, (96, 50, 44), 0.9 * face * _spot(y, z, (22.6, 8.5), (1.6, 3.2)))
    on_mouth = face * ramp(z, _MOUTH_HALF_WIDTH + 2, _MOUTH_HALF_WIDTH - 1)
    red = gaussian_filter1d(on_mouth * ramp(lip, 1.2, 0.85), 0.6, mode="mirror")
    colours = blend(colours, LIP, red)
    colours = blend(colours, (120, 52, 54), 0.8 * on_mouth * ramp(lip, 0.2, 0))
    under_jaw = ramp(_ROWS, -38, -47) * ramp(_ROWS, -90, -50)
    return blend(colours, (170, 116, 94), 0.45 * under_jaw[:, None] * ramp(z, 70, 20))


def _skin() -> Mesh:
    """The grid, sewn up from the corner of the mouth to the nape."""
    grid, colours = _surface()
    whole = sheet(grid, colours, _SKULL)
    index = np.arange(len(whole.points)).reshape(grid.shape[:2])
    lower = (index >= index[_SLIT, 0]).ravel()
    across = np.ptp(lower[whole.triangles].astype(int), axis=1) > 0
    index[_SLIT, _corner() :] = index[_SLIT - 1, _corner() :]
    triangles = index.ravel()[whole.triangles[~across]]
    return with_face_motion(replace(whole, triangles=triangles), lower)


def _base() -> Mesh:
    """The underside of the neck."""
    rim = _surface()[0][-1]
    return sheet(np.stack([rim, rim * (1, 1, 0)]), SKIN, _SKULL)


def _corner() -> int:
    """The column at the corner of the mouth."""
    return int(np.argmax(_surface()[0][_SLIT, :, 2] >= _MOUTH_HALF_WIDTH))


def _inner_lips() -> list[Mesh]:
    """The wet side of each lip, from the slit back towards the teeth."""
    edge = _surface()[0][_SLIT, : _corner() + 1]
    colours = np.array([(150, 70, 72), (160, 74, 78), (110, 44, 52)])[:, None]
    lips = []
    for up in (1, -1):
        grid = edge + np.array([(0, 0, 0), (-4, 0.2 * up, 0), (-7, 2.5 * up, 0)])[:, None]
        lips.append(with_face_motion(sheet(grid, colours, (0, 50 * up, 0)), up < 0))
    return lips


def _eye() -> list[Mesh]:
    """The eye and its brow, as bands laid on the skin."""
    skin = _surface()[0][(_ROWS > 40) & (_ROWS < 95), :30].reshape(-1, 3)
    skin_x = LinearNDInterpolator(skin[:, 1:], skin[:, 0])
    t = -np.cos(np.linspace(0, np.pi, 17))
    arch = 1 - t**2

    def band(z: np.ndarray, low: np.ndarray, high: np.ndarray, lift: float, c: ArrayLike) -> Mesh:
        y = _EYE_Y + np.linspace(low, np.maximum(low, high), 4)
        return sheet(stack(skin_x(y, _EYE_Z + z) + lift, y, _EYE_Z + z), c, _SKULL)

    z = 13.5 * t
    top = 0.5 * t + 5.9 * arch**0.7 * (1 - 0.12 * t)
    bottom = 0.5 * t - 4.2 * arch**0.9 * (1 + 0.15 * t)

    def disc(across: float, up: float, radius: float, lift: float, colour: ArrayLike) -> Mesh:
        at, half = across + radius * t, radius * np.sqrt(arch)
        low = np.maximum(up - half, np.interp(at, z, bottom))
        return band(at, low, np.minimum(up + half, np.interp(at, z, top)), lift, colour)

    white = np.array([(244, 238, 232), (250, 247, 243), (240, 234, 230), (190, 176, 172)])
    iris = np.array([(140, 98, 56), (116, 76, 44), (84, 54, 34), (50, 32, 24)])
    brow = 13.6 + 3.6 * (1 - (t - 0.05) ** 2) - 0.7 * t
    brow_half = 1.8 * arch**0.3 * (1 - 0.4 * t)
    return [
        band(z, bottom - 0.7 * arch**0.3, top, 0.3, (168, 108, 92)),
        band(z, bottom, top, 0.5, white[:, None]),
        disc(-0.5, 1.0, 6.3, 0.7, (52, 36, 28)),
        disc(-0.5, 1.0, 5.6, 0.85, iris[:, None]),
        disc(-0.5, 1.0, 2.8, 1.0, (18, 14, 14)),
        disc(1.2, 2.7, 0.9, 1.15, (255, 255, 255)),
        band(z * 1.04, top - 0.2, top + 1.3 * arch**0.3 * (1 + 0.4 * t), 1.2, (52, 34, 30)),
        band(z * 1.05, top + 2.6, top + 2.6 + 0.8 * arch, 0.3, (182, 126, 104)),
        band(19 * t + 1, brow - brow_half, brow + brow_half, 0.6, (92, 62, 48)),
    ]


def _ear() -> Mesh:
    """Rings from the hollow of the ear over its rim to the skull."""
    radius = np.array([0, 0.25, 0.42, 0.56, 0.7, 0.8, 0.9, 1, 1, 0.7])[:, None]
    relief = np.array([1.5, 1.8, 3, 5, 3.6, 4, 6.5, 5.5, 2, -9])[:, None]
    shadow = np.array([1, 0.75, 0.3, 0, 0.45, 0.35, 0, 0, 0.1, 0.5])[:, None]
    turn = np.linspace(0, 2 * np.pi, 25)
    up = radius * (24 * np.sin(turn) + 3)
    back = radius * (14 * np.cos(turn) * (1 + 0.22 * np.sin(turn)) + 4) + 0.2 * up
    z = 69.5 + 0.36 * back + 0.08 * up + relief * (0.75 + 0.25 * np.cos(turn))
    colours = blend((226, 160, 134), (150, 88, 74), shadow)
    return sheet(stack(-78 - back, 42 + up, z), colours, (-80, 41, 40))


@cache
def _scalp() -> np.ndarray:
    """A grid on the skin whose columns run from the back of the head to the hairline."""
    skin = _surface()[0].reshape(-1, 3)
    skin = skin[((skin[:, 0] < -45) & (skin[:, 1] > -30)) | (skin[:, 1] > 80)]
    skin = skin[np.unique(skin // 12, axis=0, return_index=True)[1]] - _SKULL
    distance = RBFInterpolator(_unit(skin), np.linalg.norm(skin, axis=1), smoothing=1e-3)
    hairline = _unit(anatomy.curve(_HAIRLINE, 64).round(9) - _SKULL)
    along = np.r_[0:0.3:0.1, 0.3:0.7:0.04, 0.7:0.95:0.06, 0.98, 1, 1][:, None, None]
    rays = _unit(_unit(np.array([-1, 0.5, 0])) * (1 - along) + hairline * along)
    return _SKULL + rays * distance(rays.reshape(-1, 3)).reshape(*rays.shape[:2], 1)


def _hair() -> tuple[np.ndarray, np.ndarray]:
    """The surface of short, combed-back hair, and its colours."""
    scalp = _scalp()
    from_edge = np.linalg.norm(scalp - scalp[-1], axis=-1)
    from_whorl = np.linalg.norm(scalp - scalp[0], axis=-1)
    locks = np.random.default_rng(0).uniform(-1, 1, scalp.shape[1]) * ramp(from_whorl, 0, 70)
    volume = (2.5 + 10 * ramp(scalp[..., 1], 55, 130)) * (1 + 0.04 * locks)
    thickness = 0.6 + volume * (1 - np.exp(-from_edge / 11))
    thickness[-1] = -3
    colours = blend(HAIR, (128, 90, 62), (0.35 + 0.3 * locks) * ramp(from_edge, -8, 20))
    return scalp + _unit(scalp - _SKULL) * thickness[..., None], colours


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
