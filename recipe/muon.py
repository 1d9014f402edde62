"""Muon (Jordan et al. 2024) in float32. Torch's own uses bfloat16, which most CPUs only emulate."""

import torch

_QUINTIC = (3.4445, -4.7750, 2.0315)
_ROUNDS = 4
_MOMENTUM = 0.9


@torch.no_grad()
def muon_step(weight: torch.Tensor, velocity: torch.Tensor, rate: float, decay: float) -> None:
    """Step along the gradient's momentum, with its singular values all brought near 1."""
    assert weight.grad is not None
    velocity.lerp_(weight.grad, 1 - _MOMENTUM)
    step = weight.grad.lerp(velocity, _MOMENTUM)
    tall = step.shape[0] > step.shape[1]
    step = (step.T if tall else step) / (step.norm() + 1e-12)
    a, b, c = _QUINTIC
    for _ in range(_ROUNDS):
        gram = step @ step.T
        step = torch.addmm(step, torch.addmm(gram, gram, gram, beta=b, alpha=c), step, beta=a)
    # The scale makes a step as large as AdamW's at the same rate.
    size = 0.2 * max(step.shape) ** 0.5
    weight.mul_(1 - rate * decay).sub_(step.T if tall else step, alpha=rate * size)
