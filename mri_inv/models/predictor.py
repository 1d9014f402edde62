"""A fitted model from sound to frames: the one path of `predict`, of scores and of streams."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import nn

from mri_inv.core.example import Features
from mri_inv.core.recording import Sound
from mri_inv.core.target import Target
from mri_inv.core.time import rows_between, sample_times, seconds_to_frames
from mri_inv.features.front_end import TorchFrontEnd
from mri_inv.features.hardware import front_ends_on
from mri_inv.features.listener import phone_probabilities
from mri_inv.features.matcher import FittedMatcher, Match
from mri_inv.models.estimator import Model, Predict, TorchEstimator, wider_reach
from mri_inv.models.training import State

PIECE_SECONDS = 20.0
"""What new runs predict at once."""
_GUIDE_SECONDS = 2
"""More than any guided frame reads on either side."""


class Piece(NamedTuple):
    """`(T, D)` frames: of the least error, sharp if the run can, and of any known phones."""

    frames: np.ndarray
    sharp: np.ndarray | None = None
    guided: np.ndarray | None = None

    @classmethod
    def joined(cls, pieces: Iterable[Piece]) -> Piece:
        frames, *others = zip(*pieces, strict=True)
        optional = (None if each[0] is None else np.concatenate(each) for each in others)
        return cls(np.concatenate(frames), *optional)

    def part(self, rows: slice) -> Piece:
        others = (None if each is None else each[rows] for each in self[1:])
        return Piece(self.frames[rows], *others)

    @property
    def unguided(self) -> np.ndarray:
        return self.frames if self.sharp is None else self.sharp

    @property
    def shown(self) -> np.ndarray:
        return self.unguided if self.guided is None else self.guided


class Sharpener(Protocol):
    """Gives `(T, D)` sharp frames at `(T,)` fractional rows of `(N, 40)` phone probabilities."""

    @property
    def reach(self) -> tuple[float, float]:
        """Seconds of phones before and after its time that a frame reads."""

    def sharp(self, frames: torch.Tensor, phones: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """From the least-error `frames`, and the phones that were heard."""

    def guided(self, phones: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """From known phones alone."""


class SamplesToFrames(nn.Module):
    """From `(samples,)` of conditioned sound and `(T,)` times in it to `(T, D)` frames."""

    def __init__(
        self, front_end: nn.Module, head: nn.Module, frame_rate: int, limits: tuple[float, float]
    ) -> None:
        super().__init__()
        self.front_end, self.head = front_end, head
        self.frame_rate, self.limits = frame_rate, limits

    def forward(self, samples: torch.Tensor, times: torch.Tensor) -> torch.Tensor:
        return self.frames(self.front_end(samples), times * self.frame_rate)

    def frames(self, features: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        return self.head(features, rows).clamp(*self.limits)


class ModulePredict:
    """The `Predict` of a `TorchEstimator`."""

    def __init__(self, module: nn.Module, device: str) -> None:
        self._module, self._device = module.to(device).eval(), device

    @torch.inference_mode()
    def __call__(self, features: Features, times: np.ndarray) -> np.ndarray:
        return self._module(*_tensors(features, times, self._device)).numpy(force=True)


class Predictor:
    """Works through long sounds in pieces of `piece_seconds`, so that memory stays bounded."""

    def __init__(
        self,
        model: Model,
        state: State,
        target: Target,
        piece_seconds: float,
        device: str,
        matcher: FittedMatcher | None = None,
        sharpener: Sharpener | None = None,
    ) -> None:
        self.matcher, self.sharpener = matcher, sharpener
        self._front_end, self._device = model.front_end, device
        self.reach = model.estimator.reach
        """Seconds of features before and after its time that a frame reads; None if unbounded."""
        if self.reach and sharpener:
            self.reach = wider_reach(self.reach, sharpener.reach)
        self._piece, self._limits = seconds_to_frames(piece_seconds, target.fps), target.limits
        self.module: SamplesToFrames | None = None
        """The whole model, if both its parts are torch modules."""
        if isinstance(model.front_end, TorchFrontEnd) and isinstance(
            model.estimator, TorchEstimator
        ):
            front_end, head = model.front_end.module(device), model.estimator.module(state)
            self.module = SamplesToFrames(
                front_end, head, model.front_end.frame_rate, target.limits
            )
            self._predict: Predict = ModulePredict(head, device)
        else:
            self._predict = model.estimator.predictor(state, device)

    def pieces(
        self, sound: Sound, times: np.ndarray, known: np.ndarray | None = None
    ) -> Iterator[Piece]:
        """The frames at `times` of a conditioned sound, each piece from the sound near.

        Guided frames are those of the `(N, 40)` phones that are `known`.
        """
        context = max(self.reach or [sound.seconds]) + 0.01
        # Cuts on whole seconds keep every front end's grid where it is for the whole sound.
        margin = math.ceil(context + max(self._front_end.reach or [1]) + 0.1)
        match = self.matcher.match(sound) if self.matcher else None
        for piece in self._split(times):
            start, stop = max(int(piece[0]) - margin, 0), math.ceil(piece[-1]) + margin
            near = sound.samples[start * sound.sample_rate : stop * sound.sample_rate]
            around = times[rows_between(times, piece[0] - context, piece[-1] + context)]
            frames, sharp, _ = self.from_sound(
                Sound(near, sound.sample_rate), piece - start, around - start, match
            )
            yield Piece(
                match.drawn_in(frames) if match else frames, sharp, self._guided(known, piece)
            )

    @torch.inference_mode()
    def from_sound(
        self, sound: Sound, times: np.ndarray, around: np.ndarray, match: Match | None = None
    ) -> Piece:
        """The frames at `times`, which lie among those `around`, of a conditioned sound."""
        if self.module:
            values = self.module.front_end(torch.tensor(sound.samples, device=self._device))
            grid = sample_times(len(values), self.module.frame_rate)
            return self._piece_of(Features(values.numpy(force=True), grid), times)
        with front_ends_on(self._device):
            return self._piece_of((match or self._front_end).features(sound, around), times)

    def from_features(self, features: Features, times: np.ndarray) -> Piece:
        """The frames at `times`, from features that cover them and their context."""
        return Piece.joined(self.pieces_from(features, times))

    def pieces_from(self, features: Features, times: np.ndarray) -> Iterator[Piece]:
        return (self._piece_of(features, piece) for piece in self._split(times))

    def _guided(self, known: np.ndarray | None, times: np.ndarray) -> np.ndarray | None:
        if known is None or not self.sharpener or not (rate := self._front_end.frame_rate):
            return None
        phones = Features(known, sample_times(len(known), rate))
        near = phones.between(times[0] - _GUIDE_SECONDS, times[-1] + _GUIDE_SECONDS)
        return self.sharpener.guided(*_tensors(near, times)).numpy()

    def _piece_of(self, features: Features, times: np.ndarray) -> Piece:
        """From just the rows that those frames read."""
        past, ahead = np.add(self.reach or (math.inf,) * 2, 1 / (self._front_end.frame_rate or 100))
        features = features.between(times[0] - past, times[-1] + ahead)
        frames = self._frames(features, times)
        if not self.sharpener:
            return Piece(frames)
        values, rows = _tensors(features, times)
        least_error = torch.from_numpy(frames).float()
        sharp = self.sharpener.sharp(least_error, phone_probabilities(values), rows)
        return Piece(frames, sharp.numpy())

    def _split(self, times: np.ndarray) -> list[np.ndarray]:
        size = self._piece if self.reach else len(times)
        return np.split(times, range(size, len(times), size))

    def _frames(self, features: Features, times: np.ndarray) -> np.ndarray:
        if self._front_end.frame_rate:
            return self._predict(features, times).clip(*self._limits)
        first = np.abs(features.times - times[0]).argmin()
        return self._predict(features, features.times)[first:][: len(times)].clip(*self._limits)


def _tensors(features: Features, times: np.ndarray, device: str = "cpu") -> list[torch.Tensor]:
    """The values, and the fractional row of each time."""
    return [torch.tensor(each, device=device) for each in (features.values, features.rows(times))]
