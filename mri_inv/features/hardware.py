"""Where to compute, and in which precision."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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


def side_by_side[Result](tasks: Sequence[Callable[[], Result]], most: int) -> Iterator[Result]:
    """The results in order. Torch's cores are shared out among at `most` so many tasks at once.

    Small operations keep cores busier that way than when each is divided among them.
    """
    cores = torch.get_num_threads()
    if (count := min(cores, len(tasks), most)) <= 1:
        yield from (task() for task in tasks)
        return
    try:
        share = cores // count
        with ThreadPoolExecutor(count, "", torch.set_num_threads, (share,)) as pool:
            yield from pool.map(lambda task: task(), tasks, buffersize=2 * count)
    finally:
        torch.set_num_threads(cores)  # which any later thread starts with
