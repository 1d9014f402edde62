"""Log-mel spectra on the fixed grid that the temporal models work on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from mri_inv.core.errors import SettingsError, require_positive
from mri_inv.core.example import Features
from mri_inv.core.recording import Sound
from mri_inv.core.time import sample_times, seconds_to_frames
from mri_inv.features.mel_filters import mel_filters
from mri_inv.features.revoicing import VoiceChange

_WINDOWS_AT_ONCE = 2000


@dataclass(frozen=True)
class LogMel:
    """In each row, the log-mel spectra of two windows that lie half a row apart."""

    bands: int = 40
    look_ahead: float = 0.0175
    """Seconds after its time at which a row's sound ends. The default centres it."""
    floor: float = 1e-4
    """Added to each band's power, so that all very quiet backgrounds look alike."""
    variants: int = 16
    sample_rate: int = 16_000
    frame_rate: int = 50
    window: int = 400
    """In samples, as is the size of the Fourier transform, `fft`."""
    fft: int = 512
    lowest_hz: float = 60.0

    def __post_init__(self) -> None:
        require_positive(self, "floor", "sample_rate", "frame_rate", "window")
        require_positive(self, "variants", "lowest_hz", or_zero=True)
        if not 1 <= self.bands <= 128:
            raise SettingsError(f"bands is {self.bands}; choose from 1 to 128")
        if self.sample_rate % (2 * self.frame_rate) or self.fft < self.window:
            raise SettingsError(
                "sample_rate must be a multiple of twice frame_rate, and fft at least window"
            )
        if not 0 <= self.look_ahead <= (most := self.span / self.sample_rate):
            raise SettingsError(f"look_ahead is {self.look_ahead}; choose from 0 to {most} s")

    @property
    def hop(self) -> int:
        """Samples from one row to the next."""
        return self.sample_rate // self.frame_rate

    @property
    def span(self) -> int:
        """Samples that one row reads."""
        return self.window + self.hop // 2

    @property
    def reach(self) -> tuple[float, float]:
        return self.span / self.sample_rate - self.look_ahead, self.look_ahead

    def module(self, device: str) -> MelSpectra:
        return MelSpectra(self).to(device)

    @torch.inference_mode()
    def features(self, sound: Sound, times: np.ndarray) -> Features:
        """`(N, 2 * bands)` values, from the start of `sound` to its end or just beyond."""
        module = MelSpectra(self)
        windows = module.windows(torch.tensor(sound.samples, dtype=torch.float32))
        values = torch.cat([module.spectra(each) for each in windows.split(_WINDOWS_AT_ONCE)])
        return Features(values.numpy(), sample_times(len(values), self.frame_rate))


class MelSpectra(nn.Module):
    """From `(samples,)` to the `(N, 2 * bands)` rows of `LogMel`."""

    taper: torch.Tensor
    filters: torch.Tensor

    def __init__(self, settings: LogMel) -> None:
        super().__init__()
        self.settings = settings
        bank = mel_filters(settings.bands, settings.fft, settings.sample_rate, settings.lowest_hz)
        self.register_buffer("taper", torch.hann_window(settings.window, periodic=False))
        self.register_buffer("filters", torch.tensor(bank))

    def forward(self, samples: torch.Tensor, voice: VoiceChange | None = None) -> torch.Tensor:
        return self.spectra(self.windows(samples), voice)

    def windows(self, samples: torch.Tensor) -> torch.Tensor:
        """A `(N, 2, window)` view of the sound, with silence beyond its ends."""
        mel = self.settings
        before = mel.span - seconds_to_frames(mel.look_ahead, mel.sample_rate)
        padded = nn.functional.pad(samples, (before, mel.span - before + mel.hop - 1))
        return padded.unfold(0, mel.span, mel.hop).unfold(1, mel.window, mel.hop // 2)

    def spectra(self, windows: torch.Tensor, voice: VoiceChange | None = None) -> torch.Tensor:
        power = self.powers(windows)
        if voice:
            power = voice.apply(power.flatten(0, 1)[None]).view_as(power)
        return torch.log(power @ self.filters + self.settings.floor).flatten(1)

    def powers(self, windows: torch.Tensor) -> torch.Tensor:
        # Some scanner audio has a DC offset, which would otherwise fill the lowest band.
        centred = windows - windows.mean(2, keepdim=True)
        spectrum = torch.fft.rfft(centred * self.taper, self.settings.fft)
        return spectrum.real.square() + spectrum.imag.square()
