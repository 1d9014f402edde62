"""Predicted frames, and saving them as video or as numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.outputs import OutputFile, Protected
from mri_inv.core.recording import Label, Sound
from mri_inv.corpus.protection import EXPORT, protecting
from mri_inv.corpus.textgrid import write_textgrid
from mri_inv.features.alignment import decode, hear_phones
from mri_inv.models.predictor import Piece
from mri_inv.run.profile import Look, SpeakerProfile, View
from mri_inv.run.words import Hear
from mri_inv.viz.export import write_csv, write_mat, write_npz

SUFFIXES = (".mp4", ".gif", ".npz", ".csv", ".mat", ".TextGrid")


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
    pieces: Callable[[], Iterator[Piece]]
    """Computes the frames in flat pieces, so that an hour need not fit in memory."""
    recorded: ActualFrames | None = None
    labels: tuple[Label, ...] = ()
    """On the clock of `sound`."""
    origins: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each frame's `recording` and `trial`, where `sound` is several stretches end to end."""
    protected: Protected = field(default_factory=protecting)
    guided: bool = False
    """Whether `sharp` shows the phones of `labels`, whatever the sound."""
    strangeness: float | None = None
    """Above 1 if most of its speech is unusual for the run; None if that is not known."""
    hear: Hear | None = None
    """Gives `heard`, if the listener may already have been asked."""

    @property
    def frames(self) -> np.ndarray:
        """The least-error `(T, H, W)` grey levels of the crop, or `(T, channels)` values."""
        return self._shaped(self._whole.frames)

    @property
    def sharp(self) -> np.ndarray:
        """The frames that are shown. For a run without a listener, they are `frames`."""
        return self._shaped(self._whole.shown)

    @property
    def unguided(self) -> np.ndarray:
        """What `sharp` would be from the sound alone."""
        return self._shaped(self._whole.unguided)

    @cached_property
    def heard(self) -> np.ndarray:
        """The `(N, 40)` probabilities of phones that the shipped listener gives."""
        return self.hear() if self.hear else hear_phones(self.sound)

    @cached_property
    def phones(self) -> tuple[Label, ...]:
        """The `labels`, or else the phones that the listener hears."""
        return self.labels or decode(self.heard, self.sound.seconds)

    def looking(self, look: Look) -> Prediction:
        """With `mean`, one that shows the least-error frames."""
        if look not in get_args(Look):
            raise SettingsError(f"look is {look!r}; give {' or '.join(get_args(Look))}")
        if look == "sharp":
            return self
        return replace(self, pieces=lambda: (Piece(e.frames) for e in self.each()), guided=False)

    def each(self) -> Iterator[Piece]:
        """The pieces, which are computed anew only if they are not in memory."""
        return iter([self._whole]) if "_whole" in vars(self) else self.pieces()

    @cached_property
    def _whole(self) -> Piece:
        return Piece.joined(self.pieces())

    def _shaped(self, frames: np.ndarray) -> np.ndarray:
        return frames.reshape(-1, *self.profile.target.shape)

    def save(
        self,
        path: str | PathLike[str],
        *,
        slow: float = 1.0,
        contours: bool = False,
        view: View = "both",
        look: Look = "sharp",
        overwrite: bool = False,
    ) -> Path:
        """Write `.mp4`, `.gif`, `.npz`, `.csv`, `.mat` or `.TextGrid`, by suffix.

        An MRI video shows actual | predicted | error if frames were `recorded`, and an EMA
        video shows the avatar. For MRI, `.csv` and `.mat` hold the constriction traces.
        `overwrite` replaces only an earlier export that is unchanged.
        """
        file = export_file(Path(path), self.protected, overwrite=overwrite)
        with file.writing() as draft:
            self.write(draft, slow=slow, contours=contours, view=view, look=look)
        return file.path

    def write(
        self,
        path: Path,
        *,
        slow: float = 1.0,
        contours: bool = False,
        view: View = "both",
        look: Look = "sharp",
        silent: bool = False,
    ) -> Path:
        """As `save`, without checking that `path` may be written."""
        target, shown = self.profile.target, self.looking(look)
        match path.suffix.lower():
            case ".npz":
                series, simulated = map(_series, self.each()), self.profile.simulated
                write_npz(path, series, self.times, target, simulated=simulated, **self._extras())
            case ".textgrid":
                write_textgrid(path, self.phones, self.sound.seconds)
            case ".csv":
                write_csv(path, *shown._columns(), self.times, shown._places())
            case ".mat":
                values, names, _ = shown._columns()
                write_mat(
                    path,
                    values,
                    names,
                    target.fps,
                    self.sound,
                    times=self.played,
                    steps=shown._steps(),
                )
            case _:
                from mri_inv.viz.encode import write_video

                pictures, fps = self.profile.video(shown, slow=slow, contours=contours, view=view)
                write_video(path, pictures, fps, None if silent else self.sound, slow=slow)
        return path

    @property
    def played(self) -> np.ndarray:
        """Each frame's time in `sound`."""
        return self.profile.target.times(len(self.times))

    def _extras(self) -> dict[str, np.ndarray]:
        """What an `.npz` holds beside the frames."""
        extras = {**self.origins, "recording_times": self.times} if self.origins else {}
        extras["guided"] = np.array(self.guided)
        if self.recorded:
            extras["actual"] = self._shaped(self.recorded.frames)
            extras |= {"mask": self.recorded.mask, "actual_times": self.recorded.known_times}
        return extras

    def _places(self) -> dict[str, np.ndarray]:
        """The last columns of a CSV, which say where each row comes from."""
        if not self.recorded:
            return {"guided": np.full(len(self.times), "yes")} if self.guided else {}
        return {"actual_time (s)": self.recorded.known_times.round(6), **self.origins}

    def _steps(self) -> dict[str, np.ndarray]:
        """The same for a `.mat`, which holds only numbers, at the start of each frame."""
        if not self.origins:
            return {"guided": np.ones(len(self.times))} if self.guided else {}
        number = np.unique(self.origins["recording"], return_inverse=True)[1] + 1.0
        return {"recording": number, "recording_time": self.times - self.played[0]}

    def _columns(self) -> tuple[np.ndarray, Sequence[str], str]:
        """Values, their names and their unit, with any unguided or actual ones after the rest."""
        (names, unit), traces = self.profile.trace_names(), self.profile.traces
        parts = [
            np.hstack([traces(each) for each in (piece.shown, piece.unguided)[: 1 + self.guided]])
            for piece in self.each()
        ]
        values, prefixes = np.concatenate(parts), ["", "unguided_"][: 1 + self.guided]
        if self.recorded:
            frames, mask, _ = self.recorded
            values = np.hstack([values, np.where(mask[:, None], traces(frames), np.nan)])
            prefixes.append("actual_")
        return values, [prefix + name for prefix in prefixes for name in names], unit


def _series(piece: Piece) -> dict[str, np.ndarray]:
    """Under their names in an `.npz`."""
    sharp = {} if piece.sharp is None else {"sharp": piece.shown}
    unguided = {} if piece.guided is None else {"unguided": piece.unguided}
    return {"frames": piece.frames} | sharp | unguided


def export_file(
    path: Path, protected: Protected, *, overwrite: bool, suffixes: Sequence[str] = SUFFIXES
) -> OutputFile:
    """The place for an export, if it may be written."""
    if path.suffix.lower() not in map(str.lower, suffixes):
        raise RunError(f"{path}: the name must end in one of {' '.join(suffixes)}")
    file = OutputFile(path, EXPORT, protected, overwrite)
    file.check()
    return file
