"""The quick changes in movement and sound by which the two are lined up, on one 50 Hz grid."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import soxr
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from mri_inv.core.clock_map import ClockMap
from mri_inv.core.recording import Sound
from mri_inv.core.time import sample_times
from mri_inv.features.mel_filters import mel_filters
from mri_inv.preprocessing.dead_sound import Stretches, is_heard

RATE = 50

Summary = Mapping[str, np.ndarray]

_THUMBNAIL = (16, 16)
_KEPT_COMPONENTS = 24
_SAMPLE_RATE = 10_000
_WINDOW = 400
_BANDS = 24
_LOWEST_HZ = 75
_SMOOTH_SECONDS = 0.012
_TREND_SECONDS = 0.125
_LEVEL_SECONDS = 0.06
_MOVEMENT_COMPONENTS = 8
_SOUND_COMPONENTS = 8


@dataclass(frozen=True)
class SyncSignals:
    """One file's whitened `(T, K)` movement and `(N, F)` sound, zero where there is none."""

    movement: np.ndarray
    sound: np.ndarray
    breaks: np.ndarray
    """The times at which the movement resumes after frames that are not usable."""

    def retimed(self, clock: ClockMap) -> SyncSignals:
        """With the movement laid along the sound."""
        if clock == ClockMap():
            return self
        frames, times, counts = clock.place(sample_times(len(self.movement), RATE))
        grid = sample_times(max(round(times[-1] * RATE), 0) + 1, RATE)
        columns = (self.movement[frames] * counts[:, None]).T
        movement = np.array([np.interp(grid, times, each, 0, 0) for each in columns], np.float32)
        return SyncSignals(movement.T.copy(), self.sound, clock.to_sound(self.breaks))


def summarise(
    frames: np.ndarray, times: np.ndarray, usable: np.ndarray, sound: Sound, dead: Stretches = ()
) -> dict[str, np.ndarray]:
    """Reduce one file to the few arrays that `estimate_offsets` needs.

    `frames` is `(T, H, W)` aligned and cropped pictures or `(T, channels)` coil positions, at
    `(T,)` `times`. Those that are not `usable` are ignored, and may hold NaN. So is `dead` sound.
    """
    if frames.ndim == 3:
        frames = _thumbnails(frames)
    movement = _movement_changes(frames, times, usable)
    axes = np.linalg.eigh(movement.T @ movement)[1][:, -_KEPT_COMPONENTS:].copy()
    return {
        "movement": movement @ axes,
        "axes": axes,
        "sound": _sound_changes(sound, dead),
        "breaks": times[1:][usable[1:] & ~usable[:-1]],
    }


def shared_signals(summaries: Sequence[Summary]) -> list[SyncSignals]:
    """Express all of a speaker's files in the same few uncorrelated components."""
    movement = _whitener(
        (each["axes"] @ _scatter(each["movement"]) @ each["axes"].T for each in summaries),
        _MOVEMENT_COMPONENTS,
    )
    sound = _whitener((_scatter(each["sound"]) for each in summaries), _SOUND_COMPONENTS)
    return [
        SyncSignals(
            _even_out(each["movement"] @ (each["axes"].T @ movement)),
            _even_out(each["sound"] @ sound),
            each["breaks"],
        )
        for each in summaries
    ]


def _thumbnails(frames: np.ndarray) -> np.ndarray:
    """Small flat pictures, freed of flicker."""
    small = np.array(
        [cv2.resize(each, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel() for each in frames],
        dtype=np.float32,
    )
    return small / np.maximum(small.mean(1, keepdims=True), 1)


def _movement_changes(values: np.ndarray, times: np.ndarray, usable: np.ndarray) -> np.ndarray:
    if usable.sum() < 2:
        return np.zeros((1, values.shape[1]), np.float32)
    grid = sample_times(max(int(times[-1] * RATE), 0) + 1, RATE)
    known = values[usable] - values[usable][0]
    known = gaussian_filter1d(known, _SMOOTH_SECONDS / np.median(np.diff(times)), axis=0)
    steady = np.array([np.interp(grid, times[usable], each) for each in known.T], np.float32).T
    present = np.interp(grid, times, usable, left=0) == 1
    return _without_trend(steady) * present[:, None]


def _sound_changes(sound: Sound, dead: Stretches) -> np.ndarray:
    """Changes in the log-mel spectrum up to 5 kHz, which denoised scanner audio still holds."""
    samples = soxr.resample(sound.samples, sound.sample_rate, _SAMPLE_RATE, quality="LQ")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)
    spectra = fft.rfft(windows[:: _SAMPLE_RATE // RATE] * np.hanning(_WINDOW).astype(np.float32))
    power = np.abs(spectra) ** 2 @ mel_filters(_BANDS, _WINDOW, _SAMPLE_RATE, _LOWEST_HZ)
    floor = 1e-3 * power.mean(0) + 1e-7 * power.mean() + 1e-30
    levels, times = np.log1p(power / floor), sample_times(len(power), RATE)
    heard = is_heard(times, dead)
    if heard.any() and not heard.all():
        levels = np.transpose([np.interp(times, times[heard], each[heard]) for each in levels.T])
    return _without_trend(levels.astype(np.float32)) * heard[:, None]


def _without_trend(values: np.ndarray) -> np.ndarray:
    """Keep what changes within a syllable. Slower changes would match at any offset."""
    return values - gaussian_filter1d(values, _TREND_SECONDS * RATE, axis=0, truncate=3)


def _scatter(values: np.ndarray) -> np.ndarray:
    """The scatter matrix with one unit of variance a row, so that no wild file takes over."""
    scatter = values.T @ values
    return scatter * (len(values) / max(np.trace(scatter), 1e-12))


def _whitener(scatters: Iterable[np.ndarray], count: int) -> np.ndarray:
    """The projection that gives the `count` strongest components about the same variance."""
    variances, axes = np.linalg.eigh(np.asarray(sum(scatters)))
    return axes[:, -count:] / np.sqrt(variances[-count:] + 1e-3 * variances[-1] + 1e-12)


def _even_out(values: np.ndarray) -> np.ndarray:
    """Divide by the running level, so that a swallow or a click counts no more than a syllable."""
    power = gaussian_filter1d(np.square(values).mean(1), _LEVEL_SECONDS * RATE)
    return values / np.sqrt(power + 0.3 * power.mean() + 1e-30)[:, None]
