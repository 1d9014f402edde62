"""Which channels of a sound file hold the voice, and how to mix them."""

from collections.abc import Iterable

import numpy as np

_DEAD_POWER = 0.01
_INVERTED_CORRELATION = -0.5
_FAINTEST_VOICE = 1e-5  # in power, against a channel of pulses
_WINDOWS_PER_SECOND = 20
# Ratios of a channel's high peaks to its low ones. Hiss has 1.2, and clean speech 3 or more.
_STEADY_SPREAD = 1.6
_VOICE_SPREAD = 1.3


def channel_weights(blocks: Iterable[tuple[np.ndarray, int]]) -> np.ndarray:
    """Weights for a mean that leaves out pulses, tones and dead channels, and turns inverted ones.

    `blocks` are stretches of `(channels, N)` samples, each with its sample rate.
    """
    products, sums, count, peaks = np.zeros((1, 1)), np.zeros(1), 0, []
    for block, rate in blocks:
        if len(block) == 1:
            break
        finite = np.where(np.isfinite(block), block, 0).astype(np.float64)
        products, sums = products + finite @ finite.T, sums + finite.sum(1)
        count += block.shape[1]
        peaks.append(_peaks(finite, rate // _WINDOWS_PER_SECOND))
    if not count:
        return np.ones(1, np.float32)
    covariance = products - np.outer(sums, sums) / count
    power = covariance.diagonal().clip(0)
    power = np.where(_is_signal(np.hstack(peaks), power), 0, power)
    inverted = covariance[power.argmax()] < _INVERTED_CORRELATION * np.sqrt(power * power.max())
    live = power >= _DEAD_POWER * power.max()
    return (np.where(inverted, -1, 1) * live / live.sum()).astype(np.float32)


def _peaks(block: np.ndarray, window: int) -> np.ndarray:
    """Each channel's largest step between two samples, in each window."""
    steps = abs(np.diff(block, prepend=block[:, :1]))
    return np.maximum.reduceat(steps, np.arange(0, block.shape[1], window), axis=1)


def _is_signal(peaks: np.ndarray, power: np.ndarray) -> np.ndarray:
    """True for channels of pulses or a tone: all their peaks are alike, while a voice's are not."""
    spread = np.array([_spread(each) for each in peaks])
    voice = spread[power >= _FAINTEST_VOICE * power.max()].max()
    return (spread < _STEADY_SPREAD) & (spread**2 < voice) & (voice > _VOICE_SPREAD)


def _spread(peaks: np.ndarray) -> float:
    """The ratio of high peaks to low ones, without the pauses between them."""
    floor = np.quantile(peaks, 0.98) / 10
    if not floor:
        return 1.0
    low, high = np.quantile(peaks[peaks > floor], [0.25, 0.9])
    return float(high / low)
