import numpy as np
import pytest

from mri_inv import Sound
from mri_inv.features.augment import altered_features
from mri_inv.features.conditioning import Conditioning
from mri_inv.features.mel import LogMel


def beeps(seconds, *starts):
    times = np.arange(round(seconds * 16_000)) / 16_000
    sounding = sum((times >= start) & (times < start + 0.1) for start in starts)
    return Sound(np.float32(0.1 * np.sin(2 * np.pi * 1000 * times) * sounding), 16_000)


@pytest.mark.parametrize("look_ahead", [0.005, 0.0175])
def test_a_row_hears_no_further_than_its_reach(look_ahead):
    front_end = LogMel(look_ahead=look_ahead)
    features = front_end.features(beeps(2, 1.003), None)
    heard = features.times[features.values.max(1) > np.log(front_end.floor) + 1e-3]
    past, ahead = front_end.reach
    assert 1.003 - ahead <= heard[0] < 1.023
    assert 1.083 < heard[-1] <= 1.103 + past


def test_a_tone_falls_in_its_band():
    row = LogMel().features(beeps(1, 0.45), None).values[25, :40]
    centres = 700 * np.expm1(np.linspace(*np.log1p(np.array([60, 8000]) / 700), 42)[1:-1])
    assert row.argmax() == np.abs(centres - 1000).argmin()


@pytest.mark.parametrize("seed", range(3))
def test_altered_copies_keep_the_grid_and_the_timing(seed):
    sound, front_end = beeps(12.01, 0.3, 6.3, 11.3), LogMel()
    plain = front_end.features(sound, None)
    altered = altered_features(front_end, sound, np.zeros(0), Conditioning(16_000, 7000), seed)
    np.testing.assert_array_equal(altered.times, plain.times)
    assert not np.allclose(altered.values, plain.values, atol=0.1)
    for start in (0.3, 6.3, 11.3):
        near = altered.between(start - 0.2, start + 0.6)
        assert start - 0.01 < near.times[near.values[:, 13].argmax()] < start + 0.11
