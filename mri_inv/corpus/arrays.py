"""Frames saved as an array, in NPY, MAT or HDF5."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate
from mri_inv.corpus.layouts import usc75
from mri_inv.corpus.limits import check_bytes
from mri_inv.corpus.sources import check_claim, on_disk, suffix
from mri_inv.corpus.stack import Stack, as_volume

_RATE_NAMES = ("fps", "framerate", "frame_rate")


def read_array(source: Source) -> Stack:
    return {".npy": _read_npy, ".mat": _read_mat}.get(suffix(source), _read_hdf5)(source)


def _read_npy(source: Source) -> Stack:
    with on_disk(source) as path:
        # Mapping the file checks the header against its length before anything is allocated.
        check_bytes(source, np.load(path, mmap_mode="r").nbytes)
        return Stack(_time_first(source, as_volume(source, np.load(path))))


def _read_mat(source: Source) -> Stack:
    from mri_inv.corpus.mview import is_hdf5, load_variables

    if is_hdf5(source):
        return _read_hdf5(source)
    return _from_variables(source, dict(_flatten(load_variables(source))))


def _read_hdf5(source: Source) -> Stack:
    import h5py

    variables: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        variables.update({f"{name}/{key}": item.attrs[key] for key in item.attrs})
        if isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual):
            variables[name] = item

    with on_disk(source) as path, h5py.File(path, "r", locking=False) as file:
        collect("", file)
        file.visititems(collect)
        return _from_variables(source, variables)


def _flatten(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _from_variables(source: Source, variables: Mapping[str, Any]) -> Stack:
    """The one three-dimensional variable, or the one named `frames`."""
    names = [k for k, v in variables.items() if sum(n > 1 for n in getattr(v, "shape", ())) >= 3]
    names = [name for name in names if name.split("/")[-1] == "frames"] or names
    if len(names) != 1:
        raise InputError(
            f"{source}: it holds {' and '.join(names) or 'no array'} with three axes; "
            "save the images as one such array named frames"
        )
    stored = variables[names[0]]
    check_claim(source, math.prod(stored.shape) * stored.dtype.itemsize)
    array = stored[()]
    if array.dtype.names == ("real", "imag"):
        array = np.hypot(array["real"], array["imag"])
    fps = _stated_rate(variables)
    from_matlab = "MATLAB_class" in getattr(stored, "attrs", ())
    if names == ["recon"] and hasattr(stored, "attrs"):  # MATLAB's h5write leaves no mark
        is_usc75 = bool(usc75.LAYOUT.match(source.stem))
        from_matlab |= is_usc75 or (not fps and array.shape[1:] == usc75.FRAME_SHAPE)
        fps = fps or (usc75.FPS if is_usc75 else None)
    if from_matlab:  # it stores its axes in reverse
        array = array.T
    return Stack(_time_first(source, as_volume(source, array)), fps)


def _stated_rate(variables: Mapping[str, Any]) -> Fraction | None:
    for name, value in variables.items():
        if name.split("/")[-1].lower() in _RATE_NAMES and np.size(value) == 1:
            return exact_rate(float(np.asarray(value).item()))
    return None


def _time_first(source: Source, array: np.ndarray) -> np.ndarray:
    """Time is the first axis or the last: the one that leaves square frames, or a still head."""
    first, middle, last = array.shape
    if (first == middle) != (middle == last):
        return array if middle == last else np.moveaxis(array, -1, 0)
    sample = array[tuple(slice(None, None, 1 + side // 128) for side in array.shape)]
    along_first, along_last = (sample.var(axis, dtype=np.float64).mean() for axis in (0, -1))
    if 2 * along_first < along_last:
        return array
    if 2 * along_last < along_first:
        return np.moveaxis(array, -1, 0)
    raise InputError(
        f"{source}: in shape {array.shape}, time may be the first axis or the last; "
        "pad the frames to a square, or save them as a TIFF"
    )
