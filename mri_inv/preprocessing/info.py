"""What is known of one recording: what its files hold, and how it is to be repaired."""

from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from mri_inv.core.clock_map import ClockMap, Jump
from mri_inv.core.digest import digest
from mri_inv.core.target import Crop
from mri_inv.preprocessing.framing import Framing

Matrix = tuple[tuple[float, ...], ...]
Runs = tuple[tuple[int, int], ...]
"""Runs of frames, each from its first to one past its last."""


@dataclass(frozen=True)
class Caption:
    """Writing that is burnt into a box of the file's own frames, and is erased."""

    box: Crop
    shown: Runs


@dataclass(frozen=True)
class RecordingInfo:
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
    unsettled: Runs = ()
    """Flashes, and transients where the scan starts again."""
    frozen: Runs = ()
    """Frames that repeat the picture before them, or that the file lacks."""
    captions: tuple[Caption, ...] = ()
    hidden: Runs = ()
    """Frames in which a caption hides tissue inside the crop."""
    framing: Framing = field(default_factory=Framing)
    """Landmarks, the alignment and the crop all refer to the frames in this framing."""
    landmarks: Matrix | None = None
    placed_by: str | None = None
    alignment: Matrix | None = None
    """The rigid map from this recording's pixels to the reference's."""
    head_shift: float | None = None
    gain: float = 1.0
    black: float = 0.0
    """Grey levels are `gain * value + black`."""
    dead_sound: tuple[tuple[float, float], ...] = ()
    """The start and end, in the sound, of each stretch that holds none."""
    audio_offset: float | None = None
    """Seconds by which the sound was measured to come later than most of the movement."""
    offset_confidence: float | None = None
    correction: float = 0.0
    stretch: float = 1.0
    jumps: tuple[Jump, ...] = ()
    """These three are its `clock`."""
    by_hand: bool = False
    mismatched: bool = False
    """Its sound and movement do not belong together."""
    partner: str | None = None
    """The recording whose sound or movement fits it instead."""

    @property
    def seconds(self) -> float:
        return float(self.frames / self.fps)

    @property
    def clock(self) -> ClockMap:
        """From the time of a frame to that of its sound."""
        return ClockMap(self.correction, self.stretch, self.jumps)

    def with_clock(self, clock: ClockMap) -> RecordingInfo:
        return replace(self, correction=clock.shift, stretch=clock.stretch, jumps=clock.jumps)

    @property
    def true_fps(self) -> Fraction:
        """Frames in a second of the sound."""
        return self.fps if self.stretch == 1 else round(self.fps / Fraction(self.stretch), 2)

    @property
    def sync(self) -> str:
        """Where its clock comes from."""
        if self.by_hand or (self.offset_confidence is None and self.audio_offset is not None):
            return "set by hand"
        if self.offset_confidence is None:
            return "not checked"
        if self.audio_offset is None:
            return "mismatched" if self.mismatched else "undetermined"
        return "measured"

    @property
    def matrix(self) -> np.ndarray:
        return np.array(self.alignment) if self.alignment else np.eye(3)

    @property
    def picture_digest(self) -> str:
        """What landmarks are kept under: marks made on frames in another framing do not fit."""
        return self.digest if self.framing == Framing() else digest(self.digest, self.framing)

    def usable(self) -> np.ndarray:
        """Which frames count."""
        left_out = ((0, self.settling_frames), *self.unsettled, *self.frozen, *self.hidden)
        usable = ~in_runs(left_out, self.frames)
        usable[list(self.blank_frames)] = False
        return usable


def runs_of(flags: np.ndarray) -> Runs:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return tuple(zip(edges[::2], edges[1::2], strict=True))


def in_runs(runs: Runs, count: int) -> np.ndarray:
    """The flags that `runs_of` was given."""
    flags = np.zeros(count, bool)
    for start, stop in runs:
        flags[start:stop] = True
    return flags
