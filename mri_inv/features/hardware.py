"""Where to compute, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

from mri_inv.core.errors import SettingsError

front_end_device = ContextVar("front_end_device", default="cpu")
"""Where a front end with weights of its own should run them."""


@contextmanager
def front_ends_on(device: str) -> Iterator[None]:
    token = front_end_device.set(device)
    try:
        yield
    finally:
        front_end_device.reset(token)


def choose_device(name: str = "auto") -> str:
    """The torch device to use: CUDA where present for `auto`, else the one named."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        # Mixtures and regressions are solved in float64, which Apple's GPUs do not have.
        if torch.device(name).type == "mps":
            raise SettingsError(f"device {name!r} cannot compute in float64; use --device cpu")
        torch.zeros(1, dtype=torch.float64, device=name).item()
    except (AssertionError, RuntimeError, ImportError, TypeError) as error:
        raise SettingsError(f"device {name!r} is not available here; use --device cpu") from error
    return name


def product_dtype(device: str) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; float32, which is faster, elsewhere."""
    if torch.device(device).type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32
