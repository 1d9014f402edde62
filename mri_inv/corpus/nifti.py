"""NIfTI time series: three axes of space, of which one counts the slices, and then time."""

import math
from typing import Any

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate
from mri_inv.corpus.geometry import SlicePlane, midsagittal, upright
from mri_inv.corpus.limits import check_bytes, check_frame
from mri_inv.corpus.sources import check_claim, on_disk
from mri_inv.corpus.stack import Stack, as_volume

_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
_MM = {"meter": 1000.0, "mm": 1.0, "micron": 1e-3, "unknown": 1.0}
_TO_DICOM_AXES = np.diag([-1, -1, 1])


def read_nifti(source: Source) -> Stack:
    import nibabel

    with on_disk(source) as path:
        image: Any = nibabel.load(path, mmap=False)
        check_claim(source, math.prod(image.shape) * image.get_data_dtype().itemsize)
        shape = _four_axes(source, image.shape)
        # Slices are counted along the shortest axis. Of the other two, the first runs across.
        through = min((2, 1, 0), key=shape.__getitem__)
        across, down = (axis for axis in range(3) if axis != through)
        check_frame(source, shape[down], shape[across])
        check_bytes(source, math.prod(shape) * (8 if image.dataobj.slope != 1 else 1))
        planes = [_plane(image, shape, (down, across, through), at) for at in range(shape[through])]
        chosen = midsagittal(source, planes)
        voxels = np.asanyarray(image.dataobj).reshape(shape)
    if voxels.dtype.names:
        voxels = voxels["G"]
    frames = as_volume(source, voxels.transpose(through, 3, down, across)[chosen])
    space, time = image.header.get_xyzt_units()
    sizes = [float(str(size)) for size in image.header["pixdim"][1:5]]  # 2.9, not 2.9000001
    # Writers leave a size or interval that they were not given at 1.
    interval = sizes[3] * _SECONDS.get(time, 0) if image.ndim > 3 and sizes[3] != 1 else 0
    has_scale = space != "unknown" or sizes[down] != 1
    stack = Stack(
        frames,
        exact_rate(1 / interval) if interval > 0 else None,
        pixel_mm=sizes[down] * _MM[space] if has_scale else None,
        aspect=sizes[across] / sizes[down],
    )
    return upright(stack, planes[chosen], len(planes))


def _four_axes(source: Source, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A file without a fourth axis is taken for one slice, with time as its third."""
    if math.prod(shape[4:]) > 1:
        raise InputError(
            f"{source}: its shape {shape} has more than space and time; "
            "save one slice and one echo, with time as the fourth axis"
        )
    x, y, z, t = (*shape, 1, 1, 1)[:4]
    return (x, y, z, t) if t > 1 else (x, y, 1, z)


def _plane(
    image: Any, shape: tuple[int, ...], order: tuple[int, ...], at: int
) -> SlicePlane | None:
    """Where slice `at` lies. `order` names the axes that run down, across and through it."""
    if not (image.header["sform_code"] or image.header["qform_code"]):
        return None
    affine = _TO_DICOM_AXES @ image.affine[:3]
    middle = (np.array(shape[:3]) - 1) / 2
    middle[order[2]] = at
    axes = affine.T[list(order[:2])]
    return SlicePlane(axes / np.linalg.norm(axes, axis=1, keepdims=True), affine @ np.r_[middle, 1])
