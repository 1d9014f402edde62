from fractions import Fraction

import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.recording import Sound
from mri_inv.core.time import frame_times
from mri_inv.features.lsp import LspWindow, lpc_to_lsp

RATE = 20_000
FPS = Fraction(1159, 50)


def lsp_by_roots(lpc):
    forward, backward = np.append(lpc, 0), np.append(0, lpc[::-1])
    angles = np.angle(np.append(np.roots(forward + backward), np.roots(forward - backward)))
    return np.sort(angles[(angles > 1e-7) & (angles < np.pi - 1e-7)])


def all_pole(radii, angles):
    poles = np.multiply(radii, np.exp(1j * np.asarray(angles)))
    return np.poly(np.append(poles, poles.conj())).real


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 20), st.integers(0, 1000))
def test_lsps_are_the_roots_of_the_sum_and_difference_polynomials(pairs, seed):
    rng = np.random.default_rng(seed)
    angles = (np.arange(pairs) + rng.uniform(0.1, 0.9, pairs)) * np.pi / pairs
    lpc = all_pole(rng.uniform(0.5, 0.99, pairs), angles)
    np.testing.assert_allclose(lpc_to_lsp(lpc[None])[0], lsp_by_roots(lpc), atol=1e-7)


def test_a_planted_filter_is_recovered():
    lpc = all_pole([0.9, 0.9, 0.85], [0.5, 1.3, 2.3])
    noise = np.random.default_rng(0).normal(0, 0.05, 2 * RATE)
    sound = Sound(scipy.signal.lfilter([1], lpc, noise).astype(np.float32), RATE)
    values = LspWindow(order=6).features(sound, frame_times(40, FPS)).values
    np.testing.assert_allclose(values.reshape(-1, 7)[:, :6].mean(0), lsp_by_roots(lpc), atol=0.015)


@pytest.mark.parametrize(
    "wave",
    [np.zeros_like, np.ones_like, np.sin, lambda t: np.clip(50 * np.sin(t / 7), -1, 1)],
    ids=["silence", "DC", "tone", "clipping"],
)
def test_degenerate_sound_gives_finite_ordered_lsps(wave):
    sound = Sound(wave(np.arange(RATE // 2) * 0.3).astype(np.float32), RATE)
    values = LspWindow().features(sound, frame_times(12, FPS)).values
    assert values.shape == (12, 250)
    assert np.isfinite(values).all()
    lsps = values.reshape(-1, 25)[:, :24]
    assert (np.diff(lsps) >= 0).all()
    assert 0 <= lsps.min() <= lsps.max() <= np.pi


def test_windows_do_not_drift_from_their_frames():
    times = frame_times(3, FPS, first=40_000)
    samples = np.zeros(round(times[-1] * RATE), np.float32)
    samples[round(times[1] * RATE)] = 1
    energy = LspWindow().features(Sound(samples, RATE), times).values[1, 24::25]
    assert energy[4] == pytest.approx(energy[5], abs=0.05)
    assert energy.argmax() in (4, 5)
