"""What is known of one recording: what its files hold, and how it is to be repaired."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Take:
    """Plain values, which a run saves. With the files, they determine the recording's targets."""

    name: str
    digest: str
    """Of the content of the video or coil track."""
    frames: int
    fps: Fraction
    audio_digest: str | None = None
    audio_seconds: float | None = None
    bandwidth: float | None = None
    settling_frames: int = 0
    """The start-up transient, which is left out."""
    blank_frames: tuple[int, ...] = ()
    """Frames that the scanner dropped, which are left out too."""
    landmarks: Matrix | None = None
    placed_by: str | None = None
    alignment: Matrix | None = None
    """The rigid map from this recording's pixels to the reference's."""
    head_shift: float | None = None
    gain: float = 1.0
    black: float = 0.0
    """Grey levels are `gain * value + black`."""
    audio_offset: float | None = None
    """Seconds by which the sound comes later than the picture; None if undetermined."""
    offset_confidence: float | None = None
    correction: float = 0.0
    """Seconds added to each frame's time to put it on the audio's clock."""

    @property
    def seconds(self) -> float:
        return float(self.frames / self.fps)

    def usable(self) -> np.ndarray:
        """Which frames count."""
        return usable_frames(self.frames, self.settling_frames, self.blank_frames)


def usable_frames(count: int, settling: int, blank: tuple[int, ...]) -> np.ndarray:
    numbers = np.arange(count)
    return (numbers >= settling) & ~np.isin(numbers, blank)
