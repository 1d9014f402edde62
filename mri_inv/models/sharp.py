"""Sharp frames: movement at its real size, contact where the sound says contact, and one edge.

Least squares averages over all that it cannot hear, so it moves too little and seldom closes.
"""

from dataclasses import dataclass, replace

import torch

from mri_inv.features.interpolation import at_rows
from mri_inv.features.phones import CLASSES, RATE, SILENCE, STOPS, VOWELS
from mri_inv.features.timing import Timing, members, near
from mri_inv.models.training import State

_OBSTRUENTS = "p b t d k g ch jh f v th dh s z sh zh"
_SONORANTS = " ".join([*VOWELS, "l r w y hh"])


@dataclass(frozen=True)
class Sharpening:
    """The settings of a run's sharp frames."""

    timing: Timing = Timing()
    frame_rate: int = RATE
    """That of the phones. Rows below are theirs."""
    gestures: tuple[str, ...] = (*STOPS, CLASSES["nasal"], _OBSTRUENTS, _SONORANTS)
    """The phones that close each of three places, and that lower, seal and raise the velum."""
    raising: float = 0.5
    """How firmly the last raise it. In vowels it is often a little open."""
    open_phones: str = " ".join(VOWELS)
    """In these, no place goes further towards its closure than the state's `ajar`."""
    consent: tuple[float, float] = (-0.25, 0.3)
    """A heard gesture is dropped, or made whole, if the frame has come these shares of its way."""
    speech_rows: float = 3.0
    """Of smoothing, for the change between speech and rest."""
    steepening: float = 0.8
    """How far a pixel on an edge is drawn towards air or tissue, whichever is nearer."""
    guide_classes: tuple[str, ...] = tuple(CLASSES.values())
    guide_phone_weight: float = 0.5
    guide_rows: float = 1.5
    guide_lags: tuple[int, ...] = (-4, 0, 4)
    guide_rest_rows: float = 15.0
    """A speaker takes a while to come to rest."""

    @property
    def reach(self) -> tuple[float, float]:
        """Seconds of phones before and after a frame that are read for it."""
        timing = self.timing
        spread = max(3 * self.speech_rows, len(timing.approach))
        past = (timing.longest_rows + timing.closing_rows + spread + 1) / self.frame_rate
        return past, 1 / self.frame_rate if timing.causal else past

    def tracks(self, phones: torch.Tensor) -> torch.Tensor:
        """`(N, 7)`: three closures, the velum's fall and rise, an open airway, and speech."""
        timing = self.timing
        staged = timing.staged(phones)
        shares = staged @ members(*self.gestures, self.open_phones, SILENCE)
        stops, nasal, sealed, raised, vowel, pause = shares.split([len(STOPS), *[1] * 5], 1)
        stops, nasal = (timing.approached(timing.decided(each)) for each in (stops, nasal))
        oral = timing.smoothed(sealed + self.raising * raised, 1) * (1 - nasal)
        vowel = timing.smoothed(timing.decided(vowel), 1) * (1 - stops.amax(1, keepdim=True))
        speech = 1 - timing.smoothed(pause, self.speech_rows)
        return torch.cat([stops, nasal, oral, vowel, speech], 1)

    def guide_inputs(self, phones: torch.Tensor) -> torch.Tensor:
        """What a frame is told of the phones around it, when it is not to hear the sound."""
        staged = self.timing.staged(phones)
        told = [staged @ members(*self.guide_classes), self.guide_phone_weight * staged]
        smooth = self.timing.smoothed(torch.cat([*told, self.tracks(phones)], 1), self.guide_rows)
        resting = self.timing.smoothed(staged @ members(SILENCE), self.guide_rest_rows)
        return torch.cat([near(smooth, self.guide_lags).flatten(1), resting], 1)

    @property
    def offline(self) -> Sharpening:
        return replace(self, timing=replace(self.timing, causal=False))


class SpeakerSharpener:
    """Works on `(T, D)` frames at `(T,)` fractional rows of `(N, 40)` probabilities of phones."""

    def __init__(self, settings: Sharpening, state: State) -> None:
        self.settings, self.reach = settings, settings.reach
        self._state = {name: torch.tensor(array) for name, array in state.items()}

    def sharp(self, frames: torch.Tensor, phones: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        tracks = at_rows(self.settings.tracks(phones), rows)
        return self._sharpened(frames, tracks, certain=False)

    def guided(self, phones: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        """The sharp frames of these phones alone, whatever the sound."""
        settings, state = self.settings.offline, self._state
        code = at_rows(settings.guide_inputs(phones), rows) @ state["guide"] + state["guide_bias"]
        frames = code @ state["guide_axes"] + state["mean"]
        return self._sharpened(frames, at_rows(settings.tracks(phones), rows), certain=True)

    def _sharpened(self, frames: torch.Tensor, tracks: torch.Tensor, certain: bool) -> torch.Tensor:
        state, (least, most) = self._state, self.settings.consent
        usual = torch.lerp(state["rest"], state["speaking"], tracks[:, -1:])
        frames = usual + (1 if certain else state["gain"]) * (frames - usual)
        # The velum first, so that the tongue meets it where it ends up.
        for index in reversed(range(len(state["pulls"]))):
            effort, pull = tracks[:, index], state["pulls"][index]
            if certain and index < len(STOPS):  # however far off the frame is
                frames += effort[:, None] * state["masks"][index] * (state["speaking"] - frames)
            way = (frames - state["speaking"]) @ state["gauges"][index]
            move = effort * (1 - way).relu()
            if index < len(STOPS):
                move = move if certain else move * ((way - least) / (most - least)).clamp(0, 1)
                move = move - tracks[:, -2] * (way - state["ajar"][index]).relu()
            frames = frames + move[:, None] * pull
        span = state["solid"] - state["low"]
        share = ((frames - state["low"]) / (span + 1e-6)).clamp(0, 1)
        steeper = share * (1 - share) * (2 * share - 1)
        frames += self.settings.steepening * state["edges"] * span * steeper
        return frames.clamp(state["low"], state["high"])
