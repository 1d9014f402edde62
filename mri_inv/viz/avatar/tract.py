"""The inside of the head: teeth, gums and tongue, and the midsagittal cut."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mri_inv.viz.avatar import anatomy, head
from mri_inv.viz.avatar.anatomy import PALATE, PHARYNX, TONGUE, TONGUE_CENTRE, curve, ramp
from mri_inv.viz.avatar.mesh import Mesh, blend, fill, flat_sheet, join, sheet, stack, stroke

AIRWAY = (62, 30, 42)
_FLESH = (240, 196, 178)
_MUCOSA = (230, 150, 142)
_BONE = (247, 236, 214)
_ENAMEL = (255, 253, 246)
_INK = (150, 92, 84)
_ROUND_TONGUE = np.r_[: len(TONGUE), 0]
_TOOTH_WIDTHS = np.array([8.5, 6.6, 7.4, 7, 7, 10, 9.5])


def teeth() -> Mesh:
    """Both rows of teeth, with their gums."""
    return join([*_row_of_teeth(up=1), _on_jaw(join(_row_of_teeth(up=-1)))])


def cut(coils: Iterable[int]) -> Mesh:
    """The face of the cut, with a dot on each of the points `coils` of the tongue."""
    dots = [_dot(point) for point in coils]
    return join([*dots, _cut_tongue(), _soft_palate(), *_skull(), *_throat(), *head.cut_hair()])


def _on_jaw(mesh: Mesh) -> Mesh:
    return _on_control(mesh, anatomy.JAW, anatomy.jaw_shift(mesh.points[:, :2]))


def _on_control(mesh: Mesh, control: int, shift: np.ndarray) -> Mesh:
    shifts = np.zeros((len(shift), 3, control + 1))
    shifts[:, :2, control] = shift
    return mesh.moving(shifts)


def _on_tongue(mesh: Mesh, points: np.ndarray, share: ArrayLike) -> Mesh:
    """Let each vertex take a `share` of the shift of one of the tongue's `points`."""
    points, share = (array.ravel() for array in np.broadcast_arrays(points, share))
    shifts = np.zeros((len(points), 3, anatomy.POSE_SIZE))
    for axis in (0, 1):
        shifts[np.arange(len(points)), axis, anatomy.FIRST_TONGUE + 2 * points + axis] = share
    return mesh.moving(shifts)


def _row_of_teeth(up: int) -> list[Mesh]:
    """One row of teeth and its gum; `up` is 1 for the upper row and -1 for the lower."""
    front, scale, bite = (-0.6, 1.0, 0.0) if up > 0 else (-4.2, 0.9, 0.8)
    arch = curve([(0, 0), (-1.2, 8), (-6.5, 16), (-17, 21.5), (-31, 25.5), (-46, 28)], 60)
    arch = arch * scale + (front, 0)
    along = np.gradient(arch, axis=0)
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    outward = along[:, ::-1] * [1, -1]
    turn = np.linspace(0, 2 * np.pi, 9) + np.pi
    rise = np.array([0, 0.1, 1.2, 5, 10])[:, None]
    girth = np.array([0, 0.8, 1, 1.04, 0.8])[:, None]

    parts = []
    for number, middle in enumerate(_TOOTH_WIDTHS.cumsum() - _TOOTH_WIDTHS / 2):
        at = round(middle / _TOOTH_WIDTHS.sum() * 55)
        thickness = np.interp(rise, [0, 6], [min(0.8 + 0.7 * number, 4), 2.2 + 0.35 * number])
        wide = np.clip(1.35 * np.sin(turn), -1, 1) * girth * scale * _TOOTH_WIDTHS[number] / 2
        deep = np.cos(turn) * girth * thickness - 0.15 * rise
        plan = arch[at] + wide[..., None] * along[at] + deep[..., None] * outward[at]
        grid = stack(plan[..., 0], bite + up * rise * (1 - 0.05 * number), plan[..., 1].clip(0.05))
        colours = blend(_ENAMEL, AIRWAY, _dimming(grid))
        parts.append(sheet(grid, colours, grid.mean(axis=(0, 1))))

    plan = arch[::4] + np.array([2.2, 2.4, -1.5, -5.5, -4.5])[:, None, None] * outward[::4]
    height = np.array([8, 11, 15, 11, 8])[:, None] * np.linspace(1, 0.7, plan.shape[1])
    gum = stack(plan[..., 0] - 1, bite + up * height, plan[..., 1].clip(0))
    colours = blend((204, 112, 116), AIRWAY, _dimming(gum))
    return [*parts, sheet(gum, colours, (-20, 0, 0))]


