from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import torch

from mri_inv.core.example import Example, Features
from mri_inv.core.target import CoilTarget, Crop, ImageTarget
from mri_inv.models import subspace
from mri_inv.models.gmm import GmmMapping
from mri_inv.models.linear import Linear, Mean
from mri_inv.models.training import Job
from mri_inv.run.catalogue import ARCH1, ARCH2, find_model
from mri_inv.run.settings import changed

TARGET = ImageTarget(Crop(0, 0, 4, 4), Fraction(25))
ANN, DNN = (find_model(name, "mri").estimator for name in ("ann", "dnn"))
QUICK = {"width": 32, "tuning.epochs": 30} | {
    f"rbm.{which}.{name}": value
    for which in ("input", "hidden", "top")
    for name, value in (("epochs", 15), ("rate", 0.01), ("epoch_frames", 3000))
}


def example(seed, frames):
    """Two hidden causes give the features and 12 pixels; 4 pixels never change."""
    shared, rng = np.random.default_rng(99), np.random.default_rng(seed)
    causes = rng.normal(size=(frames, 2))
    features = causes @ shared.normal(size=(2, 10)) + rng.normal(0, 0.1, (frames, 10))
    pixels = np.pad(128 + 80 * np.tanh(causes @ shared.normal(size=(2, 12)) / 2), ((0, 0), (0, 4)))
    mask = np.arange(frames) >= 20
    pixels[~mask] = 255
    times = TARGET.times(frames)
    return Example("a", Features(np.float32(features), times), np.uint8(pixels), times, mask)


def explained(estimator, target=TARGET):
    state = estimator.fit([example(0, 1000)], [example(1, 200)], Job(target))
    test = example(2, 300)
    predicted = estimator.predictor(state, "cpu")(test.features, test.times)[test.mask]
    actual = test.targets[test.mask]
    return 1 - np.square(predicted - actual).mean() / actual.var(0).mean()


@pytest.mark.parametrize(
    "estimator",
    [
        Linear(),
        GmmMapping(),
        *(changed(each, QUICK) for each in (ARCH1, ARCH2, ANN)),
        changed(DNN, QUICK | {"width": 64, "tuning.epoch_frames": 8000}),
    ],
    ids=["linear", "gmm", "arch1", "arch2", "ann", "dnn"],
)
def test_a_planted_mapping_is_learnt_despite_still_pixels_and_masked_frames(estimator):
    assert explained(estimator) > 0.9


def test_ann_is_stable_on_coils_at_the_papers_rate():
    coils = CoilTarget(tuple(f"{coil}_{axis}" for coil in "ABCDEFGH" for axis in "xy"), TARGET.fps)
    assert explained(find_model("ann", "ema").estimator.mapping, coils) > 0.9


def test_the_mean_explains_nothing():
    assert explained(Mean()) == pytest.approx(0, abs=0.03)


def test_float32_products_learn_as_well_as_bfloat16(monkeypatch):
    scores = []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(subspace, "product_dtype", lambda device, dtype=dtype: dtype)
        scores.append(explained(changed(ARCH2, QUICK)))
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


def test_depth_and_widths_shape_the_network():
    estimator = replace(changed(ARCH2, QUICK | {"tuning.epochs": 1}), depth=3, top_width=5)
    state = estimator.fit([example(0, 200)], [example(1, 50)], Job(TARGET))
    shapes = [state[f"layer{index}.weight"].shape for index in range(5)]
    assert shapes == [(10, 32), (32, 32), (32, 32), (32, 5), (5, 16)]
