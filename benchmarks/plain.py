"""The papers' networks in plain PyTorch, with the same settings and safeguards as ours.

They learn on whole frames, as the papers do. They start from the same weights where ours has them,
and fine-tune in the same order, so that luck matters less.
"""

import copy

import torch
from torch import nn

from mri_inv import Job


def fit_network(recipe, x, y, valid_x, valid_y, coils, seed=0):
    """Train the `DeepRegression` `recipe`, and give the validation RMSE in the target's unit."""
    torch.manual_seed(seed)
    seeded = Job(None, seed, str(x.device)).seeded
    x_mean, x_deviation, y_mean, each = x.mean(0), x.std(0), y.mean(0), y.std(0)
    y_deviation = 4 * each if coils else each.square().mean().sqrt()
    x, valid_x = ((values - x_mean) / x_deviation for values in (x, valid_x))
    y, valid_y = ((values - y_mean) / y_deviation for values in (y, valid_y))

    layers, hidden = [], x
    for index in range(recipe.depth):
        schedule = recipe.rbm.hidden if index else recipe.rbm.input
        start = seeded(f"RBM {index + 1}")
        weight, _, bias = fit_rbm(hidden, recipe.width, schedule, start, index == 0)
        layers += [linear(weight, bias), nn.Sigmoid()]
        hidden = torch.sigmoid(hidden @ weight + bias)
    if recipe.top_width:
        deviation = each / y_deviation
        unit = y / deviation
        weight, visible, bias = fit_rbm(
            unit, recipe.top_width, recipe.rbm.top, seeded("top RBM"), True
        )
        layers += [ridge(hidden, unit @ weight + bias, recipe.penalty), nn.Sigmoid()]
        layers += [linear(weight.T * deviation, visible * deviation)]
    else:
        layers += [ridge(hidden, y, recipe.penalty)]
    network = fine_tune(nn.Sequential(*layers), x, y, valid_x, valid_y, recipe.tuning, seeded)
    with torch.no_grad():
        return float(((network(valid_x) - valid_y) * y_deviation).square().mean().sqrt())


def fit_rbm(data, hidden, schedule, start, gaussian):
    with start:
        weight = torch.randn(data.shape[1], hidden).to(data.device) * schedule.initial_deviation
    parameters = weight, weight.new_zeros(data.shape[1]), weight.new_zeros(hidden)
    _, visible_bias, hidden_bias = parameters
    velocities = [torch.zeros_like(each) for each in parameters]
    h1 = weight.new_zeros(schedule.batch, hidden)
    for epoch in range(schedule.epochs):
        pace = schedule.at(epoch)
        for rows in schedule.batches(len(data)).to(data.device):
            v0 = data[rows]
            h0 = torch.sigmoid(v0 @ weight + hidden_bias)
            v1 = torch.bernoulli(h1 if schedule.persistent else h0) @ weight.T + visible_bias
            v1 = v1 if gaussian else torch.sigmoid(v1)
            h1 = torch.sigmoid(v1 @ weight + hidden_bias)
            gradients = [(v0.T @ h0 - v1.T @ h1) / len(v0), (v0 - v1).mean(0), (h0 - h1).mean(0)]
            if pace.weight_decay:
                gradients[0] -= pace.weight_decay * weight
            for value, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
                velocity.mul_(pace.momentum).add_(gradient, alpha=pace.rate)
                value += velocity
    return parameters


def fine_tune(network, x, y, valid_x, valid_y, tuning, seeded):
    with torch.no_grad():
        power = float(network[:-1](x[:: len(x) // 512 + 1]).square().sum(1).mean()) + 1
    scale = tuning.loss_scale / 2 if tuning.loss_scale else y.shape[1]
    output_share = min(y.shape[1] / (2 * scale * tuning.rate * power), 1)
    optimiser = torch.optim.SGD(
        {
            "params": [each for each in layers.parameters() if each.ndim == ndim],
            "weight_decay": decay,
            "share": share,
        }
        for layers, share in ((network[:-1], 1), (network[-1], output_share))
        for ndim, decay in ((2, tuning.weight_decay), (1, 0))
    )
    best, lowest = network, float("inf")
    for epoch in range(tuning.epochs):
        pace = tuning.at(epoch)
        for group in optimiser.param_groups:
            group.update(lr=pace.rate * group["share"], momentum=pace.momentum)
        with seeded("fine-tuning", epoch):
            batches = tuning.batches(len(x)).to(x.device)
        for rows in batches:
            optimiser.zero_grad()
            (scale * nn.functional.mse_loss(network(x[rows]), y[rows])).backward()
            optimiser.step()
        with torch.no_grad():
            error = float(nn.functional.mse_loss(network(valid_x), valid_y))
        if error < lowest:
            best, lowest = copy.deepcopy(network), error
    return best


def ridge(x, y, penalty):
    x, y = x.float(), y.float()
    with torch.autocast(x.device.type, enabled=False):
        centred = x - x.mean(0)
        gram = (centred.T @ centred).double() + penalty * torch.eye(x.shape[1], device=x.device)
        weight = torch.linalg.solve(gram, (centred.T @ y).double()).float()
        return linear(weight, y.mean(0) - x.mean(0) @ weight)


def linear(weight, bias):
    layer = nn.Linear(*weight.shape, device=weight.device)
    layer.load_state_dict({"weight": weight.T, "bias": bias})
    return layer
