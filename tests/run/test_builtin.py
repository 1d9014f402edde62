import csv
import shutil

import av
import numpy as np
import pytest

import mri_inv
from mri_inv import Label, MriInvError, Sound
from mri_inv.cli import main
from mri_inv.features.phones import STOPS, VOWELS
from mri_inv.phantom import model_head
from mri_inv.phantom.following import recite
from mri_inv.viz.avatar import anatomy

SILENCE = Sound(np.zeros(16_000, np.float32), 16_000)


@pytest.fixture(scope="module")
def avatar():
    return mri_inv.load_run("builtin-avatar")


@pytest.fixture(params=["builtin", "avatar"])
def run(request):
    return request.getfixturevalue(request.param)


def frame(run, phone, vowel="ah"):
    """In the first half of a phone between vowels."""
    draw = model_head.pictures if run.target.channels == () else model_head.coil_tracks
    return draw(recite([vowel, phone, vowel], 8))[10].numpy()


def widths(run, phone, vowel="ah"):
    return run.profile.widths(frame(run, phone, vowel).reshape(1, -1))[0]


@pytest.mark.parametrize("vowel", ["iy", "aa", "uw"])
def test_every_stop_closes_at_its_place_alone_and_only_nasals_open_the_velum(run, vowel):
    for place, phones in enumerate(STOPS):
        for phone in phones.split():
            measured = widths(run, phone, vowel)
            assert np.flatnonzero(measured[:3] < 1).tolist() == [place], phone
            assert (measured[4] > 3) == (phone in ("m", "n", "ng")), phone


def test_vowels_and_fricatives_leave_the_airway_open(run):
    for phone in (*VOWELS, "f", "th", "s", "sh", "r", "w"):
        assert widths(run, phone)[:3].min() >= 1, phone


@pytest.mark.parametrize("pair", ["s sh", "l r", "f p", "iy uw", "s th", "ao aa"])
def test_a_teachers_pairs_differ_by_over_half_a_square_centimetre_of_picture(builtin, pair):
    first, second = (frame(builtin, phone) > 60 for phone in pair.split())
    assert (first != second).sum() * builtin.target.pixel_mm**2 > 50


def test_the_avatars_tongue_touches_its_drawn_palate_where_its_width_is_zero(avatar):
    def room(phone):
        pose = avatar.profile.rig.pose(frame(avatar, phone))
        x, y = (anatomy.TONGUE + pose[anatomy.FIRST_TONGUE :].reshape(-1, 2)).T
        return (np.interp(x, *anatomy.roof(0)[::-1].T) - y)[(x < -25) & (x > -65)].min()

    assert room("k") < 0.5 < 1.5 < room("iy")


def test_silence_gives_the_head_at_rest(builtin, caplog):
    prediction = builtin.predict(SILENCE)
    rest = builtin.target.crop.of(builtin.profile.head)
    assert np.abs(prediction.sharp - rest).mean() < 1
    assert "no speech was heard" in caplog.text


@pytest.mark.parametrize(("text", "place"), [("a pea", 0), ("a tea", 1), ("a key", 2)])
def test_a_voice_that_it_never_heard_closes_the_right_place(run, say, text, place, caplog):
    sharp = run.predict(say(text)).sharp
    narrowest = run.profile.widths(sharp.reshape(len(sharp), -1))[:, :3].min(0)
    assert np.flatnonzero(narrowest < 0.5).tolist() == [place]
    assert not caplog.text


def test_the_command_needs_no_folder_and_writes_traces_and_video(tmp_path, monkeypatch, say):
    monkeypatch.chdir(tmp_path)
    for name, out in (("builtin", "a.csv"), ("builtin", "a.mp4"), ("builtin-avatar", "b.csv")):
        main(["predict", name, str(say("map")), "-o", out])
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert min(float(row["lips (mm)"]) for row in rows) < 1
    with av.open("a.mp4") as video:
        assert video.streams.video[0].frames == len(rows)


def test_its_pictures_say_that_the_head_is_a_model(builtin):
    assert "model head" in builtin.profile.compositor().remark


def test_a_run_in_a_folder_of_that_name_is_opened_instead(ema_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ema_run.folder, "builtin")
    assert mri_inv.load_run("builtin").model.name == "linear"


def test_it_has_no_scores(builtin, corpus):
    for ask in (lambda: builtin.metrics, lambda: mri_inv.evaluate(builtin, corpus)):
        with pytest.raises(MriInvError, match="its head is a model"):
            ask()


def test_guided_frames_of_a_long_sound_have_no_seam_between_pieces(avatar):
    phones = ["p", "ay", "k", "iy", "n"] * 44
    labels = [Label(n / 10, (n + 1) / 10, each) for n, each in enumerate(phones)]
    sharp = avatar.predict(Sound(np.tile(SILENCE.samples, 22), 16_000), labels=labels).sharp
    np.testing.assert_allclose(sharp[1950:2050], sharp[950:1050], atol=1e-3)
