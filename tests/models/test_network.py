from dataclasses import replace
from itertools import chain, pairwise

import pytest
import torch

from mri_inv.models.descent import EpochRates
from mri_inv.models.network import Backpropagation, Data, Layer, Tuning, fine_tune, forward
from mri_inv.models.training import Job
from mri_inv.run.catalogue import find_model


def random_layers(*sizes):
    torch.manual_seed(0)
    return [Layer(torch.randn(a, b) * 0.5, torch.randn(1, b) * 0.1) for a, b in pairwise(sizes)]


def test_steps_with_momentum_and_decay_equal_those_of_torch_sgd():
    layers = random_layers(6, 8, 5, 3)
    x, y = torch.randn(10, 6), torch.randn(10, 3)
    leaves = [Layer(*(tensor.clone().requires_grad_() for tensor in layer)) for layer in layers]
    weights, biases = zip(*leaves, strict=True)
    groups = [{"params": weights, "weight_decay": 0.01}, {"params": biases}]
    sgd = torch.optim.SGD(groups, lr=0.05, momentum=0.9)
    ours = Backpropagation(layers, 10, torch.float32)
    for _ in range(4):
        output = x
        for index, (weight, bias) in enumerate(leaves):
            output = (output.sigmoid() if index else output) @ weight + bias
        sgd.zero_grad()
        (0.7 * (output - y).square().sum(1).mean() / 2).backward()
        sgd.step()
        ours.inputs.copy_(x)
        ours.targets.copy_(y)
        ours.step(EpochRates(0.05, 0.9, 0.01), loss_scale=0.7)
    for after, leaf in zip(ours.parameters.masters, chain(*leaves), strict=True):
        torch.testing.assert_close(after, leaf.detach())


def first_step(tuning, outputs):
    """For each layer, the rate at which one step follows the gradient of Wu et al.'s Eq. 17."""
    layers, job = random_layers(6, 100, 100, outputs), Job(target=None)
    x, y = torch.randn(20, 6), torch.randn(20, outputs)
    tuned = fine_tune(
        layers, Data(x, y), Data(x, y), replace(tuning, epochs=1, weight_decay=0), job
    )
    weights, output = [layer.weight.requires_grad_() for layer in layers], x
    for index, (weight, bias) in enumerate(layers):
        output = (output.sigmoid() if index else output) @ weight + bias
    gradients = torch.autograd.grad((output - y).square().sum(1).mean(), weights)
    rates = [
        float(((before.detach() - after.weight) * gradient).sum() / gradient.square().sum())
        for before, after, gradient in zip(weights, tuned, gradients, strict=True)
    ]
    return rates, job.choices


@pytest.mark.parametrize("outputs", [30, 36])
def test_dnn_learns_at_the_rate_of_table_4(outputs):
    rates, choices = first_step(find_model("dnn", "ema").estimator.mapping.tuning, outputs)
    assert rates == pytest.approx([0.001] * 3, rel=1e-3)
    assert not choices


@pytest.mark.parametrize("outputs", [30, 36])
def test_ann_learns_at_the_rate_of_table_1_and_reports_that_of_its_output_layer(outputs):
    (*hidden, last), choices = first_step(
        find_model("ann", "ema").estimator.mapping.tuning, outputs
    )
    assert hidden == pytest.approx([0.2] * 2, rel=1e-3)
    assert last == pytest.approx(choices["output layer's rate"], rel=0.05)
    assert last < 0.02


def test_a_higher_rate_is_not_cancelled_by_the_output_layers_limit():
    slow, fast = (first_step(Tuning(rate=rate), 36)[0] for rate in (0.01, 0.1))
    assert fast == pytest.approx([10 * slow[0], 10 * slow[1], slow[2]], rel=1e-3)


def test_forward_is_the_same_across_blocks():
    first, second = layers = random_layers(4, 5, 2)
    x = torch.randn(5000, 4)
    expected = torch.sigmoid(x @ first.weight + first.bias) @ second.weight + second.bias
    torch.testing.assert_close(forward(layers, x), expected)
