"""The mel scale's filter bank. Importing librosa's would add over a second to every command."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=4)
def mel_filters(bands: int, size: int, sample_rate: int, lowest_hz: float) -> np.ndarray:
    """`(bins, bands)` triangles that each sum to 1, for a Fourier transform of this `size`."""
    mels = np.log1p(np.fft.rfftfreq(size, 1 / sample_rate) / 700)
    edges, step = np.linspace(np.log1p(lowest_hz / 700), mels[-1], bands + 2, retstep=True)
    triangles = np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / step, 1e-9)
    return (triangles / triangles.sum(0)).astype(np.float32)
