"""One page, served by `live`, exported and opened as a file, or exported and put on a host."""

import shutil
from contextlib import ExitStack

import pytest
import soundfile
from aiohttp import web

import mri_inv
from mri_inv.live.page import make_live
from mri_inv.web.server import running
from tests.browser import launch_with_microphone


@pytest.fixture(scope="session")
def wav(speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "speech.wav"
    soundfile.write(path, speech.samples[10_000:40_000], speech.sample_rate)
    return path


@pytest.fixture(scope="session")
def words(say, tmp_path_factory):
    """A teacher's folder, in which `key` has its text and one name is markup."""
    folder = tmp_path_factory.mktemp("words")
    shutil.copy(say("key"), folder / "key.wav")
    shutil.copy(say("pea"), folder / "<!--<script>pea.wav")
    (folder / "key.txt").write_text("key")
    (folder / "._key.wav").write_bytes(b"left by macOS")
    return folder


@pytest.fixture(scope="session")
def exported(builtin, words, tmp_path_factory):
    pytest.importorskip("onnxscript")
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    return mri_inv.export_run(
        builtin, tmp_path_factory.mktemp("page") / "page.html", examples=words
    )


@pytest.fixture(scope="module")
def browser(wav):
    """Its microphone plays `wav`."""
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        yield launch_with_microphone(playwright, wav)


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails if a script throws what the page does not report."""
    errors = []

    def opened(address, permissions=("microphone",), **options):
        page = browser.new_page(permissions=permissions, **options)
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: error.name == "Error" or errors.append(error))
        page.goto(address)
        page.get_by_text("Start the microphone").wait_for()
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert not errors


@pytest.fixture(params=["live", "file"])
def address(request, builtin, words, servers):
    if request.param == "live":
        return servers.enter_context(running(make_live(builtin, examples=words)))
    page = request.getfixturevalue("exported")
    if request.param == "file":
        return page.as_uri()
    host = web.Application()
    host.router.add_static("/course", page.parent)
    return servers.enter_context(running(host)) + "course/page.html"
