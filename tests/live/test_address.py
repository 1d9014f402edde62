import gc
import webbrowser
from dataclasses import replace

import torch

from mri_inv.live.page import serve_live


def test_a_restart_takes_up_the_old_address_only_for_the_same_run(ema_run, monkeypatch, tmp_path):
    addresses = []

    def note_and_interrupt(url):
        addresses.append(url)
        raise KeyboardInterrupt

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setenv("MRI_INV_DATA", str(tmp_path))
    monkeypatch.setattr(webbrowser, "open", note_and_interrupt)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    refitted = replace(ema_run, manifest=replace(ema_run.manifest, weights_digest="other"))
    for run in (ema_run, refitted, ema_run):
        serve_live(run)
    assert addresses[0] == addresses[2] != addresses[1]
