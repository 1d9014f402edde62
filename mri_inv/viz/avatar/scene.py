"""What each view shows, from where and in what light; the same for videos and the page."""

from collections.abc import Iterable
from dataclasses import dataclass

from mri_inv.viz.avatar import head, tract
from mri_inv.viz.avatar.mesh import Mesh

BACKGROUND = (232, 237, 242)
AMBIENT = (0.54, 0.48, 0.47)
LIGHTS = (
    ((-0.45, 0.52, 0.73), (0.44, 0.47, 0.46)),
    ((0.70, -0.05, 0.71), (0.20, 0.24, 0.27)),
)
"""Direction (right, up, towards the viewer) and colour of each light."""


@dataclass(frozen=True)
class View:
    """An orthographic camera and the layers before it."""

    far: tuple[str, ...]
    """Layers shown in the far half of the head. Painting is quickest if the front ones lead."""
    near: tuple[str, ...]
    glass: tuple[str, ...]
    """Layers shown translucent in the near half."""
    yaw: float
    """Degrees from straight ahead; at 90 the head looks left."""
    centre: tuple[float, float]
    span: float
    """The mm that fit into the height of a video, and into the shorter side of a page's canvas."""
    focus: tuple[float, float] = (-22, 0)
    """What a page zooms in on."""


_WHOLE = ("head", "teeth", "tongue", "lining")
_HALVED = ("cut", *_WHOLE)
VIEWS = {
    "face": View(_WHOLE, _WHOLE, (), 22, (-52, 42), 256, (8, 0)),
    "cutaway": View(_HALVED, (), (), 90, (-40, -8), 160),
    "see-through": View(_HALVED, ("tongue",), ("head",), 66, (-42, -2), 178),
}


def build_layers(coils: Iterable[int]) -> dict[str, Mesh]:
    """The meshes that views name, with a dot on each of the points `coils` of the tongue."""
    return {
        "head": head.head(),
        "lining": head.lining(tract.AIRWAY),
        "teeth": tract.teeth(),
        "tongue": tract.tongue(),
        "cut": tract.cut(coils),
    }
