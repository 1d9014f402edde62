"""The page that `live` serves, for every kind of run, and when its server fails."""

import re
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
import soundfile
from PIL import Image
from scipy import signal

from mri_inv.live import page as live
from mri_inv.live.page import make_live
from mri_inv.web.server import running

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.mark.parametrize("name", ["causal_run", "ema_run"])
def test_a_fitted_run_streams_and_warns_of_a_strange_voice(
    request, visit, servers, say, name, tmp_path
):
    page = visit(servers.enter_context(running(make_live(request.getfixturevalue(name)))))
    expect(page.locator("#caption")).to_contain_text("only heard the phantom")
    page.click("#listen")
    expect(page.locator("#p95")).to_have_text(re.compile(r"^\d+$"))
    assert len({page.locator("#picture").screenshot() for _ in range(4)}) > 1
    samples, rate = soundfile.read(say("a big cap"))
    telephone = signal.sosfilt(
        signal.butter(8, [300, 3400], "bandpass", fs=rate, output="sos"), samples
    )
    soundfile.write(tmp_path / "telephone.wav", telephone, rate)
    page.set_input_files("#file", tmp_path / "telephone.wav")
    expect(page.locator("#status.warn")).to_contain_text("unlike what this model learnt from")


def test_the_view_that_is_chosen_is_the_one_that_is_saved(visit, servers, ema_run, wav):
    page, stills = visit(servers.enter_context(running(make_live(ema_run)))), []
    page.set_input_files("#file", wav)
    page.locator("#position").fill("0.5")
    for view in ("See-through", "Face", "See-through"):
        page.get_by_role("button", name=view).click()
        with page.expect_download() as download:
            page.click("#still")
        stills.append(np.array(Image.open(download.value.path())))
    assert (stills[0] == stills[2]).all()
    assert (stills[0] != stills[1]).mean() > 0.05


def test_a_stopped_server_is_named_and_a_recording_outlasts_it(visit, servers, ema_run, causal_run):
    page = visit(address := servers.enter_context(running(make_live(ema_run))))
    status, port = page.locator("#status"), urlsplit(address).port
    page.click("#record")
    expect(page.locator("#record")).to_contain_text("Finish (1 of")
    servers.close()
    expect(status).to_contain_text("The server is not answering")
    page.click("#listen")
    expect(status).to_contain_text("The server is not answering")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save sound").click()
    assert soundfile.info(download.value.path()).duration > 1

    with running(make_live(causal_run), port=port):
        expect(status).to_contain_text("another run")
        page.click("#listen")
        expect(status).to_contain_text("another run")
    servers.enter_context(running(make_live(ema_run), port=port))
    expect(status).to_have_text("The server is back.")
    page.get_by_role("button", name="Recording 1", exact=True).click()
    expect(page.locator("#timeline")).to_be_visible()


def test_a_hung_server_is_noticed_also_in_full_screen(visit, servers, ema_run, monkeypatch):
    page, freed = visit(servers.enter_context(running(make_live(ema_run)))), threading.Event()
    servers.callback(freed.set)
    page.click("#enlarge")
    page.click("#record")
    expect(page.locator("aside")).to_be_hidden()
    expect(page.locator("#status")).to_contain_text("Recording")
    expect(page.locator("#status")).to_be_in_viewport()
    monkeypatch.setattr(live, "_answer", lambda *_: freed.wait() and bytes(12))
    expect(page.locator("#status")).to_contain_text("stopped answering")
    expect(page.locator("#listen")).to_contain_text("Speak")
