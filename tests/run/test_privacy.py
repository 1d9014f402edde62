"""The phantom, passed off as a person whose every name is telling."""

import base64
import io
import re
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from matplotlib.text import Text

from mri_inv import evaluate, load_run, open_speaker
from mri_inv.cli import main
from mri_inv.viz import report as report_module
from mri_inv.viz.privacy import sendable
from tests.browser import chromium, page  # noqa: F401

SECRET = "Jane"


@pytest.fixture(scope="module", params=["mri", "ema"])
def folder(request, corpus, tmp_path_factory):
    root = tmp_path_factory.mktemp(SECRET)
    (home := root / "corpus" / f"{SECRET}Doe").mkdir(parents=True)
    for number, take in enumerate(open_speaker(corpus, "f1", kind=request.param).recordings):
        for file in (take.movement, take.audio, take.labels):
            shutil.copy(file, home / f"{SECRET}_{number}{file.suffix}")
    shutil.copy(take.audio, home / f"{SECRET}_stray.wav")
    (offsets := root / f"{SECRET}.csv").write_text(f"recording,audio_offset\n{SECRET}_1,0.05\n")
    words = ["fit", "speaker", home.name, "--corpus", home.parent, "--model", "linear"]
    main([str(word) for word in (*words, "--offsets", offsets, "--out", root / "run")])
    return root / "run"


def media(path, kind):
    found = re.findall(rf'data:{kind}/\w+;base64,([^"]+)', path.read_text("utf-8"))
    return [base64.b64decode(each) for each in found]


def streams(video):
    with av.open(io.BytesIO(video)) as file:
        return [stream.type for stream in file.streams]


def test_what_can_be_sent_has_no_name_no_path_and_no_sound(folder):
    sent = [folder / name for name in ("report.html", "results.txt", "test.mp4")]
    for path in (*sent, *folder.glob("tables/*"), *folder.glob("figures/*")):
        content = re.sub(rb"base64,[^\"]+", b"", path.read_bytes())
        assert SECRET.lower().encode() not in content.lower(), path
    (video,) = media(folder / "report.html", "video")
    assert (video, streams(video)) == ((folder / "test.mp4").read_bytes(), ["video"])
    figures = {path.read_bytes() for path in folder.glob("figures/*.png")}
    assert set(media(folder / "report.html", "image")) == figures


def test_the_figures_that_can_be_sent_draw_and_name_no_recording(folder):
    report = evaluate(load_run(folder)).sendable
    trials = report.models[0].trials
    recorded = np.concatenate([each.actual for each in trials])
    drawings = report_module.figures_of(report)
    assert "heads" not in drawings
    for draw in drawings.values():
        assert not any(SECRET in text.get_text() for text in draw().findobj(Text))
    if report.target.kind == "mri":
        height, width = report.target.shape
        mosaic = drawings["frames"]().axes[0].images[0].get_array()
        assert len(mosaic) == height
        assert not (recorded == mosaic[:, :width].ravel()).all(1).any()
        for axes in drawings["contours"]().axes:
            assert not (recorded == axes.images[0].get_array().ravel()).all(1).any()
        with av.open(folder / "test.mp4") as file:
            assert file.streams.video[0].codec_context.width < 400
    else:
        lines = drawings["trajectories"]().axes[0].lines
        assert [line.get_label() for line in lines] == ["linear"]


def test_text_in_a_models_settings_is_withheld(folder):
    settings = {"data": {"crop": "auto"}, "mine": {"encoders": [f"/{SECRET}"], "width": 3}}
    report = replace(evaluate(load_run(folder)).report, settings=settings)
    assert sendable(report, {}).settings == settings | {
        "mine": {"encoders": "(withheld)", "width": 3}
    }


def test_each_page_says_what_it_is_and_the_private_one_has_the_key(folder, page):  # noqa: F811
    page.goto((folder / "report.html").as_uri())
    assert page.get_by_text("This page can be sent.").is_visible()
    assert page.get_by_text("recording 2: sound is 0.05 s late").is_visible()
    page.eval_on_selector("video", "video => { video.muted = true; return video.play() }")
    page.wait_for_function("document.querySelector('video').currentTime > 0")

    page.goto((folder / "report-private.html").as_uri())
    assert page.get_by_text("This page holds the participant's voice").is_visible()
    assert page.get_by_role("row", name=f"recording 2 {SECRET}_1").is_visible()
    (video,) = media(folder / "report-private.html", "video")
    assert streams(video) == ["video", "audio"]
    assert video == (folder / "private/test.mp4").read_bytes()
