"""Every model learns on a GPU, and predicts there as on the CPU. Skipped without one."""

import numpy as np
import pytest
import torch

import mri_inv

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

MODELS = [
    *(("mri", name) for name in ("linear", "gmm", "arch1", "arch2", "sequence", "causal")),
    *(("ema", name) for name in ("gmm", "ann", "dnn", "sequence", "causal")),
]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def assert_alike_on_both_devices(name, speech):
    gpu, cpu = (mri_inv.load_run(name, device=each).predict(speech) for each in ("cuda", "cpu"))
    for look in ("frames", "sharp"):
        ours, usual = (getattr(each, look).astype(float) for each in (gpu, cpu))
        assert rms(ours - usual) < 0.03 * rms(usual - usual.mean(0))


@pytest.mark.parametrize(("kind", "model"), MODELS)
def test_a_model_learns_on_cuda_and_predicts_anywhere(corpus, speech, kind, model, tmp_path):
    speaker = mri_inv.open_speaker(corpus, "f1", kind=kind)
    run = mri_inv.fit(speaker, model, out=tmp_path / "run")
    assert run.manifest.device == "cuda"
    assert run.manifest.beats_mean
    assert_alike_on_both_devices(run.folder, speech)


@pytest.mark.parametrize("name", ["builtin", "builtin-avatar"])
def test_the_built_in_runs_predict_on_cuda_as_on_the_cpu(name, speech):
    assert_alike_on_both_devices(name, speech)
