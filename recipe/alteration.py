"""Training speech as other voices would say it, and as rooms and scanners would pass it on."""

import math

import torch
from torch.nn import functional

from mri_inv.features.conditioning import SPEECH_RMS
from mri_inv.features.mel import MelSpectra
from mri_inv.features.revoicing import VoiceChange
from recipe.rows import HOP, RATE


def altered_spectra(mel: MelSpectra, samples: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`(B, N, 2 * bands)` spectra of `(B, samples)` sounds, at `(B, N)` fractional rows."""
    settings = mel.settings
    before = settings.span - round(settings.look_ahead * RATE)
    starts = ((rows[..., None] * HOP).long() + torch.tensor([0, HOP // 2]) - before).flatten(1)
    windows = _with_echo(samples).unfold(1, settings.window, 1)
    power = mel.powers(windows[torch.arange(len(samples))[:, None], starts])
    power = VoiceChange.draw(len(power)).apply(power)
    bands = _with_noise(power * _microphone(power), mel.filters)
    bands = _gated(bands) * _decibels(4 * torch.randn(len(samples), 1, 1))
    return torch.log(bands + settings.floor).reshape(*rows.shape, -1)


def _with_echo(samples: torch.Tensor) -> torch.Tensor:
    """A room's tail, and the even repeats that cancelling a scanner's noise leaves behind."""
    count, length = len(samples), RATE // 2
    time = torch.arange(length) / RATE
    room = torch.randn(count, length) * _decibels(-30 * time / _between(0.1, 0.7, count, 1))
    room = (
        functional.normalize(room) * _decibels(_between(-9, 0, count, 1)) * _chance(0.35, count, 1)
    )
    size = 2 ** math.ceil(math.log2(samples.shape[1] + length))
    hertz = torch.fft.rfftfreq(size, 1 / RATE)
    delay = torch.polar(torch.ones(()), -2 * math.pi * hertz * _between(0.03, 0.13, count, 1))
    strength = (0.3 * _curve(count, len(hertz), 8).exp()).clamp(max=0.7) * _chance(0.3, count, 1)
    repeats = strength * delay / (1 - _between(0, 0.7, count, 1) * delay)
    response = 1 + torch.fft.rfft(room, size) - repeats
    return torch.fft.irfft(torch.fft.rfft(samples, size) * response)[:, : samples.shape[1]]


def _microphone(power: torch.Tensor) -> torch.Tensor:
    """Gains with a tilt, a ripple and lost ends, which keep each sound's level."""
    count, bins = len(power), power.shape[2]
    octaves = torch.log2(torch.linspace(0, RATE / 2, bins).clamp(min=60) / 1000)
    ripple = _curve(count, 200, 14)[:, ((octaves + 4.1) * 28).long()]
    gain = 3 * torch.randn(count, 1) * octaves + _between(0, 6, count, 1) * ripple
    top, bottom = _between(1.6, 2.9, count, 1), _between(-3.3, -1.3, count, 1)
    gain -= _between(15, 120, count, 1) * (octaves - top).relu() * _chance(0.4, count, 1)
    gain -= _between(6, 24, count, 1) * (bottom - octaves).relu() * _chance(0.3, count, 1)
    gains, mean = _decibels(gain * _chance(0.85, count, 1)), power.mean(1) + 1e-12
    return (gains * mean.sum(1, keepdim=True) / (gains * mean).sum(1, keepdim=True))[:, None]


def _with_noise(power: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
    """The power in each band, with a coloured noise that may swell and wander."""
    (count, frames, bins), bands = power.shape, filters.shape[1]
    wander = functional.interpolate(torch.randn(count, 1, 10, 14), (frames, bands), mode="bilinear")
    colour = _between(-28, 4, count, 1) * torch.linspace(0, 1, bands) + 4 * _curve(count, bands, 12)
    shape = _decibels(colour[:, None] + wander[:, 0] * 6 * torch.rand(count, 1, 1) ** 2)
    # White noise at the level of speech gives this power under a Hann window of 25 ms.
    widths = 1 / filters.amax(0)
    shape *= 150 * SPEECH_RMS**2 / (shape.mean(1) @ widths / widths.sum())[:, None, None]
    level = _decibels(-_between(13, 48, count, 1, 1)) * _chance(0.7, count, 1, 1)
    noise = -torch.rand(count, frames, bins // 2 + 1).clamp(min=1e-9).log()
    return power @ filters + noise.repeat_interleave(2, 2)[..., :bins] @ filters * shape * level


def _gated(bands: torch.Tensor) -> torch.Tensor:
    """As a denoiser leaves it: what is near the background is taken away, weak speech too."""
    background = bands[:, ::8].quantile(0.25, 1, keepdim=True) * _between(1, 8, len(bands), 1, 1)
    gain = (bands / (bands + background * _chance(0.2, len(bands), 1, 1) + 1e-12)).square()
    return bands * gain


def _curve(count: int, length: int, knots: int) -> torch.Tensor:
    """`(count, length)` random lines through standard normal knots."""
    return functional.interpolate(torch.randn(count, 1, knots), length, mode="linear")[:, 0]


def _between(low: float, high: float, *shape: int) -> torch.Tensor:
    return torch.empty(shape).uniform_(low, high)


def _chance(probability: float, *shape: int) -> torch.Tensor:
    return torch.rand(shape) < probability


def _decibels(values: torch.Tensor) -> torch.Tensor:
    """As ratios of power."""
    return torch.exp(values * (math.log(10) / 10))
