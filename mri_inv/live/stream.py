"""Audio chunks in, frames out: the offline prediction, made on a rolling buffer."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mri_inv.core.errors import InputError, RunError
from mri_inv.core.recording import Sound
from mri_inv.core.time import seconds_to_frames
from mri_inv.corpus.limits import SAMPLE_RATES
from mri_inv.features.conditioning import (
    BLOCK_SECONDS,
    FILTER_REACH,
    SPEECH_RMS,
    band_limit,
    block_powers,
    speech_level,
)
from mri_inv.run.run import Run
from mri_inv.run.settings import changed

_LONGEST_LOOK_AHEAD = 0.2
_LEVEL_SECONDS = 120
_ROUNDING = 2e-4
"""Seconds to spare, for windows that are placed on whole samples."""


class Frames(NamedTuple):
    """`(T,)` seconds since the stream began, and `(T, H, W)` grey levels or `(T, channels)` mm."""

    times: np.ndarray
    frames: np.ndarray


def without_smoothing(run: Run) -> Run:
    """`run` as it streams: trajectory smoothing needs the whole utterance."""
    return replace(run, model=changed(run.model, {"estimator.smooth": False}))


class Stream:
    """Predicts each frame as soon as the sound that it depends on has been pushed.

    With `level` set to the RMS of the speech, the frames equal the offline ones whatever the
    chunk sizes. Without, the level is estimated from the last two minutes.
    """

    def __init__(self, run: Run, sample_rate: int, *, level: float | None = None) -> None:
        self.run = without_smoothing(run)
        front_end, estimator = self.run.model.front_end, self.run.model.estimator
        reaches = [(FILTER_REACH + _ROUNDING,) * 2, front_end.reach, estimator.reach]
        past, ahead = np.sum([reach or (math.inf, math.inf) for reach in reaches], axis=0)
        if ahead > _LONGEST_LOOK_AHEAD:
            raise RunError(
                f"{run.folder}: {run.model.name} needs sound from the future and cannot stream; "
                "fit with --model causal"
            )
        if not SAMPLE_RATES[0] <= sample_rate <= SAMPLE_RATES[1]:
            raise InputError(f"a stream cannot have {sample_rate} samples a second")
        self.sample_rate, self.level = sample_rate, level
        self.look_ahead = float(ahead)
        """Seconds of sound after its own time that a frame waits for."""
        self._past = float(past) + 2 / (front_end.frame_rate or math.inf)
        # The buffer starts where input samples, the model's samples and feature rows coincide.
        shared_rate = math.gcd(sample_rate, front_end.sample_rate, front_end.frame_rate or 0)
        self._step = sample_rate // shared_rate
        self._buffer = np.zeros(0, np.float32)
        self._dropped = self._emitted = 0
        self._unmeasured = self._buffer
        self._powers: deque[float] = deque(maxlen=round(_LEVEL_SECONDS / BLOCK_SECONDS))
        self._estimate = speech_level(np.zeros(0))

    @property
    def seconds(self) -> float:
        """How much sound has been pushed."""
        return (self._dropped + len(self._buffer)) / self.sample_rate

    def push(self, samples: np.ndarray) -> Frames:
        """Add mono samples, with full scale at 1, and get the frames that they complete."""
        samples = np.asarray(samples, np.float32)
        if samples.ndim != 1 or not np.isfinite(samples).all():
            raise InputError("a stream takes one channel of finite samples")
        self._buffer = np.concatenate([self._buffer, samples])
        self._measure(samples)
        first_time = self.run.target.times(1)[0]
        return self._emit(
            math.floor((self.seconds - self.look_ahead - first_time) * self.run.target.fps) + 1
        )

    def finish(self) -> Frames:
        """The last frames, once the sound has ended."""
        return self._emit(seconds_to_frames(self.seconds, self.run.target.fps))

    def _measure(self, samples: np.ndarray) -> None:
        pending = np.concatenate([self._unmeasured, samples])
        powers = block_powers(Sound(pending, self.sample_rate))
        self._unmeasured = pending[len(powers) * round(BLOCK_SECONDS * self.sample_rate) :]
        if len(powers):
            self._powers.extend(powers.tolist())
            self._estimate = speech_level(np.array(self._powers))

    def _emit(self, total: int) -> Frames:
        target = self.run.target
        times = target.times(max(total - self._emitted, 0), first=self._emitted)
        if not len(times):
            return Frames(times, np.zeros((0, *target.shape), np.float32))
        needed = max(int((times[0] - self._past) * self.sample_rate), 0) // self._step * self._step
        self._buffer, self._dropped = self._buffer[needed - self._dropped :], needed
        sound = band_limit(Sound(self._buffer, self.sample_rate), self.run.manifest.conditioning)
        sound.samples[:] *= SPEECH_RMS / (self.level or self._estimate)
        frames = np.concatenate(list(self.run.hear(sound, times - needed / self.sample_rate)()))
        self._emitted = total
        return Frames(times, frames.reshape(-1, *target.shape))
