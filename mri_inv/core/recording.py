"""A speaker's recordings: where their files lie, and what the files hold once read."""

import zipfile
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Literal

import numpy as np

from mri_inv.core.per_kind import Kind

Source = Path | zipfile.Path
"""A file, or a folder of DICOM images or numbered pictures, on disk or inside a zip archive."""

Part = Literal["train", "valid", "test"]


@dataclass(frozen=True)
class Recording:
    """The files of one recording. `movement` is its video, image stack or coil track."""

    name: str
    movement: Source
    audio: Source | None = None
    labels: Source | None = None
    text: str | None = None
    """Recordings that repeat one text share this, and stay on one side of a split."""
    part: Part | None = None
    """Its place in the corpus's official split, where there is one."""
    fps: Fraction | None = None
    """The rate to use whatever the file says."""
    sensors: str = ""
    """Which coil each of the file's sensors is, such as `7=UL,8=LL`, where its names do not say."""


@dataclass(frozen=True)
class Problem:
    """Something found wrong with a recording, and what was done about it."""

    recording: str
    message: str
    outcome: Literal["noted", "repaired", "skipped"] = "noted"
    routine: bool = field(default=False, compare=False)
    """Expected in sound recordings too, so it is told last."""

    def __str__(self) -> str:
        return f"{self.recording}: {self.message}"


@dataclass(frozen=True)
class Speaker:
    """One speaker's recordings of one kind, in order of name."""

    name: str
    kind: Kind
    layout: str
    """The corpus layout that they were found in, such as `usc-timit` or `folder`."""
    recordings: tuple[Recording, ...]
    pixel_mm: float | None = None
    simulated: bool = False
    problems: tuple[Problem, ...] = ()
    """Faults seen while listing the files, such as audio without a partner."""
    corpus: Path | None = None
    """The folder or zip that they were found in."""

    def __repr__(self) -> str:
        return f"<Speaker {self.name}: {len(self.recordings)} {self.kind} recordings>"


@dataclass(frozen=True)
class Sound:
    """Mono float32 samples, with full scale at 1."""

    samples: np.ndarray
    sample_rate: int
    problems: tuple[Problem, ...] = ()

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate


@dataclass(frozen=True)
class Movie:
    """`(T, H, W)` frames: uint8 from video, and the scanner's own values from a stack."""

    frames: np.ndarray
    fps: Fraction
    pixel_mm: float | None = None
    missing: tuple[int, ...] = ()
    """Frames that the file lacks. Each holds the picture before it, so the rest keep their time."""
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Tracks:
    """`(T, channels)` float32 values, NaN where lost. Coils are in mm, x forward and y up."""

    positions: np.ndarray
    channels: tuple[str, ...]
    fps: Fraction
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Label:
    """One phone on the audio's clock. A pause has an empty `phone`."""

    start: float
    end: float
    phone: str
    word: str = ""
    sentence: int | None = None
    """The sentence's number in the corpus's reading list, where it has one."""
    model_labelled: bool = False
    """Whether mri-inv's listener timed it."""
    word_number: int = field(default=0, compare=False)
    """Tells a word from the same one said just before it."""
