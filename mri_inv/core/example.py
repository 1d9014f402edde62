"""What models learn from, and what they are scored on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mri_inv.core.recording import Label
from mri_inv.core.time import rows_between


@dataclass(frozen=True)
class Features:
    """`(N, F)` acoustic features, or `(N, layers, F)` from an encoder, and `(N,)` rising times."""

    values: np.ndarray
    times: np.ndarray

    def between(self, start: float, end: float) -> Features:
        """A view of the rows with `start <= time < end`."""
        rows = rows_between(self.times, start, end)
        return Features(self.values[rows], self.times[rows])

    def rows(self, times: np.ndarray) -> np.ndarray:
        """The fractional row number of each time."""
        return np.interp(times, self.times, np.arange(len(self.times)))


@dataclass(frozen=True)
class Example:
    """One unbroken stretch of a recording. All times are those of its sound."""

    recording: str
    features: Features
    targets: np.ndarray
    """`(T, D)`: uint8 grey levels, or float32 mm. Finite even where masked."""
    times: np.ndarray
    mask: np.ndarray
    """`(T,)`, true for the frames that count in losses and scores."""
    variants: Sequence[Features] = ()
    """Features of the same stretch as other microphones and rooms would give them."""
    speaker: str = ""


@dataclass(frozen=True)
class Trial:
    """A held-out sentence, or a block of a few seconds, with a model's prediction of it."""

    name: str
    recording: str
    predicted: np.ndarray
    actual: np.ndarray
    """Both are `(T, D)`, and `times` and `mask` are as in `Example`."""
    times: np.ndarray
    mask: np.ndarray
    labels: tuple[Label, ...] = ()
    """On the same clock as `times`; empty for a recording without labels."""
    own_times: np.ndarray | None = None
    """The frames' times in their video or coil file, where those are not the sound's."""
    sharp: np.ndarray | None = None
    phones: tuple[Label, ...] = ()
    """English phones to count closures by: those of `labels`, or else the listener's."""
    training_mean: np.ndarray | None = None
    """That of the run which predicted it, since each fold has its own."""

    def mean_frame(self, usual: np.ndarray) -> np.ndarray:
        """The `(D,)` frame that its prediction has to beat."""
        return (usual if self.training_mean is None else self.training_mean).ravel()

    @property
    def shown(self) -> np.ndarray:
        """The frames that pictures and traces are made of."""
        return self.predicted if self.sharp is None else self.sharp

    @property
    def tier(self) -> tuple[Label, ...]:
        """The phones to write beside its frames."""
        return self.labels or self.phones

    @property
    def movement_times(self) -> np.ndarray:
        return self.times if self.own_times is None else self.own_times


def stack_targets(examples: Sequence[Example]) -> np.ndarray:
    """The unmasked targets of all examples as one `(T, D)` float32 matrix."""
    return _stacked(examples, lambda each: each.targets, np.float32)


def stack_frames(examples: Sequence[Example]) -> np.ndarray:
    """As `stack_targets`, in their own type, which for pictures takes a quarter of the memory."""
    return _stacked(examples, lambda each: each.targets, None)


def stack_features(examples: Sequence[Example]) -> np.ndarray:
    """The rows to go with `stack_targets`, from a front end that gives one row per frame."""
    return _stacked(examples, lambda each: each.features.values, np.float32)


def mean_target(examples: Sequence[Example]) -> np.ndarray:
    """The `(D,)` mean of the unmasked targets."""
    total, count = np.zeros(1), 0
    for each in examples:
        total = total + each.targets[each.mask].sum(0, dtype=np.float64)
        count += each.mask.sum()
    return (total / count).astype(np.float32)


def _stacked(
    examples: Sequence[Example], values: Callable[[Example], np.ndarray], dtype: type | None
) -> np.ndarray:
    """It grows in place, so that the rows are never held twice."""
    stack = bytearray()
    for each in examples:
        rows = np.ascontiguousarray(values(each)[each.mask], dtype)
        stack += rows.data
    return np.frombuffer(stack, rows.dtype).reshape(-1, *rows.shape[1:])
