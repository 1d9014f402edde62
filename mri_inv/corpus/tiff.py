"""TIFF stacks, with the calibration that ImageJ or OME-TIFF writes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate
from mri_inv.corpus.frame_clock import frame_clock
from mri_inv.corpus.geometry import turned
from mri_inv.corpus.limits import check_frame
from mri_inv.corpus.sources import check_claim, on_disk
from mri_inv.corpus.stack import Stack, as_volume

_MICRO = ("u", "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}", "\\u00b5", "micro")
_PREFIXES = {"": 1.0, "c": 1e-2, "m": 1e-3, "milli": 1e-3} | dict.fromkeys(_MICRO, 1e-6)
_SECONDS = {
    prefix + name: factor
    for prefix, factor in _PREFIXES.items()
    for name in ("s", "sec", "secs", "second", "seconds")
} | {"min": 60.0}
_MM = {f"{prefix}m": 1000 * factor for prefix, factor in _PREFIXES.items()} | {
    "micron": 1e-3,
    "inch": 25.4,
    "centimeter": 10.0,
    "millimeter": 1.0,
}
_PRINTED_PIXEL_MM = 0.5  # a screen's or a printer's pixels are all finer than this
# For each value of the Orientation tag, where down and right belong, as (down, right).
_ORIENTATIONS = {
    2: [[1, 0], [0, -1]],
    3: [[-1, 0], [0, -1]],
    4: [[-1, 0], [0, 1]],
    5: [[0, 1], [1, 0]],
    6: [[0, -1], [1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, 1], [-1, 0]],
}


def read_tiff(source: Source, *, single: bool = False) -> Stack:
    """The pages of a file as frames. With `single`, it must hold just one."""
    import tifffile

    with on_disk(source) as path, tifffile.TiffFile(path) as file:
        page = file.series[0].keyframe
        check_frame(source, page.imagelength, page.imagewidth)
        check_claim(source, sum(each.nbytes for each in file.series))
        _check_axes(source, file.series)
        pixels = np.stack([_grey(each) for each in file.series])
        if single and pixels.size != page.imagelength * page.imagewidth:
            raise InputError(f"{source}: a stack lies among single pictures; move it elsewhere")
        stack = Stack(pixels if single else as_volume(source, pixels))
        if file.ome_metadata:
            stack = _with_ome(source, stack, ElementTree.fromstring(file.ome_metadata))
        else:
            stack = _with_imagej(stack, page, file.imagej_metadata or {})
        axes = _ORIENTATIONS.get(page.tags.valueof("Orientation"))
    return turned(stack, np.array(axes)) if axes else stack


def _check_axes(source: Source, series: Sequence[Any]) -> None:
    """Any one axis beside the picture's own is time: ImageJ calls a plain stack's pages slices."""
    sizes = [
        n for axis, n in zip(series[0].axes, series[0].shape, strict=True) if axis not in "YXS"
    ]
    sizes = [n for n in sizes if n > 1]
    if len(sizes) > 1 or (sizes and series[0].kind == "ome" and len(series) > 1):
        raise InputError(
            f"{source}: it holds several slices or channels, and does not say which is "
            "midsagittal; save that slice alone (ImageJ: Image > Duplicate)"
        )


def _grey(series: Any) -> np.ndarray:
    pixels = series.asarray()
    if "S" in series.axes:
        axis = series.axes.index("S")
        return pixels.take(1 if pixels.shape[axis] > 2 else 0, axis)
    if series.keyframe.photometric == 0 and pixels.dtype.kind == "u":  # stored with white at 0
        return 2**series.keyframe.bitspersample - 1 - pixels
    return pixels


def _with_imagej(stack: Stack, page: Any, settings: dict[str, Any]) -> Stack:
    """ImageJ's `fps` is the speed of its animation, so only the frame interval gives a rate."""
    unit = _SECONDS.get(str(settings.get("tunit", "s")).lower(), 0)
    if interval := unit * float(settings.get("finterval", 0)):
        stack = replace(stack, fps=exact_rate(1 / interval))
    across, down = page.resolution  # pixels to a unit
    if not (across > 0 and down > 0):
        return stack
    name = settings.get("unit") or getattr(page.resolutionunit, "name", "")
    height = _MM.get(str(name).lower(), 0) / down
    is_scale = "unit" in settings or (height > _PRINTED_PIXEL_MM and down != 1)
    return replace(stack, pixel_mm=height if height and is_scale else None, aspect=down / across)


def _with_ome(source: Source, stack: Stack, ome: ElementTree.Element) -> Stack:
    pixels = ome.find(".//{*}Pixels")
    if pixels is None:
        return stack
    width, height = (_quantity(pixels, f"PhysicalSize{axis}", _MM, "um") for axis in "XY")
    if width and height:
        stack = replace(stack, pixel_mm=height, aspect=width / height)
    interval = _quantity(pixels, "TimeIncrement", _SECONDS, "s")
    stated = [exact_rate(1 / interval)] if interval else []
    times = [_quantity(each, "DeltaT", _SECONDS, "s") for each in pixels.iterfind("{*}Plane")]
    if len(times) == len(stack.frames) and (clock := frame_clock(source, np.sort(times), stated)):
        return replace(stack, fps=clock.fps, ticks=clock.ticks)
    return replace(stack, fps=next(iter(stated), None))


def _quantity(element: ElementTree.Element, name: str, units: dict[str, float], unit: str) -> float:
    """An OME attribute in the base of `units`, or 0. It is in `unit` unless the file says."""
    return float(element.get(name, 0)) * units.get(element.get(f"{name}Unit", unit), 0)
