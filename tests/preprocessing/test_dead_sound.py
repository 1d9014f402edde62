import numpy as np
import pytest

from mri_inv import DataSettings, LspWindow, Sound, open_speaker
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.dead_sound import dead_stretches
from mri_inv.preprocessing.prepare import prepare
from tests.planting import write_take


def filled(sound, start, end, value=0.0):
    samples = sound.samples.copy()
    samples[round(start * sound.sample_rate) : round(end * sound.sample_rate)] = value
    return Sound(samples, sound.sample_rate)


@pytest.mark.parametrize("value", [0.0, 0.3])
@pytest.mark.parametrize(("start", "end"), [(1.5, 1.55), (1.2, 2.2), (0.0, 1.5)])
def test_sound_that_stops_dead_is_found(speech, start, end, value):
    (found,) = dead_stretches(filled(speech, start, end, value))
    assert found == pytest.approx((start, end), abs=0.011)


def test_live_sound_and_gated_pauses_are_kept(speech):
    assert dead_stretches(speech) == ()
    times = np.arange(len(speech.samples)) / speech.sample_rate
    gate = np.clip((np.abs(times - 2) - 0.3) / 0.2, 0, 1) ** 3
    assert dead_stretches(Sound((speech.samples * gate).astype("f"), speech.sample_rate)) == ()


def test_frames_without_sound_are_not_learnt_and_do_not_upset_the_sync(long_takes, tmp_path):
    a, b, _ = long_takes
    write_take(tmp_path / "ann/a", a.movie, a.sound)
    write_take(tmp_path / "ann/b", b.movie, filled(b.sound, 2, 12))
    dataset = prepare(open_speaker(tmp_path, "ann"), DataSettings(), Cache(tmp_path / ".cache"))
    checked = dataset.repaired.with_sound[1]
    whole = dataset.whole(checked, LspWindow())
    np.testing.assert_array_equal(whole.mask, np.abs(whole.times - 7) > 5.04)
    assert checked.info.clock.is_constant
    assert checked.info.correction == 0
    assert any("sound is dead, at 2.00 to 12.00 s" in p.message for p in dataset.repaired.problems)