def _dimming(points: np.ndarray) -> np.ndarray:
    """How deep in the shade of the cheek points lie."""
    return 0.86 * ramp(points[..., 2], 3, 24)


def _shrunk_tongue(scale: np.ndarray) -> np.ndarray:
    """A grid of copies of the tongue's outline, drawn towards its centre."""
    return TONGUE_CENTRE + (TONGUE[_ROUND_TONGUE] - TONGUE_CENTRE) * scale[..., None]


def tongue() -> Mesh:
    """A dome over the outline, so that its sides stay within whatever bounds its midline."""
    turn = np.radians([0, 18, 38, 58, 76, 90])[:, None]
    scale = np.cos(turn).round(9) ** 0.45
    width = 13 + 9 * ramp(TONGUE[_ROUND_TONGUE, 0], -5, -35)
    grid = np.dstack([_shrunk_tongue(scale), width * np.sin(turn)])
    colours = blend((214, 108, 114), (140, 62, 74), ramp(grid[..., 0], -5, -70))
    return _on_tongue(sheet(grid, colours, (*TONGUE_CENTRE, 0)), _ROUND_TONGUE, scale)


def _cut_tongue() -> Mesh:
    """The muscle, with its fibres fanning out to a darker surface."""
    scale = np.array([0, 0.55, 0.9, 0.955, 0.965, 1])[:, None]
    fibres = (_ROUND_TONGUE % 3 == 0) * np.array([0, 0.35, 0.25, 0, 0, 0])[:, None]
    colours = blend((218, 110, 112), (236, 150, 144), fibres)
    colours[-2:] = (168, 68, 80)
    return _on_tongue(flat_sheet(_shrunk_tongue(scale), colours, 6), _ROUND_TONGUE, scale)


def _dot(point: int) -> Mesh:
    radius = np.array([0, 1.2, 1.25, 1.7])[:, None, None]
    turn = np.linspace(0, 2 * np.pi, 13)
    grid = TONGUE[point] - (0, 1.4) + radius * stack(np.cos(turn), np.sin(turn))
    colours = np.array([(255, 214, 70)] * 2 + [(90, 50, 30)] * 2)[:, None]
    return _on_tongue(flat_sheet(grid, colours, 8), np.full(grid.shape[:2], point), 1)


def _shape(points: ArrayLike, colour: ArrayLike, level: float, ink: ArrayLike = _INK) -> Mesh:
    """A filled, outlined, smooth shape on the cut."""
    length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    outline = curve(points, int(np.clip(length / 1.6, 28, 90)), closed=True)
    edge = stroke(np.vstack([outline, outline[0]]), ink, level + 0.5, 0.45)
    return join([fill(outline, colour, level), edge])


def _flesh(*lines: np.ndarray, lower: bool) -> Mesh:
    """The soft tissue within `lines`, which follow each other round it."""
    outline = np.vstack(lines)
    outline = outline[np.linalg.norm(outline - np.roll(outline, 1, axis=0), axis=1) > 0.05]
    flesh = fill(outline, _FLESH, 0)
    x, y, _ = flesh.points.T
    lip = ramp(abs(y), 11, 5) * ramp(x, -3, 3)
    mesh = join([replace(flesh, colours=blend(_FLESH, _MUCOSA, lip)), stroke(outline, _INK, 1)])
    return head.with_face_motion(mesh, lower)


