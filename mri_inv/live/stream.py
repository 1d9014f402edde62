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
    band_limit,
    block_powers,
    speech_level,
)
from mri_inv.features.matcher import Match, StreamMatcher
from mri_inv.models.estimator import Smoothed, Smoother
from mri_inv.models.predictor import Piece
from mri_inv.models.trajectories import Trajectories
from mri_inv.run.run import Run

_LONGEST_LOOK_AHEAD = 0.2
_ROUNDING = 2e-4
"""Seconds to spare, for windows that are placed on whole samples."""


class _TimedFrames(NamedTuple):
    times: np.ndarray
    frames: np.ndarray


class Frames(_TimedFrames):
    """`(T,)` seconds since the stream began, and `(T, H, W)` grey levels or `(T, channels)` mm."""

    sharp: np.ndarray
    """The frames to show. For a run without a listener, they are `frames`."""


def without_smoothing(run: Run) -> Run:
    """`run` with the coil positions that it predicts frame by frame, offline or in a stream."""
    if not isinstance(estimator := run.model.estimator, Trajectories):
        return run
    return replace(run, model=replace(run.model, estimator=replace(estimator, smooth=False)))


def _split_smoothing(run: Run) -> tuple[Run, Smoother | None]:
    """`run` up to its smoothing, which needs seconds of the future, and what stands in for that."""
    estimator = run.model.estimator
    if not isinstance(estimator, Smoothed):
        return run, None
    smoother = estimator.stream_smoother(run.state, float(run.target.fps))
    return replace(run, model=replace(run.model, estimator=estimator.before_smoothing())), smoother


