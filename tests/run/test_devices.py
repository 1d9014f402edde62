"""Whole fits and predictions keep their tensors on the device that they were given."""

import numpy as np
import pytest
import torch

import mri_inv
from mri_inv.run.reporting import Evaluation
from tests.pretended_gpu import pretended_gpu
from tests.run.fixtures import make

pytestmark = pytest.mark.filterwarnings("ignore:.*CUDA is not available")

NAMES = ["mri-gmm", "mri-arch2", "mri-sequence", "mri-pretrained", "ema-dnn", "ema-causal"]


def test_the_pretended_gpu_refuses_what_a_real_one_does():
    with pretended_gpu():
        there, here = torch.ones(2, device="cuda"), torch.ones(2)
        assert (2 * there)[:1].is_cuda
        assert (there + here.to(there)).cpu().numpy().tolist() == [2, 2]
        for mistake in (lambda: there + here, lambda: here[there.long()], there.numpy):
            with pytest.raises((RuntimeError, TypeError), match=r"two devices|on the GPU"):
                mistake()


def assert_alike_on_both_devices(name, speech):
    with pretended_gpu():
        there = mri_inv.load_run(name, device="cuda").predict(speech)
        found = there.frames, there.sharp
    here = mri_inv.load_run(name, device="cpu").predict(speech)
    for ours, usual in zip(found, (here.frames, here.sharp), strict=True):
        assert np.std(ours - usual) < 0.05 * np.std(usual - usual.mean(0))


@pytest.mark.parametrize("name", NAMES)
def test_a_model_learns_on_the_device_and_predicts_anywhere(
    name, corpus, speech, tmp_path, monkeypatch
):
    kind, model = name.split("-")
    monkeypatch.setattr(Evaluation, "draft_report", lambda *_: None)
    if model == "pretrained":
        pytest.importorskip("transformers")
    speaker = mri_inv.open_speaker(corpus, "f1", kind=kind)
    with pretended_gpu():
        run = mri_inv.fit(speaker, model, settings=make.settings(name), out=tmp_path, device="cuda")
    assert run.manifest.beats_mean
    assert_alike_on_both_devices(tmp_path, speech)


@pytest.mark.parametrize("name", ["builtin", "builtin-avatar"])
def test_the_built_in_runs_predict_on_the_device(name, speech):
    assert_alike_on_both_devices(name, speech)


def test_large_corpora_learn_in_their_subspaces_on_the_device(corpus, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(Evaluation, "draft_report", lambda *_: None)
    monkeypatch.setattr("mri_inv.models.subspace._MANY_FRAMES", 0)
    speaker, settings = mri_inv.open_speaker(corpus, "f1"), quick | {"subspace": 32}
    with pretended_gpu():
        run = mri_inv.fit(speaker, settings=settings, out=tmp_path, device="cuda")
    assert (run.manifest.choices["subspace"], run.manifest.beats_mean) == (32, True)


def test_a_speaker_starts_from_another_and_streams_on_the_device(
    causal_run, speech, tmp_path, monkeypatch
):
    monkeypatch.setattr(Evaluation, "draft_report", lambda *_: None)
    speaker = mri_inv.open_speaker(mri_inv.simulate(tmp_path / "new", sentences=3, seed=5), "f1")
    settings = {"steps": 50, "members": 1, "kernel.inducing_points": 24, "width": 4}
    with pretended_gpu():
        run = mri_inv.fit(
            speaker, start=causal_run.folder, settings=settings, out=tmp_path / "run", device="cuda"
        )
        stream = mri_inv.Stream(run, speech.sample_rate)
        assert np.ptp(stream.push(speech.samples).sharp, axis=0).max() > 20
