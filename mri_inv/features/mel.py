"""Log-mel spectra on the fixed grid that the temporal models work on."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mri_inv.core.errors import SettingsError
from mri_inv.core.example import Features
from mri_inv.core.recording import Sound
from mri_inv.core.time import sample_times, seconds_to_frames

SAMPLE_RATE = 16000
FRAME_RATE = 50
HOP = SAMPLE_RATE // FRAME_RATE

_WINDOW = 400
_SPAN = _WINDOW + HOP // 2
_FFT = 512
_LOWEST_HZ = 60
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class LogMel:
    """Every 20 ms, the log-mel spectra of two 25 ms windows that lie 10 ms apart."""

    bands: int = 40
    look_ahead: float = 0.0175
    """Seconds after its time at which a row's sound ends. The default centres it."""
    floor: float = 1e-4
    """Added to each band's power, so that all very quiet backgrounds look alike."""
    variants: int = 16

    def __post_init__(self) -> None:
        if not 1 <= self.bands <= 128:
            raise SettingsError(f"bands is {self.bands}; choose from 1 to 128")
        if not 0 <= self.look_ahead <= _SPAN / SAMPLE_RATE:
            raise SettingsError(
                f"look_ahead is {self.look_ahead}; choose from 0 to {_SPAN / SAMPLE_RATE} s"
            )
        if self.floor <= 0 or self.variants < 0:
            raise SettingsError("floor must be above 0, and variants 0 or more")

    @property
    def sample_rate(self) -> int:
        return SAMPLE_RATE

    @property
    def frame_rate(self) -> int:
        return FRAME_RATE

    @property
    def reach(self) -> tuple[float, float]:
        return _SPAN / SAMPLE_RATE - self.look_ahead, self.look_ahead

    def features(self, sound: Sound, times: np.ndarray) -> Features:
        """`(N, 2 * bands)` values at `grid_times(sound)`."""
        grid = grid_times(sound)
        before = _SPAN - seconds_to_frames(self.look_ahead, SAMPLE_RATE)
        padded = np.pad(sound.samples, (before, _SPAN + HOP))
        windows = sliding_window_view(padded, _WINDOW)[:: HOP // 2][: 2 * len(grid)]
        blocks = np.split(windows, range(_ROWS_AT_ONCE, len(windows), _ROWS_AT_ONCE))
        values = np.concatenate([self._spectra(block) for block in blocks])
        return Features(values.reshape(len(grid), -1), grid)

    def _spectra(self, windows: np.ndarray) -> np.ndarray:
        # Some scanner audio has a DC offset, which would otherwise fill the lowest band.
        centred = windows - windows.mean(1, keepdims=True)
        power = np.abs(np.fft.rfft(centred * np.hanning(_WINDOW).astype(np.float32), _FFT)) ** 2
        return np.log(power @ _filters(self.bands) + np.float32(self.floor))


def grid_times(sound: Sound) -> np.ndarray:
    """A time every 20 ms, from the start of `sound` to its end or just beyond."""
    return sample_times(-(-len(sound.samples) // HOP) + 1, FRAME_RATE)


@lru_cache(maxsize=4)
def _filters(bands: int) -> np.ndarray:
    """`(bins, bands)` triangles that each sum to 1. Importing librosa's takes over a second."""
    mels = np.log1p(np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE) / 700)
    edges, step = np.linspace(np.log1p(_LOWEST_HZ / 700), mels[-1], bands + 2, retstep=True)
    triangles = np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / step, 1e-9)
    return (triangles / triangles.sum(0)).astype(np.float32)