class Stream:
    """Predicts each frame as soon as the sound that it depends on has been pushed.

    With `level` set to the RMS of the speech, the frames do not depend on the chunk sizes. They
    equal the offline ones, except that trajectory smoothing hears less of the future. Without
    `level`, it is estimated from the last two minutes, and the papers' models also match the last
    seconds of speech to their training's voice and microphone.
    """

    def __init__(self, run: Run, sample_rate: int, *, level: float | None = None) -> None:
        self.run = run = run.for_streams()
        self._mapping, self._smoother = _split_smoothing(run)
        self._lag = self._smoother.lag if self._smoother else 0
        front_end, estimator = run.model.front_end, self._mapping.model.estimator
        stages = (
            (run.manifest.conditioning.filter_reach + _ROUNDING,) * 2,
            front_end.reach,
            estimator.reach,
        )
        reaches = np.array([reach or (math.inf, math.inf) for reach in stages])
        if (ahead := reaches[:, 1].sum()) > _LONGEST_LOOK_AHEAD:
            raise RunError(
                f"{run.folder}: {run.model.name} needs sound from the future and cannot stream; "
                "fit with --model causal"
            )
        if not SAMPLE_RATES[0] <= sample_rate <= SAMPLE_RATES[1]:
            raise InputError(f"a stream cannot have {sample_rate} samples a second")
        self.sample_rate, self.level = sample_rate, level
        self.look_ahead = float(ahead + self._lag / run.target.fps)
        """The most seconds of sound after its own time that a frame waits for."""
        self._sound_past, self._sound_ahead = reaches[:2].sum(0)
        self._rows_past, self._rows_ahead = np.array(self._mapping.predictor.reach)
        self._row_rate = front_end.frame_rate or float(run.target.fps)
        # The buffer starts where input samples, the model's samples and feature rows coincide.
        shared_rate = math.gcd(sample_rate, front_end.sample_rate, front_end.frame_rate or 0)
        self._step = sample_rate // shared_rate
        self._buffer = np.zeros(0, np.float32)
        self._dropped = self._mapped = self._emitted = 0
        self._unmeasured = self._buffer
        self._levelling = run.manifest.conditioning.levelling
        blocks = round(self._levelling.stream_seconds / self._levelling.block_seconds)
        self._powers: deque[float] = deque(maxlen=blocks)
        self._estimate = speech_level(np.zeros(0), self._levelling)
        matcher = self._mapping.predictor.matcher
        self._matcher = StreamMatcher(matcher) if matcher and level is None else None

    @property
    def seconds(self) -> float:
        """How much sound has been pushed."""
        return (self._dropped + len(self._buffer)) / self.sample_rate

    @property
    def wanted(self) -> float:
        """Seconds of sound that the next frame still lacks. A shorter push gives no frame."""
        last = self.run.target.times(1, first=self._emitted + self._lag)
        return float(self._due(last)[0] - self.seconds)

    def push(self, samples: np.ndarray) -> Frames:
        """Add mono samples, with full scale at 1, and get the frames that they complete."""
        samples = np.asarray(samples, np.float32)
        if samples.ndim != 1 or not np.isfinite(samples).all():
            raise InputError("a stream takes one channel of finite samples")
        self._buffer = np.concatenate([self._buffer, samples])
        if self.level is None:
            self._measure(samples)
        times = self._heard(self._mapped)
        ready = times[self._due(times) <= self.seconds]
        return self._emit(self._predict(ready))

    def finish(self) -> Frames:
        """The last frames, once the sound has ended."""
        piece = self._predict(self._heard(self._mapped))
        if self._smoother:
            piece = Piece(np.concatenate([piece.frames, self._smoother.finish()]))
        return self._emit(piece)

    @property
    def _match(self) -> Match | None:
        return self._matcher.match if self._matcher else None

    def _heard(self, first: int) -> np.ndarray:
        """Times of the frames, from number `first` on, that lie within the sound so far."""
        target = self.run.target
        return target.times(seconds_to_frames(self.seconds, target.fps) - first, first=first)

    def _due(self, times: np.ndarray) -> np.ndarray:
        """How much sound each frame needs: up to the end of the last row that it reads."""
        last = times + self._rows_ahead
        if self.run.model.front_end.frame_rate:
            last = np.floor(last * self._row_rate + 1e-6) / self._row_rate
        return last + self._sound_ahead

    def _measure(self, samples: np.ndarray) -> None:
        # A microphone starts with zeros, above which the room's own noise would pass for speech.
        if not self._powers and not len(self._unmeasured):
            samples = np.trim_zeros(samples, "f")
        pending = np.concatenate([self._unmeasured, samples])
        powers = block_powers(Sound(pending, self.sample_rate), self._levelling)
        block = round(self._levelling.block_seconds * self.sample_rate)
        self._unmeasured = pending[len(powers) * block :]
        if len(powers):
            self._powers.extend(powers.tolist())
            self._estimate = speech_level(np.array(self._powers), self._levelling)

    def _emit(self, piece: Piece) -> Frames:
        target = self.run.target
        times = target.times(len(piece.frames), first=self._emitted)
        self._emitted += len(times)
        piece = Piece(self._match.drawn_in(piece.frames)) if self._match else piece
        emitted = Frames(times, piece.frames.reshape(-1, *target.shape))
        emitted.sharp = piece.shown.reshape(-1, *target.shape)
        return emitted

    def _predict(self, times: np.ndarray) -> Piece:
        """The `(T, D)` frames that `times` complete, from the sound that those reach back to."""
        target = self.run.target
        if not len(times):
            return Piece(np.zeros((0, math.prod(target.shape)), np.float32))
        earliest = times[0] - self._rows_past
        start = int((earliest - self._sound_past) * self.sample_rate)
        start = max(start // self._step * self._step, self._dropped)
        self._buffer, self._dropped = self._buffer[start - self._dropped :], start
        sound = band_limit(Sound(self._buffer, self.sample_rate), self.run.manifest.conditioning)
        gain = self._levelling.speech_rms / (self.level or self._estimate)
        sound.samples[:] *= gain

        around = self._heard(max(math.floor(earliest * target.fps), 0))
        around = around[
            np.abs(around - around.clip(earliest, times[-1] + self._rows_ahead)) < _ROUNDING
        ]
        offset = start / self.sample_rate
        if self._matcher:
            self._matcher.hear(sound, gain, offset, times[-1])
        mapped = self._mapping.predictor.from_sound(
            sound, times - offset, around - offset, self._match
        )
        self._mapped += len(times)
        return Piece(self._smoother.push(mapped.frames)) if self._smoother else mapped
