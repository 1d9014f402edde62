"""What a front end has to provide, and what it may."""

from typing import TYPE_CHECKING, Protocol, Self, runtime_checkable

import numpy as np

from mri_inv.core.example import Features
from mri_inv.core.recording import Sound

if TYPE_CHECKING:
    from torch import nn

    from mri_inv.features.listener import Listener
    from mri_inv.features.revoicing import VoiceChange


class FrontEnd(Protocol):
    """A frozen dataclass of settings that turns sound into features.

    The sound that it is given already has the run's sample rate, bandwidth and level.
    """

    @property
    def sample_rate(self) -> int:
        """The rate that it works at."""

    @property
    def frame_rate(self) -> int | None:
        """Rows per second, or None for one row at each target frame."""

    @property
    def reach(self) -> tuple[float, float] | None:
        """Seconds of sound before and after its time that a row reads; None if it cannot stream."""

    @property
    def variants(self) -> int:
        """How many acoustically altered copies of the training audio to make features of."""

    def features(self, sound: Sound, times: np.ndarray) -> Features:
        """Features for predicting the frames at `times`, with silence beyond the sound's ends.

        With a `frame_rate`, rows cover the whole sound on a fixed grid of that rate.
        """


@runtime_checkable
class Pinnable(FrontEnd, Protocol):
    """A front end with weights of its own, which could change under their name."""

    def pinned(self) -> Self:
        """These settings with the exact version of the weights, for a run to keep."""


@runtime_checkable
class Holding(Pinnable, Protocol):
    """A front end with weights that are small enough for each run to hold its own copy."""

    def weights(self) -> dict[str, np.ndarray]: ...

    def holding(self, weights: dict[str, np.ndarray]) -> Self:
        """These settings with those `weights`, which a run has saved."""


@runtime_checkable
class Listening(Protocol):
    """A front end whose last layers may be a listener's. If so, its runs give sharp frames."""

    @property
    def listener(self) -> Listener | None: ...


@runtime_checkable
class Revoicing(Protocol):
    """A front end on a fixed grid whose `variants` are also in other voices."""

    def revoiced(self, sound: Sound, voice: VoiceChange) -> Features: ...


@runtime_checkable
class Costly(Protocol):
    """A front end that is too slow to hear many `variants` of a large corpus."""

    @property
    def most_altered_seconds(self) -> float: ...


@runtime_checkable
class TorchFrontEnd(Protocol):
    """A front end on a fixed grid whose features are those of one torch module."""

    @property
    def frame_rate(self) -> int: ...

    def module(self, device: str) -> nn.Module:
        """From `(samples,)` to the rows of `features`."""
