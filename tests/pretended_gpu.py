"""A CUDA device in name only, on which whole fits can run.

Its tensors really lie on the CPU, with a mark on their storage. As on a GPU, it is an error to mix
them with others, or to hand one to NumPy. It cannot show what CUDA's own kernels would do.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

_GPU = torch.device("cuda", 0)
_ASKED = {"device": _GPU, "is_cuda": True, "is_cpu": False}
_ACROSS_DEVICES = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}


@contextmanager
def pretended_gpu():
    cuda = {
        "is_bf16_supported": lambda **_: True,
        "get_rng_state": lambda _: None,
        "set_rng_state": lambda *_: None,
    }
    with mock.patch.multiple(torch.cuda, **cuda), _Placement():
        yield


def _is_marked(tensor):
    return isinstance(tensor, Tensor) and hasattr(tensor.untyped_storage(), "on_gpu")


def _marked(result):
    for each in tree_leaves(result):
        if isinstance(each, Tensor):
            each.untyped_storage().on_gpu = True
    return result


def _moved(tensor, device, dtype):
    to_gpu = _is_marked(tensor) if device is None else torch.device(device).type == "cuda"
    result = tensor.to(dtype or tensor.dtype, copy=to_gpu != _is_marked(tensor))
    return _marked(result) if to_gpu else result


class _Placement(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        name, options = function.__name__, options or {}
        first = arguments[0] if arguments else None
        match name:
            case "__get__" if _is_marked(first) and function.__self__.__name__ in _ASKED:
                return _ASKED[function.__self__.__name__]
            case "_parse_to" | "device":
                return function(*arguments, **options)
            case "to" if len(arguments) > 1 and isinstance(like := arguments[1], Tensor):
                return _moved(first, "cuda" if _is_marked(like) else "cpu", like.dtype)
            case "to":
                return _moved(first, *torch._C._nn._parse_to(*arguments[1:], **options)[:2])
            case "cpu":
                return _moved(first, "cpu", None)
            case "numpy" | "__array__" if _is_marked(first):
                if not options.get("force"):
                    raise TypeError("NumPy cannot read a tensor on the GPU")
                return first.detach().clone().numpy()
        if device := options.get("device"):
            result = function(*arguments, **options | {"device": "cpu"})
            return _marked(result.clone()) if torch.device(device).type == "cuda" else result
        tensors = [each for each in tree_leaves((arguments, options)) if isinstance(each, Tensor)]
        if name in _ACROSS_DEVICES or not any(map(_is_marked, tensors)):
            return function(*arguments, **options)
        if name in ("__getitem__", "__setitem__", "new_tensor") and _is_marked(first):
            tensors = [first]  # Indices and values are moved to it.
        if any(each.ndim and not _is_marked(each) for each in tensors):
            raise RuntimeError(f"{name} was given tensors on two devices")
        return _marked(function(*arguments, **options))
