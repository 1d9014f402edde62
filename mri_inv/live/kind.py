"""One predicted frame as the bytes that the page paints, and what it needs to paint them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mri_inv.core.per_kind import PerKind
from mri_inv.live import kinds
from mri_inv.run.profile import SpeakerProfile


@dataclass(frozen=True)
class Pictures:
    setup: dict[str, Any]
    """The picture's `size` for MRI, or the avatar's `rig`."""
    encode: Callable[[np.ndarray], bytes]
    """A frame as uint8 rows of the whole head, or as the avatar's float32 pose."""
    rest: np.ndarray
    """The frame of the speaker's average posture."""


PICTURES = PerKind[Callable[[Any], Pictures]](kinds)
"""From each kind's `SpeakerProfile`."""


def pictures_of(profile: SpeakerProfile) -> Pictures:
    return PICTURES[profile.target.kind](profile)
