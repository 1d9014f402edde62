"""The piecewise map from a recording's picture or coil clock to the clock of its sound."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Jump(NamedTuple):
    """From the movement's time `at` on, the sound comes later by `seconds` more."""

    at: float
    seconds: float


@dataclass(frozen=True)
class ClockMap:
    """The sound's time is `stretch` times the movement's, plus `shift` and the jumps so far."""

    shift: float = 0.0
    stretch: float = 1.0
    jumps: tuple[Jump, ...] = ()

    @property
    def is_constant(self) -> bool:
        """Whether one offset holds throughout."""
        return self.stretch == 1 and not self.jumps

    def to_sound(self, times: np.ndarray) -> np.ndarray:
        """The sound's times for these times of the movement."""
        sums = np.cumsum([0, *(jump.seconds for jump in self.jumps)])
        return self.stretch * times + self.shift + sums[self._pieces(times)]

    def usual_shift(self, seconds: float) -> float:
        """The median of how much later the sound comes, over this many seconds of movement."""
        times = np.linspace(0, seconds, 101)
        return round(float(np.median(self.to_sound(times) - times)), 4)

    def place(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Lay frames at evenly spaced `times` along the sound, as one rising and unbroken series.

        Gives each row's frame number, its time in the sound, and whether it counts. A frame is
        held, and does not count, where the sound goes on without pictures. Frames whose sound was
        lost are left out.
        """
        placed, frames = self.to_sound(times), np.arange(len(times))
        if not self.jumps or len(times) < 2:
            return frames, placed, np.ones(len(times), bool)
        step = self.stretch * (times[1] - times[0])
        before = np.r_[-np.inf, np.maximum.accumulate(placed)[:-1]]
        frames = frames[placed > before + step / 2]
        counts = np.r_[np.rint(np.diff(placed[frames]) / step).clip(1), 1].astype(int)
        starts = np.cumsum(counts) - counts
        rows = np.arange(counts.sum())
        # The last frame before a jump does not count, so that no step is measured across it.
        counted = starts[np.r_[np.diff(self._pieces(times[frames])) == 0, True]]
        return (
            frames.repeat(counts),
            np.interp(rows, starts, placed[frames]),
            np.isin(rows, counted),
        )

    def _pieces(self, times: np.ndarray) -> np.ndarray:
        return np.searchsorted([jump.at for jump in self.jumps], times, side="right")
