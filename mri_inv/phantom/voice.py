"""Sound from the tube: voicing with intonation, breath, frication and bursts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import fft

from mri_inv.phantom.babble import Segment
from mri_inv.phantom.gestures import RATE, per_segment, smooth, wander
from mri_inv.phantom.person import Voice
from mri_inv.phantom.phones import PHONES, VOWELS
from mri_inv.phantom.tract import Posture
from mri_inv.phantom.tube import Tube, transfer

SAMPLE_RATE = 20_000

_HOP = SAMPLE_RATE // RATE
_FFT = 5 * _HOP
_BLOCK = 96
_HERTZ = fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
_WINDOW = np.hanning(2 * _HOP + 1)[:-1].astype(np.float32)
_CORNER_HZ, _HIGHEST_HARMONIC_HZ = 5000, 6800
_GAIN = 0.022
_SCANNER_PERIOD = 120
"""Samples between the scanner's excitations, 6 ms apart."""


def speak(
    segments: Sequence[Segment],
    times: np.ndarray,
    posture: Posture,
    tube: Tube,
    rng: np.random.Generator,
    voice: Voice = Voice(),
) -> np.ndarray:
    """Float32 samples from time 0 to the last of `times`."""
    speaking = smooth(
        per_segment([each.phone in PHONES for each in segments], segments, times), 0.012
    )
    pitch, loudness = _intonation(segments, times, rng)
    loudness *= speaking
    narrowest = tube.areas.min(1)
    pressure = _oral_pressure(narrowest + tube.port, posture.glottis)
    voicing = loudness * (1 - posture.glottis / 0.7).clip(0) * (1 - 0.75 * np.sqrt(pressure))
    breath = loudness * (voice.breath + 0.13 * posture.glottis) * (1 - pressure)
    # A jet from the grooved tongue tip strikes the teeth, and is far louder than any other.
    sibilance = posture.tip.effort**4 * np.interp(posture.tip.place, [-1, -0.4], [0, 1])
    frication = loudness * pressure * np.sqrt(narrowest.clip(0, 0.4)) * (0.6 + 1.1 * sibilance)

    pulses = _glottal_pulses(_to_samples(voice.pitch * pitch), voice)
    noise = rng.standard_normal(len(pulses), dtype=np.float32)
    glottal = _to_samples(voicing) * pulses + _to_samples(breath) * noise
    turbulent = _to_samples(frication) * noise[::-1]
    return _GAIN * _through_tube(glottal, turbulent, tube, np.flatnonzero(speaking > 1e-3))


def room_noise(count: int, rng: np.random.Generator) -> np.ndarray:
    """The hiss of a quiet recording."""
    return 2e-4 * rng.standard_normal(count, dtype=np.float32)


def scanner_noise(count: int, rng: np.random.Generator) -> np.ndarray:
    """What noise cancellation leaves of the gradients: a buzz that swells and fades, and hiss."""
    hertz = fft.rfftfreq(_SCANNER_PERIOD, 1 / SAMPLE_RATE)
    spectrum = hertz / (1 + (hertz / 1100) ** 3) * np.exp(2j * np.pi * rng.random(len(hertz)))
    period = fft.irfft(spectrum).astype(np.float32)
    swell = _to_samples(np.exp(0.3 * wander(count // _HOP + 2, 0.3, rng)))[:count]
    return 4e-4 * swell * np.resize(period / period.std(), count) + 2 * room_noise(count, rng)


def _to_samples(track: np.ndarray) -> np.ndarray:
    track = track.astype(np.float32)[:, None]
    return (track[:-1] + np.diff(track, axis=0) * np.arange(_HOP, dtype=np.float32) / _HOP).ravel()


def _intonation(
    segments: Sequence[Segment], times: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Relative pitch and loudness: both sink through a sentence and rise on its accents."""
    accents = [rng.uniform(0.3, 1) * (each.stressed and each.phone in VOWELS) for each in segments]
    accent = smooth(per_segment(accents, segments, times), 0.05)
    decline = np.zeros(len(times))
    silences = [each for each in segments if each.phone == "sil"]
    for before, after in pairwise(silences):
        rows = times > (before.start + before.end) / 2
        knots = [before.end, after.start - 0.4, after.start]
        ending = 3 if rng.random() < 0.15 else -5
        decline[rows] = np.interp(times[rows], knots, [1.5, -1.5, ending]) + rng.normal(0, 0.7)
    drift, jitter = wander(len(times), 0.12, rng), rng.normal(0, 0.12, len(times))
    semitones = decline + 5 * accent + 0.7 * drift + jitter
    decibels = 0.6 * decline + 5 * accent + wander(len(times), 0.15, rng)
    return 2 ** (semitones / 12), 10 ** (decibels / 20)


def _oral_pressure(outlet: np.ndarray, glottis: np.ndarray) -> np.ndarray:
    """The share of lung pressure behind the constriction. It outlasts a release: the burst."""
    inlet = 0.08 + 0.2 * glottis
    steady = inlet**2 / (inlet**2 + outlet**2)
    lag = np.exp(-np.arange(8) / 1.5)
    return np.convolve(steady, lag / lag.sum())[: len(steady)]


def _glottal_pulses(pitch: np.ndarray, voice: Voice) -> np.ndarray:
    """The slope of the glottal flow: a Rosenberg pulse, band-limited and read from a table."""
    size, harmonics, open_share = 2048, round(_HIGHEST_HARMONIC_HZ / voice.pitch), voice.open_share
    phase = np.arange(size) / (size * open_share)
    spectrum = fft.rfft(np.where(phase < 1, 2 * phase - 3 * phase**2, 0))[:harmonics]
    falling = 1 + 1j * np.arange(harmonics) / (_CORNER_HZ / voice.pitch)
    table = 4 * fft.irfft(spectrum / falling, size).astype(np.float32)
    cycles = np.cumsum(pitch, dtype=float) / SAMPLE_RATE
    return table[(cycles * size).astype(np.int64) % size]


def _through_tube(
    glottal: np.ndarray, turbulent: np.ndarray, tube: Tube, active: np.ndarray
) -> np.ndarray:
    """Filter the window centred on each active posture by that posture's tube, and add them up."""
    padded = np.pad([glottal, turbulent], ((0, 0), (_HOP, _HOP)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * _HOP, axis=1)[:, ::_HOP]
    hops = np.zeros((windows.shape[1] + _FFT // _HOP, _HOP), np.float32)
    for rows in np.split(active, range(_BLOCK, len(active), _BLOCK)):
        from_glottis, from_front = transfer(Tube(*(track[rows] for track in tube)), _HERTZ)
        voice, noise = fft.rfft(windows[:, rows] * _WINDOW, _FFT)
        pieces = fft.irfft(voice * from_glottis + noise * from_front)
        for lag, piece in enumerate(np.split(pieces, _FFT // _HOP, axis=1)):
            hops[rows + lag] += piece
    return hops.ravel()[_HOP : _HOP + len(glottal)]
