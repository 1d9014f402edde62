"""Predicted frames, and saving them as video or as numbers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.outputs import OutputFile, Protected
from mri_inv.core.recording import Label, Sound
from mri_inv.core.target import CoilTarget, Crop, ImageTarget, Target
from mri_inv.core.time import frame_times, seconds_to_frames
from mri_inv.corpus.protection import EXPORT, protecting
from mri_inv.models.training import State, select_prefix
from mri_inv.viz.export import write_csv, write_mat, write_npz

if TYPE_CHECKING:
    from mri_inv.evaluation.tract import Tract
    from mri_inv.viz.avatar.rig import Rig

SUFFIXES = (".mp4", ".gif", ".npz", ".csv", ".mat")
View = Literal["both", "cutaway", "face"]

_AVATAR_FPS = Fraction(30)


@dataclass(frozen=True)
class SpeakerProfile:
    """What a run knows of its speaker, for drawing and measuring predictions."""

    target: Target
    simulated: bool
    arrays: State

    @property
    def head(self) -> np.ndarray:
        """The `(H, W)` mean head of an MRI speaker."""
        return self.arrays["head"]

    def cropped(self) -> "SpeakerProfile":
        """With nothing of the real head around the region that is predicted."""
        if not isinstance(self.target, ImageTarget):
            return self
        crop = self.target.crop
        target = replace(self.target, crop=Crop(0, 0, crop.width, crop.height))
        return SpeakerProfile(target, self.simulated, {"head": crop.of(self.head)})

    @cached_property
    def tract(self) -> "Tract | None":
        from mri_inv.evaluation.tract import Tract

        arrays = select_prefix(self.arrays, "tract")
        return Tract.from_arrays(arrays) if arrays else None

    @cached_property
    def rig(self) -> "Rig":
        """The avatar of an EMA speaker."""
        from mri_inv.viz.avatar.rig import fit_rig

        assert isinstance(self.target, CoilTarget)
        return fit_rig(self.arrays["positions"], self.target.channels)


class Recorded(NamedTuple):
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
    recorded: Recorded | None = None
    labels: tuple[Label, ...] = ()
    """On the clock of `sound`."""
    origins: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Each frame's `recording` and `trial`, where `sound` is several stretches end to end."""
    protected: Protected = field(default_factory=protecting)

    @cached_property
    def frames(self) -> np.ndarray:
        """`(T, H, W)` grey levels of the crop, or `(T, channels)` mm."""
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
        """As `save`, to a draft that the owner of outputs has handed out."""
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
                    times=self._played,
                    steps=self._steps(),
                )
            case _:
                from mri_inv.viz.encode import write_video

                if isinstance(target, ImageTarget):
                    pictures, fps = self._mri_pictures(target, contours), target.fps
                else:
                    fps = min(_AVATAR_FPS * Fraction(max(slow, 1)), target.fps)
                    pictures = self._avatar_pictures(fps, view)
                write_video(path, pictures, fps, None if silent else self.sound, slow=slow)
        return path

    @property
    def _played(self) -> np.ndarray:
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
        return {"recording": number, "recording_time": self.times - self._played[0]}

    def _mri_pictures(self, target: ImageTarget, contours: bool) -> Iterator[np.ndarray]:
        from mri_inv.viz.video import mri_pictures

        first, played, recorded = 0, self._played, self.recorded
        for piece in self.pieces():
            rows = slice(first, first := first + len(piece))
            yield from mri_pictures(
                piece.reshape(-1, *target.shape),
                head=self.profile.head,
                crop=target.crop,
                times=played[rows],
                simulated=self.profile.simulated,
                actual=recorded.frames[rows].reshape(-1, *target.shape) if recorded else None,
                mask=recorded.mask[rows] if recorded else None,
                labels=self.labels,
                contours=self._tract().contours if contours else None,
            )

    def _avatar_pictures(self, fps: Fraction, view: View) -> Iterator[np.ndarray]:
        from mri_inv.viz.avatar.render import avatar_pictures

        shown = frame_times(max(seconds_to_frames(self.sound.seconds, fps), 1), fps)
        frames = np.column_stack([np.interp(shown, self._played, each) for each in self.frames.T])
        return avatar_pictures(
            self.profile.rig, frames, view=view, simulated=self.profile.simulated
        )

    def _columns(self) -> tuple[np.ndarray, list[str], str]:
        """Values, their names and their unit, with the actual ones after the predicted."""
        from mri_inv.evaluation.regions import REGIONS
        from mri_inv.evaluation.tract import traces

        target = self.profile.target
        coils = target.channels if isinstance(target, CoilTarget) else ()
        names, unit = list(coils or REGIONS), target.unit if coils else self._tract().unit

        def measure(frames: np.ndarray) -> np.ndarray:
            return frames if coils else traces(self._tract(), frames.reshape(-1, *target.shape))

        values = np.concatenate([measure(piece) for piece in self.pieces()])
        if not self.recorded:
            return values, names, unit
        actual = np.where(self.recorded.mask[:, None], measure(self.recorded.frames), np.nan)
        return np.hstack([values, actual]), names + [f"actual_{name}" for name in names], unit

    def _tract(self) -> "Tract":
        if self.profile.tract is None:
            raise RunError(
                "this run found no vocal tract in its crop, so it has no contours or traces; "
                "fit it again with --crop auto"
            )
        return self.profile.tract


def export_file(path: Path, protected: Protected, *, overwrite: bool) -> OutputFile:
    """The place for an export, if it may be written."""
    if path.suffix.lower() not in SUFFIXES:
        raise RunError(f"{path}: the name must end in one of {' '.join(SUFFIXES)}")
    file = OutputFile(path, EXPORT, protected, overwrite)
    file.check()
    return file
