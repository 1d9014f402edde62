"""Predicted frames as what the page paints, and all that it needs to paint them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from mri_inv.core.per_kind import PerKind
from mri_inv.live import kinds
from mri_inv.run.profile import SpeakerProfile


@dataclass(frozen=True)
class Pictures:
    """Its functions take `(T, D)` frames, and are exported with the model."""

    name: str
    """Such as `MRI`."""
    whose: str
    """Tells the viewer that the body is that of `{speaker}`."""
    setup: dict[str, Any]
    """The mean `head` for MRI, or the avatar's `rig`."""
    encode: Callable[[Tensor], Tensor]
    """As uint8 grey levels, or as the avatar's float32 poses."""
    widths: Callable[[Tensor], Tensor]
    """`(T, 5)` at `REGIONS`; NaN where they are not known."""
    places: np.ndarray
    """`(5, 2)` of `REGIONS`: shares of the MRI's width and height, or the avatar's mm."""
    name_places: np.ndarray
    rest: np.ndarray
    """The frame of the speaker's average posture."""


PICTURES = PerKind[Callable[[Any], Pictures]](kinds)
"""From each kind's `SpeakerProfile`."""


def pictures_of(profile: SpeakerProfile) -> Pictures:
    return PICTURES[profile.target.kind](profile)
