"""One predicted frame as the bytes that the page paints, and what it needs to paint them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mri_inv.core.target import ImageTarget
from mri_inv.run.prediction import SpeakerProfile
from mri_inv.viz.video import Compositor


@dataclass(frozen=True)
class Pictures:
    setup: dict[str, Any]
    """The picture's `size` for MRI, or the avatar's `rig`."""
    encode: Callable[[np.ndarray], bytes]
    """A frame as uint8 rows of the whole head, or as the avatar's float32 pose."""
    rest: np.ndarray
    """The frame of the speaker's average posture."""


def pictures_of(profile: SpeakerProfile) -> Pictures:
    if not isinstance(profile.target, ImageTarget):
        rig, rest = profile.rig, np.full(profile.target.shape, np.nan)
        return Pictures({"rig": rig.export()}, lambda frame: rig.pose(frame).tobytes(), rest)
    compositor = Compositor(profile.head, profile.target.crop)
    rest = profile.target.crop.of(profile.head)
    width = compositor.picture(rest).shape[1]
    # The strip under the picture is left off: the page has its own, sharper caption.
    height = width * profile.head.shape[0] // profile.head.shape[1]
    return Pictures(
        {"size": [width, height]}, lambda frame: compositor.picture(frame)[:height].tobytes(), rest
    )
