from itertools import chain, pairwise

import torch

from mri_inv.models.descent import Pace
from mri_inv.models.network import Backpropagation, Layer, forward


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
        ours.step(Pace(0.05, 0.9, 0.01), loss_scale=0.7)
    for after, leaf in zip(ours.parameters.masters, chain(*leaves), strict=True):
        torch.testing.assert_close(after, leaf.detach())


def test_forward_is_the_same_across_blocks():
    first, second = layers = random_layers(4, 5, 2)
    x = torch.randn(5000, 4)
    expected = torch.sigmoid(x @ first.weight + first.bias) @ second.weight + second.bias
    torch.testing.assert_close(forward(layers, x), expected)
