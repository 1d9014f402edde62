"""Without a GPU, fake tensors still raise wherever one on the CPU meets one on the device."""

import copy

import pytest
import torch
from torch._subclasses import FakeTensorMode

import mri_inv
from mri_inv.models.descent import EpochRates, run_steps
from mri_inv.models.network import Backpropagation, Layer, forward
from mri_inv.models.rbm import DivergenceStep, Rbm
from mri_inv.models.scaling import Scaling
from mri_inv.models.subspace import Coordinates
from mri_inv.models.temporal.network import Convolutions, Network
from mri_inv.models.temporal.rows import Rows

DEVICE = "meta"


@pytest.fixture
def fake():
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        yield mode


def there(*shape):
    return torch.zeros(shape, device=DEVICE)


def test_a_stray_tensor_is_noticed(fake):
    with pytest.raises(RuntimeError, match="evice"):
        there(2, 2) @ torch.zeros(2, 2)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_papers_networks_learn_on_the_device(fake, dtype):
    pace = EpochRates(0.1, 0.99, 0.01)
    rbm = DivergenceStep(Rbm(there(6, 4), there(1, 6), there(1, 4)), 5, dtype, gaussian=False)
    layers = [Layer(there(6, 4), there(1, 4)), Layer(there(4, 3), there(1, 3))]
    learner = Backpropagation(layers, 5, dtype)
    run_steps(lambda row: rbm.step(there(5, 4).to(dtype), pace), there(2, 5))
    learner.step(pace, 1.0)
    frames = Coordinates(Scaling(0, 1), torch.zeros(9, 3)).out_of(forward(layers, there(7, 6)))
    assert (frames.shape, frames.device.type) == ((7, 9), DEVICE)


def test_the_temporal_network_learns_on_the_device(fake, monkeypatch):
    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", False)
    settings, rows = Convolutions(), Rows(there(300, 8), there(300, 3), there(300), 300, 50)
    x, y, weight = settings._batch(rows)
    with torch.device(DEVICE):
        network = Network(settings, 8, 16, 3)
    ((network(x) - y) * weight[..., None]).sum().backward()
    assert network.first.weight.grad.device.type == DEVICE


@pytest.mark.parametrize("wide", [False, True])
def test_a_temporal_run_predicts_on_the_device(causal_run, wide):
    module = causal_run.predictor.module
    if wide:
        module = mri_inv.load_run("builtin").predictor.module.front_end
    module = copy.deepcopy(module).to(DEVICE)
    with FakeTensorMode(allow_non_fake_inputs=True):
        result = module(there(16_000), *[there(20)] * (not wide))
    assert result.device.type == DEVICE
