from dataclasses import replace

import numpy as np
import pytest
import torch

from mri_inv import Job, Sound
from mri_inv.features.listener import Design, Listener, to_weights
from mri_inv.features.listener_network import Layers
from mri_inv.features.phones import PHONES
from recipe.muon import muon_step
from recipe.rows import HOP, RATE
from recipe.store import Store
from recipe.training import Lessons, Schedule, train
from tests.pretended_gpu import pretended_gpu

DESIGN = Design(layers=Layers((2, 2), 16, 1, 1, 1, 3, 2, 3, states=2))
SCHEDULE = Schedule(epochs=4, batch=4, window=32, rate=0.03, warm_up_steps=5)
TONES = {"iy": 3000, "uw": 400}


def tones(names):
    hertz = np.repeat([TONES[name] for name in names], HOP)
    return np.float32(0.07 * np.sin(2 * np.pi * np.cumsum(hertz) / RATE))


def trained(store=None, schedule=SCHEDULE, start=None, device="cpu"):
    names = np.random.default_rng(0).choice(list(TONES), 100).repeat(10)
    phones = torch.eye(len(PHONES))[[PHONES.index(name) for name in names]]
    samples = torch.tensor(tones(names)).view(-1, HOP)
    data = Lessons(samples, torch.zeros(len(names), 2), phones, torch.ones(len(names) // 50))
    job = Job(None, device=device, checkpoints=store, checkpoint_seconds=0)
    return to_weights(DESIGN, train(data, DESIGN.mel, DESIGN.layers, schedule, job, start))


@pytest.fixture(scope="module")
def weights():
    return trained()


@pytest.mark.parametrize("wide", [True, False])
@pytest.mark.parametrize("name", TONES)
def test_both_forms_learn_the_phones_that_they_are_taught(weights, wide, name):
    phones = Listener(wide, held=weights).phones(Sound(tones([name] * 20), RATE))
    assert PHONES[phones.values[10].argmax()] == name


def test_an_interrupted_training_resumes_to_the_same_weights(weights, tmp_path, monkeypatch):
    save = Store.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Store, "save", save_and_stop)
        trained(Store(tmp_path))
    np.testing.assert_equal(trained(Store(tmp_path)), weights)


def test_it_learns_alike_on_another_device(weights):
    with pretended_gpu():
        np.testing.assert_equal(trained(device="cuda"), weights)


def test_training_goes_on_from_given_weights(weights):
    still = replace(SCHEDULE, epochs=1, rate=0)
    np.testing.assert_equal(trained(schedule=still, start=weights), weights)


def test_a_muon_step_evens_out_the_gradients_singular_values():
    weight = torch.zeros(25, 3)
    weight.grad = torch.eye(25, 3) * torch.tensor([10.0, 3.0, 1.0])
    muon_step(weight, torch.zeros_like(weight), rate=1, decay=0)
    np.testing.assert_allclose(-weight.diagonal(), 1, atol=0.35)
