"""What keeps memory bounded changes no number, and what cannot fit is refused."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import mri_inv
import mri_inv.run.fit as fitting
from mri_inv.core import blocks


def test_small_blocks_give_the_same_fit_and_scores(corpus, tmp_path, monkeypatch):
    speaker, scores = mri_inv.open_speaker(corpus, "f1"), []
    for values in (2**22, 20_000):
        monkeypatch.setattr(blocks, "_VALUES", values)
        run = mri_inv.fit(
            speaker, "linear", out=tmp_path / str(values), settings="test_fraction=0.5"
        )
        test = run.metrics["test"]
        scores.append([test[name] for name in ("frames", "rmse", "jitter", "ssim")])
        scores[-1] += [*test["intervals"]["pixel_rmse"], test["speech"]["explained"]]
    np.testing.assert_allclose(*scores, rtol=1e-4)


def test_a_fit_that_cannot_be_held_is_refused_before_it_writes(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=0.701e9))
    with pytest.raises(mri_inv.MriInvError, match=r"needs over 0\.7 GB.*smaller --crop"):
        mri_inv.fit(mri_inv.open_speaker(corpus, "f1"), out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_the_weights_are_saved_before_scoring(corpus, tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    speaker = mri_inv.open_speaker(corpus, "f1", kind="ema")
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "assess", exhausted)
        with pytest.raises(MemoryError):
            mri_inv.fit(speaker, "mean", out=tmp_path)
    saved = (tmp_path / "model.safetensors").read_bytes()
    mri_inv.fit(speaker, "mean", out=tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() == saved
