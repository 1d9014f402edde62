from fractions import Fraction

import numpy as np
import pytest
import torch

from mri_inv.core.example import Example, Features
from mri_inv.core.target import Crop, ImageTarget
from mri_inv.models import subspace
from mri_inv.models.network import Data, Layer, Tuning, fine_tune
from mri_inv.models.scaling import Scaling
from mri_inv.models.subspace import Coordinates
from mri_inv.models.training import Job
from mri_inv.run.catalogue import ARCH1, ARCH2
from mri_inv.run.settings import changed

TARGET = ImageTarget(Crop(0, 0, 10, 10), Fraction(25))


def test_fine_tuning_in_a_subspace_that_holds_the_frames_takes_the_same_steps():
    torch.manual_seed(0)
    axes = torch.linalg.qr(torch.randn(30, 4)).Q
    space = Coordinates(Scaling(0, 1), axes)
    x, y = torch.randn(200, 6), torch.randn(200, 4)
    layers = [
        Layer(torch.randn(6, 8), torch.randn(1, 8)),
        Layer(torch.randn(8, 4), torch.randn(1, 4)),
    ]
    tuning, jobs = Tuning(epochs=3, momentum=0.5, weight_decay=0.01), [Job(None), Job(None)]
    _, last = fine_tune(layers, Data(x, y), Data(x, y), tuning, jobs[0], outputs=30)
    whole, start = Data(x, space.out_of(y)), [layers[0], Layer(*map(space.out_of, layers[1]))]
    _, expected = fine_tune(start, whole, whole, tuning, jobs[1])
    torch.testing.assert_close(space.out_of(last.weight), expected.weight)
    ours, theirs = (each.curves["fine-tuning"]["valid"] for each in jobs)
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_a_few_large_frames_lie_wholly_in_their_subspace():
    frames = np.random.default_rng(0).integers(256, size=(40, 130 * 130), dtype=np.uint8)
    inside, outside = subspace.leading(frames, Scaling.z_score(frames), 256).of(frames, "cpu")
    assert inside.shape == (40, 40)
    assert abs(outside) < 1e-3 * frames.shape[1]


def example(seed):
    shared, rng = np.random.default_rng(9), np.random.default_rng(seed)
    causes, times = rng.normal(size=(800, 3)), TARGET.times(800)
    pixels = causes @ shared.normal(size=(3, 100)) + rng.normal(size=(800, 100))
    frames = np.uint8(128 + pixels * np.linspace(1, 9, 100))
    features = Features(np.float32(causes @ shared.normal(size=(3, 10))), times)
    return Example("a", features, frames, times, np.ones(800, bool))


@pytest.mark.parametrize("estimator", [ARCH1, changed(ARCH2, {"top_width": 8})])
@pytest.mark.parametrize("limit", ["_MANY_FRAMES", "_MANY_PIXELS"])
def test_the_error_is_that_of_whole_frames_and_is_reported_as_such(estimator, limit, monkeypatch):
    monkeypatch.setattr(subspace, limit, 0)
    quick = {
        f"rbm.{e}.{k}": v
        for e in ("input", "hidden", "top")
        for k, v in (("epochs", 10), ("rate", 0.005))
    }
    valid, errors = example(1), []
    for count in (0, 16):
        model, job = changed(estimator, quick | {"width": 32, "subspace": count}), Job(TARGET)
        state = model.fit([example(0)], [valid], job)
        assert job.choices.get("subspace", 0) == count
        predicted = model.predictor(state, "cpu")(valid.features, valid.times)
        errors.append(np.square(predicted - valid.targets).mean() ** 0.5)
        reported = min(job.curves["fine-tuning"]["valid"]) * state["output.deviation"][0]
        assert reported == pytest.approx(errors[-1], rel=0.01)
    assert errors[1] < 1.02 * errors[0]
