"""Predicted frames, and all that is measured on them."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np

from mri_inv.core.errors import SettingsError
from mri_inv.core.example import Trial
from mri_inv.core.outputs import Protected
from mri_inv.core.recording import Label, Sound
from mri_inv.corpus.protection import protecting
from mri_inv.corpus.sound_files import labels_beside
from mri_inv.corpus.sources import content_digest
from mri_inv.corpus.splits import Stretch, in_stretches
from mri_inv.evaluation.regions import REGIONS
from mri_inv.features.alignment import decode, hear_phones
from mri_inv.models.predictor import PIECE_SECONDS, Piece
from mri_inv.run import tidy
from mri_inv.run.prediction_files import export_file, write_prediction
from mri_inv.run.profile import Look, SpeakerProfile, View
from mri_inv.run.words import Hear

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


class ActualFrames(NamedTuple):
    """The `(T, D)` actual frames, whether each counts, and its time in its video or coil file."""

    frames: np.ndarray
    mask: np.ndarray
    times: np.ndarray

    @property
    def known_times(self) -> np.ndarray:
        return np.where(self.mask, self.times, np.nan)


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    """Get one from `Run.predict`. In a notebook it plays as a video."""

    profile: SpeakerProfile
    sound: Sound
    times: np.ndarray
    """Each frame's time in the sound file that it was predicted from."""
    pieces: Callable[[], Iterator[Piece]]
    """Computes the frames in flat pieces, so that an hour need not fit in memory."""
    recorded: ActualFrames | None = None
    labels: tuple[Label, ...] = ()
    """On the clock of `sound`."""
    trials: Sequence[Trial] = ()
    """Where `sound` is several of them end to end."""
    protected: Protected = field(default_factory=protecting)
    guided: bool = False
    """Whether `sharp` shows the phones of `labels`, whatever the sound."""
    strangeness: float | None = None
    """Above 1 if most of its speech is unusual for the run; None if that is not known."""
    hear: Hear | None = None
    """Gives `heard`, if the listener may already have been asked."""
    file: Path | None = None
    name: str = "sound"
    """What tables call the file."""
    met: Mapping[str, Sequence[Stretch]] = field(default_factory=dict)
    """How the run split each of its own sounds, by the digest of its file."""

    def __repr__(self) -> str:
        target, remark = self.profile.target, self.profile.remark
        size = f"{len(self.times)} frames of {' x '.join(map(str, target.shape))}"
        facts = [f"{self.sound.seconds:.2f} s", size, "guided" * self.guided, remark]
        return f"<Prediction of {self.name}: {', '.join(filter(None, facts))}>"

    def _repr_html_(self) -> str:
        from mri_inv.viz.notebook import inline

        if not self.profile.video_seconds:
            return inline(repr(self))
        with tempfile.TemporaryDirectory() as folder:
            video = self._beginning().write(Path(folder, "inline.mp4")).read_bytes()
        cut = [f"These are its first {PIECE_SECONDS:g} s."] * (self.sound.seconds > PIECE_SECONDS)
        return inline(repr(self), lines=cut, video=video)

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

    @property
    def traces(self) -> pandas.DataFrame:
        """By time, a column for each region's width or each coil channel, as shown."""
        import pandas

        (names, unit), index = self.profile.trace_names(), pandas.Index(self.times, name="time (s)")
        return pandas.DataFrame(self.measured["predicted"], index, pandas.Index(names, name=unit))

    @property
    def contours(self) -> pandas.DataFrame:
        """A row for each point on the edges between air and tissue, in pixels of the whole scan."""
        import pandas

        frames = (frame for piece in self.each() for frame in piece.shown)
        points = [
            np.column_stack([np.tile([index, self.times[index], number], (len(line), 1)), line])
            for index, frame in enumerate(frames)
            for number, line in enumerate(self.profile.contours(frame))
        ]
        names = ["frame", "time (s)", "line", "x", "y"]
        table = pandas.DataFrame(np.concatenate([np.empty((0, 5)), *points]), columns=names)
        return table.astype({"frame": int, "line": int})

    def to_frame(self) -> pandas.DataFrame:
        """The long table of `--table`: a row for each frame and region."""
        return tidy.joined(map(tidy.frame_table, self._by_file(by_ear=False)))

    def tokens(self) -> pandas.DataFrame:
        """The table of `--tokens`: a row for each phone token and region."""
        return tidy.joined(map(tidy.token_table, self._by_file(by_ear=True)))

    def figure(self) -> Figure:
        """The traces under the phones."""
        from mri_inv.viz.figures import laid_out
        from mri_inv.viz.line_figures import traces_figure

        names, unit = self.profile.trace_names()
        labels = [f"{name.replace('_', ' ')}\n({unit})" for name in names]
        drawn = traces_figure(
            self.played,
            self._series,
            labels,
            self.labels or self._beside or self.phones,
            columns=1 + (len(names) > 6),
            simulated=self.profile.simulated and not self.profile.builtin,
        )
        drawn.axes[0].figure.supxlabel(self.profile.remark * self.profile.builtin, fontsize=7)
        return laid_out(drawn)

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
        """Write `.mp4`, `.gif`, `.npz`, `.csv`, `.mat`, `.TextGrid` or `.Collection`, by suffix.

        An MRI video shows actual | predicted | error if frames were `recorded`, and an EMA
        video shows the avatar. For MRI, `.csv`, `.mat` and `.Collection` hold the traces.
        `overwrite` replaces only an earlier export that is unchanged.
        """
        file = export_file(Path(path), self.protected, overwrite=overwrite)
        with file.writing() as draft:
            self.write(draft, slow=slow, contours=contours, view=view, look=look)
        return file.path

    def write(self, path: Path, **options: Any) -> Path:
        """As `save`, without checking that `path` may be written.

        :meta private:
        """
        write_prediction(self, path, **options)
        return path

    def looking(self, look: Look) -> Prediction:
        """With `mean`, one that shows the least-error frames."""
        if look not in get_args(Look):
            raise SettingsError(f"look is {look!r}; give {' or '.join(get_args(Look))}")
        if look == "sharp":
            return self
        return replace(self, pieces=lambda: (Piece(e.frames) for e in self.each()), guided=False)

    def each(self) -> Iterator[Piece]:
        """The pieces. Those of a long sound are computed anew, unless they are in memory."""
        kept = "_whole" in vars(self) or self.sound.seconds <= PIECE_SECONDS
        return iter([self._whole]) if kept else self.pieces()

    @cached_property
    def measured(self) -> dict[str, np.ndarray]:
        """The `predicted` traces as arrays, and any `unguided` and `actual` ones."""
        traces, names = self.profile.traces, ["predicted", "unguided"][: 1 + self.guided]
        parts = [[*map(traces, (e.shown, e.unguided)[: len(names)])] for e in self.each()]
        series = dict(zip(names, np.concatenate(parts, 1), strict=True))
        if self.recorded:
            frames, mask, _ = self.recorded
            series["actual"] = np.where(mask[:, None], traces(frames), np.nan)
        return series

    @property
    def widths(self) -> np.ndarray:
        """The `(T, 5)` widths of the airway in the frames that are shown.

        :meta private:
        """
        if not self.profile.traced:
            return np.full((len(self.times), len(REGIONS)), np.nan)
        return self.profile.widths_from(self.measured["predicted"])

    @property
    def called(self) -> str:
        """What its frames are marked as."""
        return "guided" if self.guided else "predicted"

    @property
    def played(self) -> np.ndarray:
        """Each frame's time in `sound`."""
        return self.profile.target.times(len(self.times))

    @property
    def origins(self) -> dict[str, np.ndarray]:
        """Each frame's `recording` and `trial`, if it has `trials`."""
        counts = [len(each.times) for each in self.trials]
        names = {
            "recording": [e.recording for e in self.trials],
            "trial": [e.name for e in self.trials],
        }
        return {key: np.repeat(each, counts) for key, each in names.items() if each}

    @cached_property
    def _whole(self) -> Piece:
        return Piece.joined(self.pieces())

    @property
    def _series(self) -> dict[str, np.ndarray]:
        """`measured`, by the names that tables and figures give them."""
        return {self.called if k == "predicted" else k: v for k, v in self.measured.items()}

    @cached_property
    def _beside(self) -> tuple[Label, ...]:
        return labels_beside(self.file) if self.file else ()

    def _shaped(self, frames: np.ndarray) -> np.ndarray:
        return frames.reshape(-1, *self.profile.target.shape)

    def _beginning(self) -> Prediction:
        """What the first piece's seconds hold."""
        count = int(np.searchsorted(self.played, PIECE_SECONDS))
        if count == len(self.times):
            return self
        rate, pieces, length = self.sound.sample_rate, [], 0
        for piece in self.each():
            pieces.append(piece)
            if (length := length + len(piece.frames)) >= count:
                break
        first = Piece.joined(pieces).part(slice(count))
        sound = Sound(self.sound.samples[: round(PIECE_SECONDS * rate)], rate)
        return replace(self, sound=sound, times=self.times[:count], pieces=lambda: iter([first]))

    def _by_file(self, *, by_ear: bool) -> Iterator[tidy.Traces]:
        """Without labels, phones are found `by_ear`, or there are none."""
        names, unit = self.profile.trace_names()
        series, step = self._series, 1 / float(self.profile.target.fps)
        whole = tidy.Traces(self.name, self.times, step, series, names, unit, (), None)
        if not self.trials:
            labels = self.labels or self._beside or (self.phones if by_ear else ())
            yield whole._replace(labels=labels, parts=self._parts())
        first = 0
        for name, same in groupby(self.trials, lambda each: each.recording):
            trials = list(same)
            rows = slice(first, first := first + sum(len(each.times) for each in trials))
            labels = tuple({e: None for t in trials for e in (t.tier if by_ear else t.labels)})
            yield whole._replace(
                file=name,
                times=self.times[rows],
                series={key: each[rows] for key, each in series.items()},
                labels=labels,
                parts=np.full(rows.stop - rows.start, "test"),
            )

    def _parts(self) -> np.ndarray | None:
        if not (self.file and self.met and (stretches := self.met.get(content_digest(self.file)))):
            return None
        parts = np.full(len(self.times), "", object)
        for each in stretches:
            parts[in_stretches(self.times, [each])] = each.part
        return parts
