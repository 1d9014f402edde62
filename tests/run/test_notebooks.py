"""What Python callers give and get: arrays, lists, frames, figures and inline views."""

import base64
import io
import re

import av
import numpy as np
import pytest
import soundfile
import torch
from scipy.ndimage import map_coordinates

import mri_inv


@pytest.fixture(scope="module")
def word(speech):
    return mri_inv.Sound(speech.samples[:30_000], speech.sample_rate)


@pytest.fixture(scope="module")
def prediction(mri_run, word):
    return mri_run.predict(word)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.astype(float),
        lambda x: x.tolist(),
        torch.from_numpy,
        lambda x: np.column_stack([x, 0 * x]),
        lambda x: np.stack([x, x]),
        lambda x: (x * 2**31).astype(np.int32),
    ],
)
def test_samples_may_come_as_any_library_gives_them(form, mri_run, word, prediction):
    samples, rate = form(word.samples), word.sample_rate
    for made in (
        mri_run.predict(samples, sample_rate=rate),
        mri_run.predict((samples, rate)),
        mri_run.predict((rate, samples)),
    ):
        np.testing.assert_allclose(made.frames, prediction.frames, atol=0.05)


@pytest.mark.parametrize(
    ("audio", "rate", "message"),
    [
        (np.ones(9000), None, "give its sample_rate"),
        (np.ones(9000), 16, "outside"),
        (np.ones((2, 2, 9000)), 16000, "not .2, 2, 9000"),
        (np.full(9000, np.nan), 16000, "finite"),
        ({"a": 1}, 16000, "from dict values"),
        ([], None, "empty"),
        (["nowhere.wav"], None, "no such file"),
    ],
)
def test_what_is_no_sound_is_refused(mri_run, audio, rate, message):
    with pytest.raises(mri_inv.MriInvError, match=message):
        mri_run.predict(audio, sample_rate=rate)


def test_a_list_keeps_its_order_and_a_folder_names_its_bad_files(mri_run, word, tmp_path):
    soundfile.write(tmp_path / "b.wav", word.samples[:9000], word.sample_rate)
    (tmp_path / "a.wav").touch()
    several = mri_run.predict([word, tmp_path / "b.wav"])
    assert [(each.name, len(each.times)) for each in several] == [("sound 1", 35), ("b.wav", 10)]
    assert len(several.to_frame()) == 45 * 5
    folder = mri_run.predict(tmp_path)
    assert (len(folder), list(folder.failed)) == (1, ["a.wav"])
    assert folder["b.wav"].traces.equals(several[1].traces)


def test_contours_lie_on_edges_of_the_frames(prediction, mri_run, ema_run, word):
    crop, points = mri_run.target.crop, prediction.contours.query("frame == 20")
    shares = mri_run.profile.tract.shares(prediction.sharp[20])
    x, y = (points[["x", "y"]].to_numpy() - crop[:2]).T
    assert len(x) > 30
    np.testing.assert_allclose(map_coordinates(shares, [y, x], order=1), 0.5, atol=0.01)
    with pytest.raises(mri_inv.MriInvError, match="has no contours"):
        _ = ema_run.predict(word).contours


def test_a_long_prediction_plays_its_beginning(mri_run, word):
    long = mri_run.predict((np.tile(word.samples, 15), word.sample_rate))
    content = re.search('base64,(.*?)"', long._repr_html_())[1]
    with av.open(io.BytesIO(base64.b64decode(content))) as video:
        assert video.duration / 1e6 == pytest.approx(20, abs=0.1)
        assert len(video.streams.audio) == 1


def test_results_are_short_in_print_and_tables_inline(prediction, mri_run, builtin, corpus):
    speaker = mri_inv.open_speaker(corpus, "f1", fps="23.18", exclude="*6_010")
    check, evaluation = mri_inv.check(speaker), mri_inv.evaluate(mri_run)
    assert all(
        len(repr(e)) < 200 for e in (prediction, mri_run, builtin, speaker, check, evaluation)
    )
    assert "model head" in builtin._repr_html_()
    error = mri_run.metrics["test"]["pixel_rmse"]
    assert all(f"<td>{error:.2f}</td>" in each._repr_html_() for each in (mri_run, evaluation))
    assert mri_run.to_frame()["arch2"][0] == round(error, 2)
    assert evaluation.to_frame()["Pixel RMSE (grey levels)"][1] == round(error, 2)
    assert check.to_frame().fps.tolist() == [23.18]


def test_figures_draw_the_traces_and_save_as_usual(prediction, mri_run, tmp_path):
    figure = prediction.figure()
    np.testing.assert_array_equal(figure.axes[1].lines[0].get_ydata(), prediction.traces.tongue_tip)
    evaluation = mri_inv.evaluate(mri_run)
    for each in (figure, evaluation.figure("contours")):
        each.savefig(tmp_path / "a.svg")
        assert each._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(mri_inv.MriInvError, match=r"choose from .*constrictions"):
        evaluation.figure("tongue")
