"""A DICOM series: a folder of images, or one multi-frame file, classic or enhanced."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, get_decoder, pixel_array

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.dicom_codecs import plugin_for
from mri_inv.corpus.dicom_times import time_frames
from mri_inv.corpus.geometry import SlicePlane, midsagittal, upright
from mri_inv.corpus.limits import check_bytes, check_frame
from mri_inv.corpus.roles import is_dicom
from mri_inv.corpus.sources import byte_count, check_claim, children, reading
from mri_inv.corpus.stack import Stack, single_picture

_OVERLAY_GROUPS = 0x5000  # from here on: overlays, functional groups and pixels
_SERIES = (
    "SeriesInstanceUID",
    "Rows",
    "Columns",
    "EchoNumbers",
    "EffectiveEchoTime",
    "ComplexImageComponent",
)


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray
    tags: Mapping[str, Any]
    """Its attributes by keyword, whether they are its own, shared or the file's."""


def read_dicom(source: Source) -> Stack:
    files = [each for each in children(source) if is_dicom(each)] if source.is_dir() else [source]
    slices = _slices(source, _read_frames(source, files))
    planes = [_plane(frames[0].tags) for frames in slices]
    chosen = midsagittal(source, planes)
    frames = slices[chosen]
    if len(frames) == 1:
        raise single_picture(source)
    timing = time_frames(source, [frame.tags for frame in frames])
    values = _values(source, [frames[at] for at in timing.order])
    spacing = _numbers(frames[0].tags, "PixelSpacing")
    height, width = spacing or _numbers(frames[0].tags, "PixelAspectRatio") or (1, 1)
    aspect = width / height if min(height, width) > 0 else 1.0
    pixel_mm = height if spacing and height > 0 else None
    stack = Stack(values, timing.fps, timing.ticks, pixel_mm, aspect, notes=timing.notes)
    return upright(stack, planes[chosen], len(planes))


def _read_frames(source: Source, files: list[Source]) -> list[Frame]:
    check_bytes(source, sum(map(byte_count, files)))
    images = {}
    for file in files:
        with reading(file, "DICOM"), file.open("rb") as opened:
            image = pydicom.dcmread(opened)
        if "PixelData" in image:  # a second copy of an image takes the place of the first
            key = image.get("SOPInstanceUID"), image.get("InstanceNumber"), image.PixelData
            images[key if key[0] else file.name] = file, image
    if not images:
        raise InputError(f"{source}: it holds no DICOM images; export the series as images")
    check_bytes(source, sum(_decoded_bytes(*each) for each in images.values()))
    return [frame for each in images.values() for frame in _frames_of(*each)]


def _decoded_bytes(file: Source, image: pydicom.Dataset) -> int:
    check_frame(file, image.Rows, image.Columns)
    count = int(image.get("NumberOfFrames") or 1) * image.Rows * image.Columns
    size = count * image.SamplesPerPixel * image.BitsAllocated // 8
    check_bytes(file, size)
    check_claim(file, size)
    return size


def _frames_of(file: Source, image: pydicom.Dataset) -> list[Frame]:
    with reading(file, "DICOM"):
        pixels = _grey(file, image).reshape(-1, image.Rows, image.Columns)
        shared = [_group_tags(each) for each in image.get("SharedFunctionalGroupsSequence", [])]
        own = [_group_tags(each) for each in image.get("PerFrameFunctionalGroupsSequence", [])]
        common = ChainMap(*shared, _tags(image))
        return [
            Frame(each, common.new_child(tags))
            for each, tags in zip(pixels, own or [{}] * len(pixels), strict=True)
        ]


def _grey(file: Source, image: pydicom.Dataset) -> np.ndarray:
    syntax = image.file_meta.TransferSyntaxUID
    try:
        get_decoder(syntax)
    except NotImplementedError:
        raise InputError(
            f"{file}: there is no decoder for {syntax.name}; export the series uncompressed"
        ) from None
    pixels = pixel_array(image, decoding_plugin=plugin_for(syntax))
    if image.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(pixels, image)[..., 1]
    return pixels[..., 1] if image.SamplesPerPixel == 3 else pixels


def _tags(item: pydicom.Dataset) -> dict[str, Any]:
    """The standard attributes that have a value, without the pixels."""
    # Going by tags leaves private attributes unparsed, and makers often get those wrong.
    tags = sorted(item.keys())
    elements = (item[tag] for tag in tags if not tag.is_private and tag.group < _OVERLAY_GROUPS)
    return {each.keyword: each.value for each in elements if not each.is_empty}


def _group_tags(groups: pydicom.Dataset) -> dict[str, Any]:
    """The attributes in an enhanced file's functional groups, which are sequences of one item."""
    items = (each[0] for each in _tags(groups).values() if isinstance(each, pydicom.Sequence))
    return {keyword: value for item in items for keyword, value in _tags(item).items()}


def _numbers(tags: Mapping[str, Any], keyword: str) -> list[float]:
    return np.array(tags.get(keyword, ()), np.float64).ravel().tolist()


def _slices(source: Source, frames: list[Frame]) -> list[list[Frame]]:
    """The frames of each place in the head."""
    kinds = {
        (*(str(each.tags.get(key)) for key in _SERIES), "P" in each.tags.get("ImageType", ()))
        for each in frames
    }
    if len(kinds) > 1:
        raise InputError(
            f"{source}: it mixes series, echoes, or magnitude and phase; "
            "give the magnitude images of one series and slice a folder or file of their own"
        )
    slices = defaultdict(list)
    for frame in frames:
        marks = ("ImagePositionPatient", "SliceLocation", "InStackPositionNumber")
        place = next(filter(None, (_numbers(frame.tags, mark) for mark in marks)), [])
        facing = _numbers(frame.tags, "ImageOrientationPatient")
        slices[tuple(round(each, 1) for each in (*place, *facing))].append(frame)
    return list(slices.values())


def _plane(tags: Mapping[str, Any]) -> SlicePlane | None:
    facing = _numbers(tags, "ImageOrientationPatient")
    if not any(facing):
        return None
    axes = np.reshape(facing, (2, 3))[::-1]
    spacing = _numbers(tags, "PixelSpacing") or [0, 0]
    half = (np.array([tags["Rows"], tags["Columns"]]) - 1) / 2 * spacing
    return SlicePlane(axes, (_numbers(tags, "ImagePositionPatient") or [0, 0, 0]) + half @ axes)


def _values(source: Source, frames: list[Frame]) -> np.ndarray:
    """The scanner's values, from stored ones that each frame may have scaled in its own way."""
    tags = frames[0].tags
    values = np.stack([frame.pixels for frame in frames])
    slopes = np.array([frame.tags.get("RescaleSlope") or 1 for frame in frames], np.float32)
    offsets = np.array([frame.tags.get("RescaleIntercept", 0) for frame in frames], np.float32)
    inverted = tags["PhotometricInterpretation"] == "MONOCHROME1"  # white is at 0
    top = 2 ** (tags["BitsStored"] - tags["PixelRepresentation"]) - 1
    if (slopes != 1).any() or offsets.any() or (inverted and tags["PixelRepresentation"]):
        check_bytes(source, 4 * values.size)
        values = values.astype(np.float32)
        values *= slopes[:, None, None]
        values += offsets[:, None, None]
        top = (top * slopes + offsets).max()
    return top - values if inverted else values
