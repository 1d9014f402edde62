"""A fitted model with all that it needs to predict, without the corpus and on any machine."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args, overload

import numpy as np
import safetensors.numpy

from mri_inv.core.errors import InputError, RunError, SettingsError
from mri_inv.core.files import atomic_write
from mri_inv.core.outputs import Protected
from mri_inv.core.progress import log
from mri_inv.core.recording import Label, Part, Sound, Source
from mri_inv.core.target import Target
from mri_inv.core.time import seconds_to_frames
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.labels import read_labels
from mri_inv.corpus.limits import check_bytes
from mri_inv.corpus.protection import Corpus, protecting
from mri_inv.corpus.samples import is_list, sound_from
from mri_inv.corpus.sources import children, reading
from mri_inv.corpus.splits import Stretch
from mri_inv.evaluation.baseline import caution
from mri_inv.features.alignment import hear_phones
from mri_inv.features.conditioning import condition
from mri_inv.features.matcher import FittedMatcher, Matcher
from mri_inv.features.matching import TrainingSound
from mri_inv.features.voice import FAR, Voice
from mri_inv.models.estimator import Model
from mri_inv.models.predictor import Predictor, Sharpener
from mri_inv.models.sharp import SpeakerSharpener
from mri_inv.models.training import State, select_prefix
from mri_inv.run.kind import fitting_of
from mri_inv.run.manifest import MANIFEST, Manifest
from mri_inv.run.prediction import Prediction
from mri_inv.run.predictions import Predictions, of_folder, of_list
from mri_inv.run.profile import SpeakerProfile
from mri_inv.run.words import Hear, known_phones, timed_phones

if TYPE_CHECKING:
    import pandas

WEIGHTS = "model.safetensors"
METRICS = "metrics.json"
RESULTS = "results.txt"

BUILTIN = {"builtin": "mri", "builtin-avatar": "ema"}
"""The names of the runs that need no folder, and their kinds."""

Audio = str | PathLike[str] | Sound | np.ndarray | tuple[Any, Any]
Labels = str | PathLike[str] | Sequence[Label]


@dataclass(frozen=True, repr=False)
class Run:
    """Get one from `fit` or `load_run`."""

    folder: Path
    manifest: Manifest
    model: Model
    arrays: State
    """The estimator's state as `model.*`, any listener as `front_end.*`, `speaker.*`, `sharp.*`."""
    device: str = "cpu"

    def __repr__(self) -> str:
        plan, remark = self.manifest.plan, self.profile.remark
        facts = [f"{self.model.name} for {self.target.kind}", remark or plan.speaker]
        return f"<Run {self.folder}: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        from mri_inv.viz.notebook import inline
        from mri_inv.viz.tables import saved_results_table

        scored = (self.files / METRICS).is_file() and self.manifest.takes and self.metrics["test"]
        return inline(
            repr(self), [saved_results_table(self.metrics, self.target)] if scored else []
        )

    def to_frame(self) -> pandas.DataFrame:
        """Its saved test scores, with their intervals and beside those of the mean."""
        from mri_inv.viz.table import as_frame
        from mri_inv.viz.tables import saved_results_table

        return as_frame(saved_results_table(self.metrics, self.target))

    @property
    def target(self) -> Target:
        return self.manifest.target

    @property
    def files(self) -> Source:
        """Its folder, which may lie in a zip."""
        return files_of(self.folder)

    @property
    def metrics(self) -> dict[str, Any]:
        """The scores that were saved when the run was fitted."""
        return json.loads((self.files / METRICS).read_bytes())

    @property
    def results(self) -> str:
        """The same as a table."""
        return (self.files / RESULTS).read_text(encoding="utf-8")

    @cached_property
    def profile(self) -> SpeakerProfile:
        return fitting_of(self.target.kind).profile(
            self.target, self.manifest.simulated, select_prefix(self.arrays, "speaker")
        )

    @cached_property
    def protected(self) -> Protected:
        """Keeps outputs out of the corpus that the run was fitted on."""
        corpus, speaker = self.manifest.corpus, self.manifest.plan.speaker
        return protecting(Corpus(corpus, speaker, self.folder)) if corpus else protecting()

    def warn_if_no_better_than_mean(self) -> None:
        if self.manifest.beats_mean is False:
            log.warning("%s: %s", self.folder, caution(self.model.name, self.target))

    def require_speaker(self) -> None:
        """Raise unless it was fitted on a speaker, whose recordings it can be compared with."""
        if not self.manifest.takes:
            raise RunError(
                f"{self.folder}: it was exported without its speaker's recordings, so it cannot be "
                "compared with any; use the run that `fit` made"
            )

    def for_streams(self) -> Run:
        """The run that a stream predicts with."""
        return self

    @overload
    def predict(
        self, audio: list[Audio], *, text: str | None = None, sample_rate: int | None = None
    ) -> Predictions: ...
    @overload
    def predict(
        self,
        audio: Audio,
        *,
        text: str | None = None,
        labels: Labels | None = None,
        sample_rate: int | None = None,
    ) -> Prediction: ...
    def predict(
        self,
        audio: Any,
        *,
        text: str | None = None,
        labels: Labels | None = None,
        sample_rate: int | None = None,
    ) -> Prediction | Predictions:
        """Predict from an audio or video file, a `Sound`, or an array with its `sample_rate`.

        With the English `text` that is spoken, or timed phones as `labels`, a run that has a
        listener also shows what those should look like.
        A list of sounds, or a folder, gives `Predictions`.
        """
        if text is not None and labels is not None:
            raise SettingsError("give the text or the labels, and not both")
        self.warn_if_no_better_than_mean()
        is_path = isinstance(audio, str | PathLike)
        one = partial(self.predict_one, text=text, labels=labels, sample_rate=sample_rate)
        if not (Path(audio).is_dir() if is_path else is_list(audio)):
            return one(audio)
        if labels is not None:
            raise SettingsError("labels belong to one sound; predict each by itself")
        return of_folder(Path(audio), one) if is_path else of_list(list(audio), one)

    def predict_one(
        self,
        audio: Audio,
        text: str | None = None,
        labels: Labels | None = None,
        sample_rate: int | None = None,
    ) -> Prediction:
        """As `predict`, without its caution about the run.

        :meta private:
        """
        file = Path(audio) if isinstance(audio, str | PathLike) else None
        name = str(file or "the sound")
        sound = read_audio(file) if file else sound_from(audio, sample_rate)
        if np.ndim(sound.samples) != 1 or not np.isfinite(np.sum(sound.samples)):
            raise InputError(f"{name}: give one channel of finite samples")
        times = self.target.times(seconds_to_frames(sound.seconds, self.target.fps))
        if not len(times):
            raise InputError(f"{name}: {sound.seconds:.3f} s is shorter than a frame; give more")
        heard = condition(sound, self.manifest.conditioning)
        strangeness = self.voice.strangeness(heard, self.manifest.voice_bands)
        if strangeness is None:
            log.warning("%s: no speech was heard", name)
        elif strangeness > FAR:
            log.warning(
                "%s: it sounds far from the training audio (another voice, microphone or "
                "noise), so trust the prediction less",
                name,
            )
        if isinstance(labels, str | PathLike):
            labels = read_labels(Path(labels), file)
        hear = cache(partial(hear_phones, sound))
        labels, known = self._guidance(sound, name, text, tuple(labels or ()), hear)
        pieces = partial(self.predictor.pieces, heard, times, known)
        return Prediction(
            self.profile,
            sound,
            times,
            pieces,
            labels=labels,
            protected=self.protected,
            guided=known is not None,
            strangeness=strangeness,
            hear=hear,
            file=file and file.absolute(),
            name=file.name if file else "sound",
            met=self._met,
        )

    @cached_property
    def _met(self) -> dict[str, list[Stretch]]:
        split, takes = self.manifest.split, self.manifest.takes
        own = ((e.audio_digest, split.of(*get_args(Part), recording=e.name)) for e in takes)
        return {digest: stretches for digest, stretches in own if digest and stretches}

    @cached_property
    def voice(self) -> Voice:
        """How its training audio sounds."""
        return Voice(**select_prefix(self.profile.arrays, "voice"))

    def _guidance(
        self, sound: Sound, name: str, text: str | None, labels: tuple[Label, ...], hear: Hear
    ) -> tuple[tuple[Label, ...], np.ndarray | None]:
        """The timed phones, and their probabilities if they are to guide the prediction."""
        if text is not None:
            labels = timed_phones(sound, name, text, hear)
            if not self.predictor.sharpener:
                log.warning("%s has no listener, so the text only labels its frames", self.folder)
        guides = labels and self.predictor.sharpener
        return labels, known_phones(labels, hear, name) if guides else None

    def save_weights(self, folder: Path) -> str:
        """Write them into `folder`, and return their digest."""
        contiguous = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        content = safetensors.numpy.save(contiguous)
        with atomic_write(folder / WEIGHTS) as path:
            path.write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    @property
    def state(self) -> State:
        """What the estimator learnt, laid out as when loaded, so that sums round alike."""
        learnt = select_prefix(self.arrays, "model")
        return {name: np.asarray(array, order="C") for name, array in learnt.items()}

    @cached_property
    def predictor(self) -> Predictor:
        piece, extras = self.manifest.piece_seconds, (self._matcher(), self._sharpener())
        return Predictor(self.model, self.state, self.target, piece, self.device, *extras)

    def _sharpener(self) -> Sharpener | None:
        settings = self.manifest.sharpening
        return SpeakerSharpener(settings, select_prefix(self.arrays, "sharp")) if settings else None

    def _matcher(self) -> FittedMatcher | None:
        matching, speaker = self.manifest.matching, self.profile.arrays
        training, bandwidth = select_prefix(speaker, "sound"), self.manifest.conditioning.bandwidth
        if not (
            matching
            and training
            and (matcher := Matcher.of(self.model.front_end, bandwidth, matching))
        ):
            return None
        return FittedMatcher(matcher, TrainingSound(**training), speaker["mean"])


def files_of(folder: Path) -> Source:
    """A zip may also hold a run's folder, as when people pack one themselves."""
    if not (folder.suffix.lower() == ".zip" and folder.is_file()):
        return folder
    with reading(folder, "a run"):
        root = zipfile.Path(folder)
        for inside in (root, *(each for each in children(root) if each.is_dir())):
            if (inside / MANIFEST).is_file():
                check_bytes(folder, sum(each.file_size for each in root.root.infolist()))
                if root.root.testzip():
                    raise zipfile.BadZipFile("a checksum is wrong")
                return inside
    raise RunError(f"{folder}: it holds no run; give a zip that `mri-inv export` wrote")
