"""What each view shows, from where and in what light; the same for both renderers."""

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

    solid: tuple[str, ...]
    glass: tuple[str, ...]
    mirror: bool
    """Whether the near half of the head is there too."""
    yaw: float
    """Degrees from straight ahead; at 90 the head looks left."""
    centre: tuple[float, float]
    span: float
    """The mm that fit into the height of the picture."""


VIEWS = {
    "face": View(("mouth", "head"), (), True, 22, (-52, 42), 256),
    "cutaway": View(("cut", "mouth", "head"), (), False, 90, (-40, -8), 160),
    "see-through": View(("cut", "mouth"), ("head",), True, 62, (-48, 22), 240),
}


def build_layers(coils: Iterable[int]) -> dict[str, Mesh]:
    """The meshes that views name, with a dot on each of the points `coils` of the tongue."""
    return {"head": head.head(), "mouth": tract.mouth(), "cut": tract.cut(coils)}
