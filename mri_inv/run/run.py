"""A fitted model with all that it needs to predict, without the corpus and on any machine."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from mri_inv.core.errors import InputError, RunError
from mri_inv.core.example import Features
from mri_inv.core.files import atomic_write
from mri_inv.core.outputs import Protected
from mri_inv.core.progress import log
from mri_inv.core.recording import Sound
from mri_inv.core.target import Target
from mri_inv.core.time import seconds_to_frames
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.protection import Corpus, protecting
from mri_inv.evaluation.baseline import caution
from mri_inv.features.conditioning import condition
from mri_inv.features.hardware import choose_device, front_ends_on
from mri_inv.features.voice import Voice
from mri_inv.models.estimator import Model, Predict
from mri_inv.models.training import State, within
from mri_inv.run.catalogue import find_model
from mri_inv.run.folder import UNFINISHED
from mri_inv.run.manifest import MANIFEST, Manifest, read_record
from mri_inv.run.prediction import Portrait, Prediction
from mri_inv.run.settings import changed

WEIGHTS = "model.safetensors"
METRICS = "metrics.json"
RESULTS = "results.txt"

_PIECE_SECONDS = 20
_FAR = 1.5


@dataclass(frozen=True)
class Run:
    """Get one from `fit` or `load_run`."""

    folder: Path
    manifest: Manifest
    model: Model
    arrays: State
    """The estimator's state as `model.*`, and what is known of the speaker as `speaker.*`."""
    device: str = "cpu"

    @property
    def target(self) -> Target:
        return self.manifest.target

    @property
    def metrics(self) -> dict[str, Any]:
        """The scores that were saved when the run was fitted."""
        return json.loads((self.folder / METRICS).read_bytes())

    @property
    def results(self) -> str:
        """The same as a table."""
        return (self.folder / RESULTS).read_text(encoding="utf-8")

    @cached_property
    def portrait(self) -> Portrait:
        return Portrait(self.target, self.manifest.simulated, within(self.arrays, "speaker"))

    @cached_property
    def protected(self) -> Protected:
        """Keeps outputs out of the corpus that the run was fitted on."""
        corpus, speaker = self.manifest.corpus, self.manifest.plan.speaker
        return protecting(Corpus(corpus, speaker, self.folder)) if corpus else protecting()

    def warn_if_no_better_than_mean(self) -> None:
        if self.manifest.beats_mean is False:
            log.warning("%s: %s", self.folder, caution(self.model.name, self.target.kind))

    def predict(self, audio: str | PathLike[str] | Sound) -> Prediction:
        """Predict from an audio or video file, or a `Sound`, of any rate and level."""
        if not isinstance(audio, str | PathLike | Sound):
            raise InputError(
                f"cannot predict from {type(audio).__name__} values; give the path of an audio "
                "file, or mri_inv.Sound(samples, sample_rate)"
            )
        self.warn_if_no_better_than_mean()
        name = "the sound" if isinstance(audio, Sound) else str(audio)
        sound = audio if isinstance(audio, Sound) else read_audio(audio)
        if np.ndim(sound.samples) != 1 or not np.isfinite(np.sum(sound.samples)):
            raise InputError(f"{name}: give one channel of finite samples")
        times = self.target.times(seconds_to_frames(sound.seconds, self.target.fps))
        if not len(times):
            raise InputError(f"{name}: {sound.seconds:.3f} s is shorter than a frame; give more")
        heard = condition(sound, self.manifest.conditioning)
        strangeness = Voice(**within(self.portrait.arrays, "voice")).strangeness(heard)
        if strangeness is None:
            log.warning("%s: no speech was heard", name)
        elif strangeness > _FAR:
            log.warning(
                "%s: it sounds far from the training audio (another voice, microphone or "
                "noise), so trust the prediction less",
                name,
            )
        pieces = partial(self.hear, heard, times)
        return Prediction(self.portrait, sound, times, pieces, protected=self.protected)

    def hear(self, sound: Sound, times: np.ndarray) -> Iterator[np.ndarray]:
        """The `(T, D)` frames at `times` of a conditioned sound.

        They come a piece at a time, each from the sound near it, so that memory stays bounded.
        """
        front_end, reach = self.model.front_end, self.model.estimator.reach
        size = seconds_to_frames(_PIECE_SECONDS, self.target.fps) if reach else len(times)
        # Cuts on whole seconds keep every front end's grid where it is for the whole sound.
        context = max(reach or [sound.seconds]) + 0.01
        margin = math.ceil(context + max(front_end.reach or [1]) + 0.1)
        for piece in np.split(times, range(size, len(times), size)):
            start, stop = max(int(piece[0]) - margin, 0), math.ceil(piece[-1]) + margin
            near = sound.samples[start * sound.sample_rate : stop * sound.sample_rate]
            rows = times[slice(*np.searchsorted(times, [piece[0] - context, piece[-1] + context]))]
            with front_ends_on(self.device):
                features = front_end.features(Sound(near, sound.sample_rate), rows - start)
            yield self.frames(features, piece - start)

    def frames(self, features: Features, times: np.ndarray) -> np.ndarray:
        """The `(T, D)` frames at `times`, from features that cover them and their context."""
        if self.model.front_end.frame_rate:
            frames = self._predict(features, times)
        else:
            first = np.abs(features.times - times[0]).argmin()
            frames = self._predict(features, features.times)[first:][: len(times)]
        return frames.clip(0, 255) if self.target.kind == "mri" else frames

    def save_weights(self, folder: Path) -> str:
        """Write them into `folder`, and return their digest."""
        contiguous = {name: np.array(array, order="C") for name, array in self.arrays.items()}
        content = safetensors.numpy.save(contiguous)
        with atomic_write(folder / WEIGHTS) as path:
            path.write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    @cached_property
    def _predict(self) -> Predict:
        return self.model.estimator.predictor(within(self.arrays, "model"), self.device)


def load_run(
    folder: str | PathLike[str], *, model: Model | None = None, device: str = "auto"
) -> Run:
    """Open a finished run. Nothing in it is executed or imported.

    A run of your own `Model` needs that `model` again; its settings come from the run.
    """
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        inner = sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
        advice = f"did you mean {inner[-1]}?" if inner else "give the folder that `fit` printed"
        if (folder / UNFINISHED).is_dir():
            advice = "repeat the `fit` command to finish it"
        raise RunError(f"{folder}: no finished run is there; {advice}")
    manifest = read_record(folder / MANIFEST, Manifest)
    model = model or find_model(manifest.plan.model, manifest.target.kind)
    arrays = _read_weights(folder / WEIGHTS, manifest.weights_digest)
    return Run(
        folder, manifest, changed(model, manifest.plan.settings), arrays, choose_device(device)
    )


def _read_weights(path: Path, digest: str | None) -> State:
    cure = "copy the run again, or fit it anew"
    try:
        content = path.read_bytes()
        arrays = safetensors.numpy.load(content)
    except (OSError, safetensors.SafetensorError) as error:
        raise RunError(f"{path}: missing or damaged; {cure}") from error
    if digest not in (None, hashlib.sha256(content).hexdigest()):
        raise RunError(f"{path}: these weights are damaged, or belong to another run; {cure}")
    return arrays