# fmt: off
def _skull() -> list[Mesh]:
    """All above and behind the airway."""
    face, _, nape = head.profile()
    lip = curve([face[-1], (6.5, 0.2), (3.4, 2.5), (2.2, 8), (0.8, 12), (-1.2, 9.5)], 20)
    nasopharynx = curve([PALATE[-1], (-50, 20.5), (-66, 20), PHARYNX[0]], 20)
    nose = [(20, 24), (17, 31), (7, 44), (-8, 54), (-30, 54), (-50, 45), (-66, 38), (-77, 31),
            (-81.6, 20), (-76, 14), (-58, 19.5), (-47, 23.4), (-30, 24.6), (-8, 24), (5, 24.5),
            (13, 22.6)]
    conchae = [[(-4, 32), (-14, 36), (-34, 35.5), (-51, 30), (-34, 29.5), (-14, 29.5)],
               [(-9, 43), (-18, 46.5), (-34, 45), (-46, 39), (-32, 39.5), (-18, 40)]]
    maxilla = [(-2.5, 12), (0, 20), (-8, 22), (-28, 23), (-44, 22), (-46.5, 19.8), (-36, 20),
               (-24, 18.8), (-15, 15), (-8, 11)]
    incisor = [(0.2, 0), (1.3, 4), (0.2, 10), (-4.5, 18.5), (-6, 12), (-5.4, 7.4), (-2.4, 3.6)]
    brain = [(-2, 84), (-10, 110), (-32, 129), (-72, 139), (-118, 130), (-150, 108), (-161, 76),
             (-151, 48), (-128, 32), (-106, 36), (-88, 54), (-56, 66), (-20, 70)]
    vertebra = np.array([(0, 0), (-0.6, 5), (0, 10), (-3, 12), (-13, 12), (-16, 10), (-15.4, 5),
                         (-16, 0), (-13, -2), (-3, -2)])
    spine = [np.add(vertebra, (np.interp(-y, -PHARYNX[:, 1], PHARYNX[:, 0]) - 6, y))
             for y in range(6, -100, -20)]
    return [
        _shape(nose, AIRWAY, 2, AIRWAY),
        *(_shape(concha, (108, 54, 66), 3, (108, 54, 66)) for concha in conchae),
        _shape(maxilla, _BONE, 4),
        _shape(incisor, _ENAMEL, 5),
        _shape(brain, (232, 208, 200), 2, (214, 176, 164)),
        *(_shape(bone, _BONE, 2, (206, 168, 146)) for bone in spine),
        _flesh(face, lip, PALATE[8:], nasopharynx, PHARYNX, nape[::-1], lower=False),
    ]


def _throat() -> list[Mesh]:
    """All below and in front of the airway."""
    _, chin, _ = head.profile()
    larynx = curve([(-70, -100), (-68, -84), (-69, -78), (-74, -74), (-68, -71), (-70, -66),
                    (-68, -58), (-72, -49), (-76.5, -37), (-74.5, -35.5), (-70, -44), (-65, -47),
                    (-58, -36), (-40, -24), (-23, -19), (-14.5, -17), (-8, -9)], 110)
    lip = curve([(-3, -9), (-1.8, -12), (-0.3, -9), (1.6, -3.4), (5.5, -0.3), chin[0]], 20)
    mandible = [(-5, -12), (-4, -20), (-1, -29), (-5, -36), (-12, -35), (-16, -28),
                (-13.5, -20), (-9.5, -13)]
    incisor = [(-3, 0.8), (-2, -3), (-3, -9), (-8, -19), (-8.6, -12), (-7.6, -7), (-4.8, -2.5)]
    hyoid = [(-50, -49), (-53, -47.5), (-57, -50), (-57, -55), (-53, -54)]
    return [
        head.with_face_motion(_shape(hyoid, _BONE, 2), True),
        _on_jaw(join([_shape(mandible, _BONE, 2), _shape(incisor, _ENAMEL, 3)])),
        _flesh(chin, larynx, lip, lower=True),
    ]


def _soft_palate() -> Mesh:
    back = curve([anatomy.SOFT_PALATE[-1], (-74, -6.2), (-76.4, -3.5), (-78.5, 4), (-81.6, 12),
                  (-76, 16.5), (-63, 21), (-47.5, 23.6)], 36)
    outline = np.vstack([anatomy.SOFT_PALATE[:-1], back])
    mesh = join([fill(outline, _MUCOSA, 3), stroke(outline, _INK, 3.5)])
    return _on_control(mesh, anatomy.VELUM, anatomy.velum_shift(mesh.points[:, :2]))
# fmt: on
