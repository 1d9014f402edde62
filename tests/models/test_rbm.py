import numpy as np
import pytest
import torch

from mri_inv.models.descent import EpochRates, Schedule
from mri_inv.models.rbm import DivergenceStep, Rbm, RbmSchedule, train_rbm
from mri_inv.models.training import Job


def free_energy(rbm, v, gaussian):
    visible = (v - rbm.visible_bias).square().sum(1) / 2 if gaussian else -v @ rbm.visible_bias[0]
    return (visible - torch.nn.functional.softplus(v @ rbm.weight + rbm.hidden_bias).sum(1)).mean()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.bfloat16, 2e-3)])
@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("persistent", [False, True])
def test_a_cd_step_follows_autograd_of_the_free_energy(gaussian, persistent, dtype, tolerance):
    torch.manual_seed(0)
    start = Rbm(torch.randn(12, 7) * 0.3, torch.randn(1, 12) * 0.1, torch.randn(1, 7) * 0.1)
    data, chain = torch.rand(20, 12), torch.rand(20, 7)
    uniform = torch.rand(20, 7)
    drive = chain if persistent else torch.sigmoid(data @ start.weight + start.hidden_bias)
    uniform[(uniform - drive).abs() < 0.02] = 1  # so that rounding flips no sample
    fantasy = (uniform < drive).float() @ start.weight.T + start.visible_bias
    fantasy = fantasy if gaussian else fantasy.sigmoid()
    leaves = Rbm(*(tensor.clone().requires_grad_() for tensor in start))
    (free_energy(leaves, data, gaussian) - free_energy(leaves, fantasy, gaussian)).backward()

    contrast = DivergenceStep(start, 20, dtype, gaussian=gaussian, persistent=persistent)
    contrast.data.copy_(data)
    contrast.chain.copy_(chain)
    contrast.step(uniform.to(dtype), EpochRates(rate=0.1))
    for after, leaf in zip(contrast.parameters.masters, leaves, strict=True):
        torch.testing.assert_close(after, leaf.detach() - 0.1 * leaf.grad, atol=tolerance, rtol=0)


def test_an_rbm_finds_a_planted_direction():
    torch.manual_seed(0)
    direction = torch.nn.functional.normalize(torch.randn(1, 30))
    data = 3 * torch.randn(1000, 1).sign() * direction + torch.randn(1000, 30)
    job = Job(target=None)
    rbm = train_rbm(data, 1, RbmSchedule(rate=0.01, epochs=30), job, gaussian=True)
    assert torch.cosine_similarity(rbm.weight.T, direction).abs() > 0.97
    assert job.curves["RBM"]["train"][-1] < job.curves["RBM"]["train"][0]


def test_schedules_follow_both_papers():
    assert [RbmSchedule().at(epoch).momentum for epoch in (0, 9, 10)] == [0.5, 0.5, 0.9]
    assert Schedule().at(2).rate == pytest.approx(0.01 * 0.99**2)
    ramp = RbmSchedule(first_epochs=20, ramp=True)
    np.testing.assert_allclose([ramp.at(e).momentum for e in (0, 10, 20, 99)], [0.5, 0.7, 0.9, 0.9])
