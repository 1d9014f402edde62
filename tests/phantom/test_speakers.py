import librosa
import numpy as np
import pytest

import mri_inv
from mri_inv.phantom.person import names, person
from mri_inv.phantom.take import simulate_take
from mri_inv.phantom.tract import PIXEL_MM


@pytest.mark.parametrize("name", names(6))
def test_each_speaker_has_a_pitch_and_a_tract_of_their_sex_and_closes_it(name):
    take = simulate_take(sentences=2, speaker=name)
    pitch = librosa.yin(take.ema_sound.samples, fmin=70, fmax=400, sr=20_000, hop_length=200)
    vowels = [round(50 * (e.start + e.end)) for e in take.labels if e.phone[:1] in tuple("aeiou")]
    assert np.median(pitch[vowels]) == pytest.approx(person(name).voice.pitch, rel=0.2)
    steps = np.diff((take.truth.inner + take.truth.outer) / 2, axis=1)
    length = PIXEL_MM * np.linalg.norm(steps, axis=2).sum(1).mean()
    assert (length > 160) == name.startswith("m")
    assert (take.truth.constrictions.min(0)[:3] < 0.3).all()


def test_speakers_differ_and_more_of_them_leave_the_first_as_she_was(tmp_path):
    one, three = (mri_inv.simulate(tmp_path / str(n), sentences=1, speakers=n) for n in (1, 3))
    assert mri_inv.list_speakers(three) == ["F1", "F2", "M1"]
    for file in one.rglob("*.avi"):
        assert file.read_bytes() == (three / file.relative_to(one)).read_bytes()
    assert len({file.read_text() for file in three.glob("MRI/**/*.trans")}) == 3
