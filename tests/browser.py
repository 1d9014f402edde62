"""A page in real Chromium. Test modules import both fixtures: `chromium` and `page`."""

import shutil

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)


def launch(playwright, *flags):
    """The Chromium on PATH, cut off from all but loopback; skips the test when there is none."""
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    return playwright.chromium.launch(executable_path=path, args=[*_OFFLINE, *flags])


def launch_with_microphone(playwright, wav):
    """Its microphone plays `wav` in a loop."""
    flags = (
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={wav.absolute()}",
    )
    return launch(playwright, *flags)


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=30_000)  # a busy machine is not a failure
    with api.sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(chromium):
    """A fresh page, which fails the test if a script throws there or in a tab beside it."""
    with chromium.new_context(viewport={"width": 1400, "height": 900}) as context:
        errors = []
        context.on("weberror", lambda thrown: errors.append(thrown.error))
        yield context.new_page()
    assert not errors
