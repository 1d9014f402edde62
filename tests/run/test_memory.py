"""What keeps memory bounded changes no number, and what cannot fit is refused."""

import shutil
import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import mri_inv
import mri_inv.run.fit as fitting
from mri_inv.core import blocks
from mri_inv.run import memory
from mri_inv.run.held_out import repaired_as_fitted
from mri_inv.run.trials import predicted_trials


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


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_the_limit_of_a_container_or_job_counts(corpus, tmp_path, monkeypatch, line, file):
    for name, text in {"own": line, "job/step/memory.max": "max\n", file: "701000000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    with pytest.raises(mri_inv.MriInvError, match=r"can have 0\.7;"):
        mri_inv.fit(mri_inv.open_speaker(corpus, "f1"), out=tmp_path / "run")


def test_predictions_that_the_disk_cannot_hold_are_refused(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e6))
    with pytest.raises(mri_inv.MriInvError, match=r"predictions need over.*MRI_INV_CACHE"):
        mri_inv.compare(mri_inv.open_speaker(corpus, "f1"), out=tmp_path / "all", folds=2)
    assert not list(tmp_path.iterdir())


def test_the_frames_of_trials_take_neither_memory_nor_open_files(corpus, causal_run):
    dataset = repaired_as_fitted(causal_run, mri_inv.open_speaker(corpus, "f1"))
    predicted_trials(causal_run, dataset, "test")
    opened = len(psutil.Process().open_files())
    tracemalloc.start()
    trials, _ = predicted_trials(causal_run, dataset, "test")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 0.1 * sum(each.predicted.nbytes + each.sharp.nbytes for each in trials)
    assert len(psutil.Process().open_files()) <= opened
    last = trials[-1]
    whole = dataset.whole(dataset.recordings("test")[-1], causal_run.model.front_end)
    np.testing.assert_array_equal(last.actual, whole.targets[np.isin(whole.times, last.times)])
    expected = causal_run.predictor.from_features(whole.features, last.times).frames
    np.testing.assert_allclose(last.predicted, expected, atol=0.01)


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
