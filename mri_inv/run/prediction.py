"""Predicted frames, and saving them as video or as numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.outputs import OutputFile, Protected
from mri_inv.core.recording import Label, Sound
from mri_inv.corpus.protection import EXPORT, protecting
from mri_inv.run.profile import SpeakerProfile, View
from mri_inv.viz.export import write_csv, write_mat, write_npz

SUFFIXES = (".mp4", ".gif", ".npz", ".csv", ".mat")


class ActualFrames(NamedTuple):
    """The `(T, D)` actual frames, whether each counts, and its time in its video or coil file."""

    frames: np.ndarray
    mask: np.ndarray
    times: np.ndarray

    @property
    def known_times(self) -> np.ndarray:
        return np.where(self.mask, self.times, np.nan)


@dataclass(frozen=True)
class Prediction:
    profile: SpeakerProfile
    sound: Sound
    times: np.ndarray
    """Each frame's time in the sound file that it was predicted from."""
    pieces: Callable[[], Iterator[np.ndarray]]
    """Computes the frames as flat `(T, D)` pieces, so that an hour need not fit in memory."""
    recorded: ActualFrames | None = None
    labels: tuple[Label, ...] = ()
    """On the clock of `sound`."""
    origins: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each frame's `recording` and `trial`, where `sound` is several stretches end to end."""
    protected: Protected = field(default_factory=protecting)

    @cached_property
    def frames(self) -> np.ndarray:
        """`(T, H, W)` grey levels of the crop, or `(T, channels)` values."""
        return np.concatenate(list(self.pieces())).reshape(-1, *self.profile.target.shape)

    def save(
        self,
        path: str | PathLike[str],
        *,
        slow: float = 1.0,
        contours: bool = False,
        view: View = "both",
        overwrite: bool = False,
    ) -> Path:
        """Write `.mp4`, `.gif`, `.npz`, `.csv` or `.mat`, by suffix.

        An MRI video shows actual | predicted | error if frames were `recorded`, and an EMA
        video shows the avatar. For MRI, `.csv` and `.mat` hold the constriction traces.
        `overwrite` replaces only an earlier export that is unchanged.
        """
        file = export_file(Path(path), self.protected, overwrite=overwrite)
        with file.writing() as draft:
            self.write(draft, slow=slow, contours=contours, view=view)
        return file.path

    def write(
        self,
        path: Path,
        *,
        slow: float = 1.0,
        contours: bool = False,
        view: View = "both",
        silent: bool = False,
    ) -> Path:
        """As `save`, without checking that `path` may be written."""
        target = self.profile.target
        match path.suffix.lower():
            case ".npz":
                simulated = self.profile.simulated
                write_npz(
                    path, self.pieces(), self.times, target, simulated=simulated, **self._extras()
                )
            case ".csv":
                write_csv(path, *self._columns(), self.times, self._places())
            case ".mat":
                values, names, _ = self._columns()
                write_mat(
                    path,
                    values,
                    names,
                    target.fps,
                    self.sound,
                    times=self.played,
                    steps=self._steps(),
                )
            case _:
                from mri_inv.viz.encode import write_video

                pictures, fps = self.profile.video(self, slow=slow, contours=contours, view=view)
                write_video(path, pictures, fps, None if silent else self.sound, slow=slow)
        return path

    @property
    def played(self) -> np.ndarray:
        """Each frame's time in `sound`."""
        return self.profile.target.times(len(self.times))

    def _extras(self) -> dict[str, np.ndarray]:
        """What an `.npz` holds beside the frames."""
        extras = {**self.origins, "recording_times": self.times} if self.origins else {}
        if self.recorded:
            extras["actual"] = self.recorded.frames.reshape(-1, *self.profile.target.shape)
            extras |= {"mask": self.recorded.mask, "actual_times": self.recorded.known_times}
        return extras

    def _places(self) -> dict[str, np.ndarray]:
        """The last columns of a CSV, which say where each row comes from."""
        if not self.recorded:
            return {}
        return {"actual_time (s)": self.recorded.known_times.round(6), **self.origins}

    def _steps(self) -> dict[str, np.ndarray]:
        """The same for a `.mat`, which holds only numbers, at the start of each frame."""
        if not self.origins:
            return {}
        number = np.unique(self.origins["recording"], return_inverse=True)[1] + 1.0
        return {"recording": number, "recording_time": self.times - self.played[0]}

    def _columns(self) -> tuple[np.ndarray, Sequence[str], str]:
        """Values, their names and their unit, with the actual ones after the predicted."""
        names, unit = self.profile.trace_names()
        values = np.concatenate([self.profile.traces(piece) for piece in self.pieces()])
        if not self.recorded:
            return values, names, unit
        frames, mask, _ = self.recorded
        actual = np.where(mask[:, None], self.profile.traces(frames), np.nan)
        return np.hstack([values, actual]), [*names, *(f"actual_{name}" for name in names)], unit


def export_file(path: Path, protected: Protected, *, overwrite: bool) -> OutputFile:
    """The place for an export, if it may be written."""
    if path.suffix.lower() not in SUFFIXES:
        raise RunError(f"{path}: the name must end in one of {' '.join(SUFFIXES)}")
    file = OutputFile(path, EXPORT, protected, overwrite)
    file.check()
    return file
