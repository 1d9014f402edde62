import weakref
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import scipy.ndimage

from mri_inv import DataSettings, Example, Features, Job
from mri_inv.core.lazy import mapped
from mri_inv.core.target import CoilTarget
from mri_inv.features.listener import LAYERS
from mri_inv.features.phones import PHONES
from mri_inv.models.scaling import Whitening
from mri_inv.models.temporal import presets
from mri_inv.models.temporal.inputs import scaled_layers
from mri_inv.models.temporal.rows import lay_out, project
from mri_inv.preprocessing.cache import Cache
from mri_inv.run.settings import configure

TARGET = CoilTarget(("T1_x", "T1_y"), Fraction(100))
QUICK = {"network.steps": 200, "network.width": 16, "kernel.inducing_points": 200}
PLAIN = {"layer_scales": (), "pause_weight": 1}


def example(seed, seconds, layers=False):
    """One coil follows the sound of 0.1 s before, and the other the square of the present."""
    rng, grid = np.random.default_rng(seed), np.arange(seconds * 50) / 50
    values = scipy.ndimage.gaussian_filter1d(rng.normal(size=(len(grid), 3)), 3, axis=0) * 3
    times = TARGET.times(seconds * 100)
    late, now = np.interp(times - 0.1, grid, values[:, 0]), np.interp(times, grid, values[:, 1])
    targets, mask = np.float32(np.column_stack([late, now**2])), times % 5 > 0.2
    targets[~mask] = 100
    if layers:
        values = np.stack([rng.normal(size=values.shape), values, values], 1)
    return Example("a", Features(np.float32(values), grid), targets, times, mask)


def fitted(model, job=None, layers=False, **settings):
    estimator = configure(DataSettings(), [model], QUICK | PLAIN | settings)[1][0].estimator
    state = estimator.fit([example(0, 30, layers)], [example(1, 6, layers)], job or Job(TARGET))
    return estimator, state


@pytest.mark.parametrize("model", [presets.sequence(), presets.causal()])
def test_context_and_curvature_are_learnt_within_the_stated_reach(model):
    estimator, state = fitted(model)
    predict, test = estimator.predictor(state, "cpu"), example(2, 10)
    whole = predict(test.features, test.times)
    errors = np.square(whole - test.targets)[test.mask].mean(0) / test.targets[test.mask].var(0)
    assert (errors < [0.15, 0.5]).all()
    past, ahead = estimator.reach
    near = test.features.between(5.01 - past, 5.01 + ahead)
    np.testing.assert_allclose(predict(near, test.times[501:502]), whole[501:502], atol=1e-4)


def test_a_layer_of_noise_is_left_out():
    job = Job(TARGET)
    fitted(presets.pretrained(), job, layers=True, spectra_layers=1)
    assert job.choices["states: layers kept, by place in the list"] == "2"


def test_a_fit_holds_only_a_few_examples_at_once():
    read, alive = [], []

    def load(seed):
        read.append(weakref.ref((made := example(seed, 3, layers=True)).targets))
        alive.append(sum(each() is not None for each in read))
        return made

    settings = QUICK | PLAIN | {"spectra_layers": 1, "network.steps": 50}
    estimator = configure(DataSettings(), [presets.pretrained()], settings)[1][0].estimator
    estimator.fit(mapped(load, range(12)), mapped(load, range(12, 24)), Job(TARGET))
    assert max(alive) <= 3


def test_an_interrupted_fit_resumes_to_the_same_state(tmp_path, monkeypatch):
    job, save = Job(TARGET, checkpoints=Cache(tmp_path), checkpoint_seconds=0), Cache.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Cache, "save", save_and_stop)
        fitted(presets.sequence(), job)
    resumed = fitted(presets.sequence(), replace(job, curves={}))[1]
    np.testing.assert_equal(resumed, fitted(presets.sequence())[1])


def heard(seconds, pause):
    """Rows as a listener gives them, in layers of unlike size, with a pause every 4 s."""
    one = example(0, seconds)
    paused = one.features.times % 4 < 2
    values = np.zeros((len(paused), LAYERS, len(PHONES) + 1), np.float32)
    values[:, :, :3] = one.features.values[:, None] * [[1], [0.1], [100]]
    values[:, 1, -1] = paused * pause
    return replace(one, features=Features(values, one.features.times))


def test_pauses_count_less_than_speech_except_next_to_it():
    one = heard(8, pause=1)
    same = Whitening(np.zeros(2), np.ones(2), np.eye(2))
    inputs = scaled_layers([one], [(1, 0)] * LAYERS, 4)
    weight = lay_out([one], inputs, same, 50, "cpu", pause_weight=0.25).weight
    assert weight[[50, 97, 150, 203, 230]].tolist() == [0.25, 1, 1, 1, 0.25]


def test_a_layer_counts_by_its_weight_and_not_by_its_size():
    one = heard(30, pause=0)
    values = one.features.values
    values[:, 1], values[:, 2] = np.roll(values[:, 1], 300, 0), np.roll(values[:, 2], 700, 0)
    inputs = scaled_layers([one], [(1, 0), (2, 0), (0.5, 0)], 9)

    def variance(layer):
        alone = values * (np.arange(LAYERS) == layer)[:, None]
        return project(inputs, alone).var(0).sum()

    assert variance(1) / variance(0) == pytest.approx(4, rel=0.1)
    assert variance(2) / variance(0) == pytest.approx(1 / 4, rel=0.1)
