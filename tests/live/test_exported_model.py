"""The model in the browser against the model in Python."""

import base64
import gzip
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import mri_inv

START = (
    "async () => { window.engine = await (await import('engine.js')).start(); await engine.ready; }"
)
PREDICT = """async (content) => {
  const file = new File([Uint8Array.fromBase64(content)], "sound");
  return (await engine.predict(file, () => {})).pictures.toBase64();
}"""
STREAM = """async ([content, rate, chunk]) => {
  const samples = new Float32Array(Uint8Array.fromBase64(content).buffer), shown = [];
  const stream = await engine.stream(rate);
  for (let at = 0, frames = 0; at < samples.length; at += chunk) {
    const { count, picture } = await stream.push(samples.slice(at, at + chunk));
    if (count) shown.push([(frames += count) - 1, picture.toBase64()]);
  }
  return shown;
}"""


@pytest.fixture
def engine(visit, exported):
    page = visit(exported.as_uri())
    page.evaluate(START)
    return page


def text(content):
    return base64.b64encode(content).decode()


def error(pictures, frames):
    shown = np.frombuffer(b"".join(map(base64.b64decode, pictures)), np.uint8)
    return np.sqrt(np.mean((shown.reshape(frames.shape) - frames) ** 2))


def test_frames_are_within_a_grey_level_for_files_as_people_save_them(
    engine, builtin, say, tmp_path
):
    sound = mri_inv.read_audio(say("Peter took a big bag of mangoes"))
    files = {"8000.wav": [1], "16000.wav": [0.02], "44100.flac": [1, 1], "48000.wav": [0, 1]}
    for name, gains in files.items():
        rate = int(Path(name).stem)
        samples = soxr.resample(sound.samples, sound.sample_rate, rate)
        soundfile.write(path := tmp_path / name, np.outer(samples, gains), rate)
        pictures = engine.evaluate(PREDICT, text(path.read_bytes()))
        assert error([pictures], builtin.predict(path).sharp) < 1, name


def test_the_stream_is_pythons_once_the_level_is_known(engine, builtin, say):
    sound, chunk = mri_inv.read_audio(say("Peter took a big bag of mangoes")), 1323
    samples = np.tile(soxr.resample(sound.samples, sound.sample_rate, 44_100), 2)
    shown = engine.evaluate(STREAM, [text(samples.tobytes()), 44_100, chunk])
    stream = mri_inv.Stream(builtin, 44_100)
    chunks = np.split(samples, range(chunk, len(samples), chunk))
    frames = np.concatenate([stream.push(each).sharp for each in chunks])
    numbers, pictures = zip(*shown[len(shown) // 2 :], strict=True)
    assert abs(numbers[-1] - len(frames)) <= 2
    assert error(pictures[:-1], frames[list(numbers[:-1])]) < 1


def test_the_page_is_small_and_holds_no_path(exported):
    html = exported.read_text(encoding="utf-8")
    parts = re.findall(r'data-part="\w+">([^<]+)<', html)
    content = b"".join(gzip.decompress(base64.b64decode(each)) for each in parts) + html.encode()
    assert len(html) < 40e6 < len(content) + 20e6
    for folder in (Path(mri_inv.__file__).parent, sys.prefix, exported.parents[1]):
        assert str(folder).encode() not in content


def test_a_page_that_was_cut_short_says_so(browser, exported, tmp_path):
    (cut := tmp_path / "cut.html").write_bytes(exported.read_bytes()[:3_000_000])
    with browser.new_page() as page:
        page.goto(cut.as_uri())
        page.get_by_text("download it again").wait_for()
        assert page.is_disabled("#listen")
