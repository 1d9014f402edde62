"""Linear interpolation of tensors, in operations that ONNX has."""

import torch


def at_rows(tracks: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """`(N, K)` tracks at `(T,)` fractional rows, and held beyond the first and the last."""
    below, last = rows.floor(), tracks.shape[0] - 1
    first, second = (tracks[(below.long() + step).clamp(0, last)] for step in (0, 1))
    return torch.lerp(first, second, (rows - below).to(tracks.dtype)[:, None])


def interpolate(at: torch.Tensor, knots: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """`numpy.interp` along the last axis, with the other axes broadcast."""
    steps = (knots[..., 1:] - knots[..., :-1]).clamp(min=1e-9)
    passed = ((at[..., None] - knots[..., None, :-1]) / steps[..., None, :]).clamp(0, 1)
    return values[..., :1] + (passed * (values[..., 1:] - values[..., :-1])[..., None, :]).sum(-1)
