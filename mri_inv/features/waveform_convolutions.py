"""The strided convolutions with which wav2vec2, HuBERT and WavLM begin, as matrix products.

Transformers holds each layer's output for a whole sound: 7 MB a second, in a new size for each
length, which leaves gigabytes of memory in fragments. Here a short block passes all layers at once.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

_BLOCK_ROWS = 32


class WaveformConvolutions(nn.Module):
    """From `(B, samples)` to `(B, channels, rows)`, as the `conv_layers` of transformers would."""

    def __init__(self, layers: Sequence[Any]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(map(_Layer, layers))
        self.hop, self.span = 1, 1
        for each in layers:
            self.span += (each.conv.kernel_size[0] - 1) * self.hop
            self.hop *= each.conv.stride[0]

    def forward(self, sounds: torch.Tensor) -> torch.Tensor:
        return torch.stack([self._rows(each[:, None]).T for each in sounds])

    def _rows(self, samples: torch.Tensor) -> torch.Tensor:
        layers: Any = self.layers
        first, blocks = layers[0].for_sound(samples), []
        step = _BLOCK_ROWS * self.hop if samples.is_cpu else len(samples)
        for start in range(0, len(samples) - self.span + 1, step):
            block = layers[0](samples[start : start + step + self.span - self.hop], *first)
            for layer in layers[1:]:
                block = layer(block, layer.weight, layer.bias)
            blocks.append(block)
        return torch.cat(blocks)


class _Layer(nn.Module):
    """From `(N, inputs)` to `(N / stride, outputs)`."""

    weight: torch.Tensor
    bias: torch.Tensor

    def __init__(self, layer: Any) -> None:
        super().__init__()
        conv, self.activation = layer.conv, layer.activation
        (self.taps,), (self.stride,) = conv.kernel_size, conv.stride
        self.norm: Any = getattr(layer, "layer_norm", None)
        weight = conv.weight.detach().permute(2, 1, 0).flatten(0, 1).contiguous()
        bias = torch.zeros_like(weight[0]) if conv.bias is None else conv.bias.detach()
        self.register_buffer("weight", weight)
        self.register_buffer("bias", bias)

    def for_sound(self, samples: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The weight and bias, with any normalisation over the whole sound folded into them."""
        if not isinstance(self.norm, nn.GroupNorm):
            return self.weight, self.bias
        windows, weight = self._windows(samples).double(), self.weight.double()
        variance = (torch.cov(windows.T, correction=0) @ weight * weight).sum(0)
        weight = weight * self.norm.weight / (variance + self.norm.eps).sqrt()
        return weight.to(samples), (self.norm.bias - windows.mean(0) @ weight).to(samples)

    def forward(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        # In bfloat16 products are cheap, and sums of several would each be rounded.
        paired = (self.taps, self.stride, x.dtype) == (3, 2, torch.float32)
        y = _in_pairs(x, weight, bias) if paired else torch.addmm(bias, self._windows(x), weight)
        return self.activation(self.norm(y) if isinstance(self.norm, nn.LayerNorm) else y)

    def _windows(self, x: torch.Tensor) -> torch.Tensor:
        return x.flatten().unfold(0, self.taps * x.shape[1], self.stride * x.shape[1])


def _in_pairs(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """Three taps at stride 2. Two outputs share a row, so five products do for six (Winograd)."""
    first, middle, last = weight.chunk(3)
    y = torch.addmm(bias, x[1:-1:2], middle)
    shared = x[2::4]
    both, pairs = shared @ (first + last), len(y) // 2
    y[::2].add_(both).addmm_(x[:-2:4] - shared, first)
    y[1::2].add_(both[:pairs]).addmm_(x[4::4] - shared[:pairs], last)
    return y
