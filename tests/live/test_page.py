import re
from contextlib import ExitStack

import av
import pytest
import soundfile

from mri_inv.live.page import make_live
from mri_inv.web.server import running
from tests.browser import launch

api = pytest.importorskip("playwright.sync_api")
expect = api.expect


@pytest.fixture(scope="module")
def wav(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "speech.wav"
    soundfile.write(path, speech.samples[10_000:40_000], speech.sample_rate)
    return path


@pytest.fixture(scope="module")
def visit(wav):
    """Opens a run's live page in Chromium, whose microphone plays `wav`."""
    expect.set_options(timeout=30_000)
    flags = "--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={wav}"
    with api.sync_playwright() as playwright, ExitStack() as servers:
        browser = launch(playwright, *flags)

        def opened(run, permissions=("microphone",)):
            for context in browser.contexts:
                context.close()
            page = browser.new_page(permissions=permissions)
            page.goto(servers.enter_context(running(make_live(run))))
            expect(page.locator("#status")).to_contain_text("Start the microphone")
            return page

        yield opened


def picture(page):
    return page.locator("#picture").screenshot()


@pytest.mark.parametrize("name", ["causal_run", "ema_run", "builtin"])
def test_the_microphone_moves_the_picture_and_shows_the_latency(request, visit, name):
    page = visit(request.getfixturevalue(name))
    expect(page.locator("#caption")).to_contain_text(
        "a model" if name == "builtin" else "only heard the phantom"
    )
    rest = picture(page)
    page.click("#listen")
    expect(page.locator("#p95")).to_have_text(re.compile(r"^\d+$"))
    assert len({rest, picture(page), picture(page), picture(page)}) > 2


def test_a_recording_is_replayed_slowly_and_saved_as_mp4(visit, causal_run):
    page = visit(causal_run)
    page.click("#record")
    expect(page.locator("#record")).to_contain_text("Finish (1 of")
    page.click("#record")
    expect(page.locator("#status")).to_have_text("Replaying Recording 1")
    page.get_by_role("button", name="½×").click()  # noqa: RUF001
    seconds = float(page.wait_for_function("document.querySelector('#position').max").json_value())
    with page.expect_download() as download:
        page.click("#save")
    with av.open(str(download.value.path())) as video:
        assert video.duration / av.time_base == pytest.approx(2 * seconds, abs=0.2)
        assert len(video.streams.audio) == 1


def test_files_are_predicted_or_refused_and_their_names_stay_text(visit, causal_run, wav):
    page, name = visit(causal_run), "<img src=x onerror=alert(1)>.wav"
    page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": wav.read_bytes()})
    expect(page.locator("#clips button")).to_have_text(name)
    expect(page.locator("#time")).not_to_have_text("0.00 s")
    page.set_input_files("#file", {"name": "notes.wav", "mimeType": "", "buffer": b"not sound"})
    expect(page.locator("#status.bad")).to_contain_text("notes.wav:")


def test_a_refused_microphone_says_what_to_do(visit, causal_run):
    page = visit(causal_run, permissions=())
    page.click("#listen")
    expect(page.locator("#status.bad")).to_contain_text("The microphone was refused. Allow it")
    expect(page.locator("#listen")).to_be_enabled()
