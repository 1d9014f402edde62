"""What a student does, wherever the model runs."""

import base64
import re

import av
import cv2
import numpy as np
import pytest
import soundfile
from PIL import Image

import mri_inv

expect = pytest.importorskip("playwright.sync_api").expect

everywhere = pytest.mark.parametrize("address", ["live", "file", "host"], indirect=True)


def picture(page, selector="#picture"):
    numbers = page.evaluate(
        """(selector) => {
          const canvas = document.querySelector(selector), { width, height } = canvas;
          const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
          return [height, width, new Uint8Array(data.filter((_, i) => i % 4 === 0)).toBase64()];
        }""",
        selector,
    )
    return np.frombuffer(base64.b64decode(numbers[2]), np.uint8).reshape(numbers[:2])


def open_sound(page, path, status="Replaying"):
    page.set_input_files("#file", path)
    expect(page.locator("#status")).to_contain_text(path.name)
    expect(page.locator("#status")).to_contain_text(status)


def scrub(page, seconds):
    page.locator("#position").fill(f"{round(seconds, 2):g}")
    return page.get_attribute("#position", "aria-valuetext")


def saved(page, key):
    with page.expect_download() as download:
        page.keyboard.press(key)
    return download.value


@everywhere
def test_the_microphone_moves_the_picture_and_nothing_is_sent_away(visit, address):
    page = visit(address)
    expect(page.locator("#caption")).to_contain_text("a model")
    seen = {picture(page).tobytes()}
    page.click("#listen")
    expect(page.locator("#p95")).to_have_text(re.compile(r"^\d+$"))
    while len(seen) < 4 and page.evaluate("performance.now()") < 60_000:
        seen.add(picture(page).tobytes())
    assert len(seen) == 4
    asked = [url for url in page.requests if not url.startswith(("data:", "blob:"))]
    assert all(url.startswith(address) for url in asked)
    assert len(asked) == 1 or address.endswith("/")


def test_a_recording_is_replayed_slowly_and_saved_by_keyboard_alone(visit, address):
    page = visit(address)
    page.keyboard.press("r")
    expect(page.locator("#record")).to_contain_text("Finish (1 of")
    page.keyboard.press("r")
    expect(page.locator("#clips [aria-current=true]")).to_have_text("Recording 1")
    page.keyboard.press("2")
    seconds = float(page.get_attribute("#position", "max"))
    video = saved(page, "s")
    assert video.suggested_filename == "Recording 1 (half speed).mp4"
    with av.open(str(video.path())) as file:
        assert file.duration / av.time_base > 1.9 * seconds
        assert (len(file.streams.audio), len(file.streams.video)) == (1, 1)
    assert Image.open(saved(page, "p").path()).width > 1000
    page.get_by_role("button", name="Save sound of Recording 1").focus()
    assert soundfile.info(saved(page, "Space").path()).duration == pytest.approx(seconds)


def test_the_picture_and_the_phones_are_those_of_predict(visit, address, builtin, say):
    page, prediction = visit(address), builtin.predict(say("a big cap"))
    open_sound(page, say("a big cap"))
    b = next(each for each in prediction.phones if each.phone == "b")
    widths = builtin.profile.widths(prediction.sharp)[:, 0]
    frame = next(i for i, time in enumerate(prediction.times) if time > b.start and widths[i] < 0.5)
    assert scrub(page, prediction.times[frame]).endswith("b, lips closed")
    paint, size = builtin.profile.compositor().bare, builtin.profile.head.shape[::-1]
    shown, right, other = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA).astype(float)
        for each in (picture(page), paint(prediction.sharp[frame]), paint(prediction.sharp[0]))
    )
    assert np.std(shown - right) < 4 < np.std(shown - other) / 3


def test_a_held_word_moves_in_step_with_a_slower_take(visit, address, say, tmp_path):
    sound, slower = mri_inv.read_audio(say("key")), tmp_path / "slower.wav"
    soundfile.write(slower, np.pad(sound.samples, (sound.sample_rate, 0)), 14_000)
    page = visit(address, viewport={"width": 360, "height": 740}, has_touch=True)
    assert page.locator("#examples button").all_inner_texts() == ["<!--<script>pea", "key"]
    page.get_by_role("button", name="key").tap()
    expect(page.locator("#status")).to_have_text("Replaying key (guided by its text)")
    page.tap("#hold")
    open_sound(page, slower)
    moments = {scrub(page, time).split(": ")[1]: time for time in np.arange(1.2, 1.9, 0.03)}
    pairs = []
    for state in ("tongue body closed", "i"):
        scrub(page, next(time for words, time in moments.items() if words.endswith(state)))
        pairs.append(
            [picture(page, f"#{side} canvas").astype(float) for side in ("held", "current")]
        )
    (held_k, own_k), (held_i, own_i) = pairs
    assert np.std(held_k - own_k) < np.std(held_i - own_k)
    assert np.std(held_i - own_i) < np.std(held_k - own_i)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_loop_stays_within_what_is_shown(visit, address, wav):
    page = visit(address)
    open_sound(page, wav)
    scrub(page, 0.7)
    for control in ("#closer", "#closer", "#loop", "#play"):
        page.click(control)
    times = []
    while not (np.diff(times) < 0).any():
        times.append(float(page.input_value("#position")))
    assert 0.45 < min(times) < max(times) < 0.95


def test_bad_sound_and_bad_files_are_explained(visit, address, speech, wav, tmp_path):
    page, rate = visit(address), speech.sample_rate
    sounds = {
        "No speech was heard": np.random.default_rng(0).normal(0, 1e-4, rate),
        "too loud": (speech.samples[:40_000] * 30).clip(-1, 1),
        "limit of 120 s": np.zeros(121 * rate),
    }
    for number, (message, samples) in enumerate(sounds.items()):
        soundfile.write(path := tmp_path / f"{number}.wav", samples, rate)
        open_sound(page, path, message)
    (notes := tmp_path / "notes.wav").write_text("not sound")
    open_sound(page, notes, "notes.wav:")
    (misnamed := tmp_path / "<img src=x onerror=alert(1)>.txt").write_bytes(wav.read_bytes())
    open_sound(page, misnamed)
    expect(page.locator("#clips [aria-current=true]")).to_have_text(misnamed.name)

    tools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    expect(page.locator("#status")).to_contain_text("is a folder")


def test_a_refused_microphone_says_what_to_do(visit, address):
    page = visit(address, permissions=())
    page.click("#listen")
    expect(page.locator("#status.bad")).to_contain_text("The microphone was refused. Allow it")
    expect(page.locator("#listen")).to_be_enabled()
