"""Muon (Jordan et al. 2024) in float32. Torch's own uses bfloat16, which most CPUs only emulate."""

from collections.abc import Sequence

import torch

_QUINTIC = (3.4445, -4.7750, 2.0315)
_ROUNDS = 4
_MOMENTUM = 0.9


@torch.no_grad()
def muon_step(
    weights: Sequence[torch.Tensor], velocities: torch.Tensor, rate: float, decay: float
) -> None:
    """Step matrices of one shape along their momenta, with all singular values brought near 1."""
    gradients = torch.stack([each.grad for each in weights if each.grad is not None])
    velocities.lerp_(gradients, 1 - _MOMENTUM)
    steps = gradients.lerp(velocities, _MOMENTUM)
    tall = steps.shape[1] > steps.shape[2]
    steps = (steps.mT if tall else steps) / (steps.norm(dim=(1, 2), keepdim=True) + 1e-12)
    a, b, c = _QUINTIC
    for _ in range(_ROUNDS):
        gram = steps @ steps.mT
        steps = steps.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), steps, beta=a)
    # The scale makes a step as large as AdamW's at the same rate.
    size = 0.2 * max(steps.shape[1:]) ** 0.5
    for weight, step in zip(weights, steps.mT if tall else steps, strict=True):
        weight.mul_(1 - rate * decay).sub_(step, alpha=rate * size)
