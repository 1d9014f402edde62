import av
import numpy as np
import pytest

import mri_inv
from mri_inv import MriInvError, Sound


@pytest.fixture(scope="module")
def words(say):
    """The second starts half a second later."""
    first, second = (mri_inv.read_audio(say(each)) for each in ("a pea", "a key"))
    return [first, Sound(np.pad(second.samples, (second.sample_rate // 2, 0)), second.sample_rate)]


@pytest.fixture(scope="module")
def contrast(builtin, words):
    return mri_inv.contrast(builtin, words)


def test_words_are_brought_into_step_and_stilled_in_their_closures(contrast):
    first, second = contrast.sheet.words
    assert second.delay == pytest.approx(0.5, abs=0.07)
    assert (first.phone, second.phone) == ("p", "k")
    assert np.interp(first.moment, first.times, first.traces["lips"]) < 1
    assert np.interp(second.moment, second.times, second.traces["tongue_body"]) < 1


def test_the_video_plays_each_words_sound_in_turn(contrast, tmp_path):
    with av.open(contrast.save(tmp_path / "a.mp4", slow=1)) as video:
        assert video.duration / 1e6 == pytest.approx(2 * np.ptp(contrast.sheet.span), abs=0.1)
    halves = np.array_split(mri_inv.read_audio(tmp_path / "a.mp4").samples, 2)
    assert min(map(np.std, halves)) > 0.01


@pytest.mark.parametrize(("name", "start"), [("builtin-avatar", b"%PDF"), ("mri_run", b"\x89PNG")])
def test_any_run_gives_a_still_and_never_replaces_a_file(request, words, tmp_path, name, start):
    run = request.getfixturevalue(name) if "_" in name else mri_inv.load_run(name)
    made = mri_inv.contrast(run, words, texts=["a pea", "$a$ key"])
    path = made.save(tmp_path / f"a.{start[1:].decode().lower()}")
    assert path.read_bytes().startswith(start)
    with pytest.raises(MriInvError, match="already"):
        made.save(path)


@pytest.mark.parametrize(("seconds", "cause"), [(1, "no speech was heard"), (11, "over the limit")])
def test_silence_and_long_sounds_are_refused(builtin, words, seconds, cause):
    with pytest.raises(MriInvError, match=f"sound 2: .*{cause}"):
        mri_inv.contrast(builtin, [words[0], Sound(np.zeros(8000 * seconds, np.float32), 8000)])
