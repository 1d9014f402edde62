import numpy as np
import pytest
import scipy.signal
import soxr

from mri_inv.core.recording import Sound
from mri_inv.features.conditioning import Conditioning, band_limit, bandwidth, condition, low_pass
from mri_inv.features.voice import fit_voice, speech_levels

RUN = Conditioning(20_000, 9_000)


def relative_error(samples, expected):
    return np.linalg.norm(samples[: len(expected)] - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("rate", [20_000, 44_100, 48_000])
@pytest.mark.parametrize("gain", [0.1, 10])
def test_rate_and_gain_of_the_recording_do_not_matter(speech, rate, gain):
    other = soxr.resample(speech.samples, 20_000, rate) * gain
    result = condition(Sound(other.astype(np.float32), rate), RUN)
    assert relative_error(result.samples, condition(speech, RUN).samples[:-2]) < 0.01


def test_long_pauses_do_not_change_the_level(speech):
    padded = Sound(np.pad(speech.samples, (0, 20 * speech.sample_rate)), speech.sample_rate)
    assert relative_error(condition(padded, RUN).samples, condition(speech, RUN).samples) < 0.02


def test_an_empty_room_is_not_amplified_into_speech():
    room = np.random.default_rng(0).normal(0, 0.001, 20_000).astype(np.float32)
    assert condition(Sound(room, 20_000), RUN).samples.std() < 0.003


def test_new_audio_is_cut_to_the_bandwidth_of_denoised_training_audio():
    noise = Sound(np.random.default_rng(0).normal(0, 0.1, 40_000).astype(np.float32), 20_000)
    assert bandwidth(noise) == 9000
    assert bandwidth(condition(noise, Conditioning(20_000, 6_000))) == pytest.approx(6_400, abs=300)


def test_a_whistle_is_stranger_than_the_training_speech_and_silence_has_no_speech(speech):
    heard = condition(speech, RUN)
    voice = fit_voice([speech_levels(heard)])
    whistle = Sound(0.07 * np.sin(np.arange(20_000, dtype=np.float32)), 20_000)
    assert voice.strangeness(heard) < 1 < 1.5 < voice.strangeness(whistle)
    assert voice.strangeness(Sound(np.zeros(20_000, np.float32), 20_000)) is None


@pytest.mark.parametrize("rate", [16_000, 32_000, 48_000, 96_000])
@pytest.mark.parametrize("length", [1, 2, 100, 1001, 1002])
def test_a_whole_ratio_of_rates_gives_what_scipy_does(rate, length):
    samples = np.float32(np.random.default_rng(0).normal(size=length))
    conditioning = Conditioning(16_000, 7000)
    taps = low_pass(conditioning, rate, np.lcm(rate, 16_000))
    theirs = scipy.signal.upfirdn(taps, samples)[len(taps) // 2 :][: length : rate // 16_000]
    np.testing.assert_allclose(
        band_limit(Sound(samples, rate), conditioning).samples, theirs, atol=1e-5
    )


def test_the_lowest_sample_rate_that_is_read_can_be_conditioned():
    hum = np.sin(np.arange(1000, dtype=np.float32))
    assert condition(Sound(hum, 1000), Conditioning(16_000, 8000)).samples.std() > 0.01
