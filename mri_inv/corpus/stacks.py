"""Image stacks in the scanner's own values: DICOM, TIFF, NPY, MAT and HDF5."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate
from mri_inv.corpus.limits import check_bytes, check_frame
from mri_inv.corpus.roles import DICOM, STACK, VIDEO
from mri_inv.corpus.sources import check_claim, on_disk, suffix

_RATE_NAMES = ("fps", "framerate", "frame_rate")


@dataclass(frozen=True)
class Stack:
    """`(T, H, W)` frames, with the rate and pixel size if the file gives them."""

    frames: np.ndarray
    fps: Fraction | None = None
    pixel_mm: float | None = None


def read_stack(source: Source) -> Stack:
    if source.is_dir() or suffix(source) in DICOM:
        from mri_inv.corpus.dicom import read_dicom

        stack = Stack(*read_dicom(source))
    elif suffix(source) in STACK:
        readers = {".tif": _read_tiff, ".tiff": _read_tiff, ".npy": _read_npy, ".mat": _read_mat}
        stack = readers.get(suffix(source), _read_hdf5)(source)
    else:
        known = " ".join((*VIDEO, *STACK, *DICOM))
        raise InputError(f"{source}: not a known kind of video or image stack; use one of {known}")
    check_frame(source, *stack.frames.shape[1:])
    if not np.isfinite(stack.frames).all():
        raise InputError(f"{source}: some pixels are NaN or infinite; set them to 0")
    native = stack.frames.dtype.newbyteorder("=")
    return replace(stack, frames=np.ascontiguousarray(stack.frames, native))


def _read_tiff(source: Source) -> Stack:
    import tifffile

    with on_disk(source) as path, tifffile.TiffFile(path) as file:
        series = file.series
        check_frame(source, series[0].keyframe.imagelength, series[0].keyframe.imagewidth)
        check_claim(source, sum(each.nbytes for each in series))
        parts = [each.asarray() for each in series]
        if series[0].axes.endswith("S"):
            parts = [part[..., 1] for part in parts]
        settings = file.imagej_metadata or {}
    frames = _volume(source, np.stack(parts))
    interval = settings.get("finterval")
    return Stack(frames, exact_rate(1 / interval) if interval else _stated_rate(settings))


def _read_npy(source: Source) -> Stack:
    with on_disk(source) as path:
        # Mapping the file checks the header against its length before anything is allocated.
        check_bytes(source, np.load(path, mmap_mode="r").nbytes)
        return Stack(_time_first(source, _volume(source, np.load(path))))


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
    if "MATLAB_class" in getattr(stored, "attrs", ()):  # MATLAB stores its axes in reverse
        array = array.T
    return Stack(_time_first(source, _volume(source, array)), _stated_rate(variables))


def _stated_rate(variables: Mapping[str, Any]) -> Fraction | None:
    for name, value in variables.items():
        if name.split("/")[-1].lower() in _RATE_NAMES and np.size(value) == 1:
            return exact_rate(float(np.asarray(value).item()))
    return None


def _volume(source: Source, array: np.ndarray) -> np.ndarray:
    """`array` as real numbers on three axes."""
    array = array.squeeze()
    if array.ndim != 3 or not array.size or array.dtype.kind not in "uifc":
        raise InputError(
            f"{source}: it holds {array.dtype} of shape {array.shape}; "
            "save one slice's grey frames as numbers of shape (time, height, width)"
        )
    return np.abs(array) if array.dtype.kind == "c" else array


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
