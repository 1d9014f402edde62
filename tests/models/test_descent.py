import pytest
import torch

from mri_inv.models.descent import EpochRates, Parameters

DTYPES = [torch.float32, torch.bfloat16]
STEPS = 400


def descend(paces, dtype, weight, batches):
    """How far a weight matrix and a bias move, with `left @ right` and `right` as the gradients."""
    parameters = Parameters([weight, torch.ones(1, weight.shape[1])], dtype)
    for pace in paces:
        parameters.refresh()
        for left, right in batches:
            parameters.push(0, left.to(dtype), right.to(dtype), -1, pace)
            parameters.push_bias(1, right.to(dtype), -1, pace)
            parameters.step()
    return parameters.masters[0] - weight, parameters.masters[1] - 1


def descend_by_sgd(paces, weight, batches):
    moved, bias = weight.double(), torch.zeros(1, weight.shape[1], dtype=torch.float64)
    sgd = torch.optim.SGD([{"params": [moved]}, {"params": [bias]}])
    for pace in paces:
        for group, decay in zip(sgd.param_groups, (pace.weight_decay, 0), strict=True):
            group.update(lr=pace.rate, momentum=pace.momentum, weight_decay=decay)
        for left, right in batches:
            moved.grad, bias.grad = (left @ right).double(), right.sum(0, keepdim=True).double()
            sgd.step()
    return (moved - weight).float(), bias.float()


def random_batches(count):
    torch.manual_seed(0)
    sizes = (24, 16), (16, 32)
    return [[torch.randn(size).bfloat16().float() / 16 for size in sizes] for _ in range(count)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("momentum", [0, 0.9, 0.99])
def test_weight_decay_shrinks_the_weights_as_much_as_in_torch_sgd(dtype, momentum):
    """The decay is under a thousandth of the velocity, which bfloat16 cannot add."""
    batches, weight = random_batches(1) * STEPS, torch.randn(24, 32) / 20
    paces = [EpochRates(0.01, momentum, 2e-4)], [EpochRates(0.01, momentum, 4e-4)]
    ours = torch.sub(*(descend(each, dtype, weight, batches)[0] for each in paces))
    theirs = torch.sub(*(descend_by_sgd(each, weight, batches)[0] for each in paces))
    assert (ours * theirs).sum() / theirs.square().sum() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("momenta", [(0.99,), (0.999,), (0.5, 0.9, 0.99), (0.99, 0.5)])
@pytest.mark.parametrize("steady", [False, True])
def test_momentum_carries_as_far_as_in_torch_sgd(dtype, momenta, steady):
    batches = random_batches(1) * STEPS if steady else random_batches(STEPS)
    paces, weight = [EpochRates(0.01, momentum) for momentum in momenta], torch.randn(24, 32)
    moves = descend(paces, dtype, weight, batches), descend_by_sgd(paces, weight, batches)
    for ours, theirs in zip(*moves, strict=True):
        assert (ours - theirs).norm() < 0.01 * theirs.norm()
