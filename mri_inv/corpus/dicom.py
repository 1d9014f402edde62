"""A DICOM series of one slice: a folder of images, or one multi-frame file."""

from fractions import Fraction

import numpy as np
import pydicom
from pydicom.valuerep import TM

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate, fit_clock
from mri_inv.corpus.limits import check_bytes, check_frame
from mri_inv.corpus.roles import is_dicom
from mri_inv.corpus.sources import byte_count, children, reading


def read_dicom(source: Source) -> tuple[np.ndarray, Fraction | None, float | None]:
    """The stored `(T, H, W)` values, and the frame rate and pixel size where they are given."""
    files = [each for each in children(source) if is_dicom(each)] if source.is_dir() else [source]
    check_bytes(source, sum(map(byte_count, files)))
    images = [image for image in map(_read_image, files) if "PixelData" in image]
    if not images:
        raise InputError(f"{source}: it holds no DICOM images; export the series again")
    if len({_identity(image) for image in images}) > 1:
        raise InputError(f"{source}: it mixes series or slices; give each a folder of its own")
    images.sort(key=lambda image: (int(image.get("InstanceNumber") or 0), _acquired(image)))
    numbers = [int(image.InstanceNumber) for image in images if image.get("InstanceNumber")]
    if len(set(numbers)) > 1 and len(set(np.diff(numbers))) > 1:
        raise InputError(
            f"{source}: {len(numbers)} images numbered {numbers[0]} to {numbers[-1]}, so some are "
            "missing or repeated; export the series again"
        )
    height, width = images[0].Rows, images[0].Columns
    check_frame(source, height, width)
    count = sum(int(image.get("NumberOfFrames") or 1) for image in images)
    check_bytes(source, count * height * width * images[0].BitsAllocated // 8)
    frames = np.concatenate([_grey(image).reshape(-1, height, width) for image in images])
    spacing = _find(images[0], "PixelSpacing")
    return frames, _rate(source, images), float(spacing[0][0]) if spacing else None


def _read_image(source: Source) -> pydicom.Dataset:
    with reading(source, "DICOM"), source.open("rb") as file:
        return pydicom.dcmread(file)


def _identity(image: pydicom.Dataset) -> tuple[object, ...]:
    position = tuple(round(float(mm), 1) for mm in image.get("ImagePositionPatient") or ())
    return image.get("SeriesInstanceUID"), image.Rows, image.Columns, position


def _grey(image: pydicom.Dataset) -> np.ndarray:
    pixels = image.pixel_array[..., 1] if image.SamplesPerPixel == 3 else image.pixel_array
    if image.PhotometricInterpretation == "MONOCHROME1":  # stored with white at 0
        return 2**image.BitsStored - 1 - pixels
    return pixels


def _find(image: pydicom.Dataset, keyword: str) -> list:
    """Every value of an attribute, also in the nested groups of an enhanced file."""
    return [each.value for each in image.iterall() if each.keyword == keyword and each.value]


def _acquired(image: pydicom.Dataset) -> float:
    return _seconds(image.get("AcquisitionTime") or "000000")


def _seconds(time_of_day: str) -> float:
    time = TM(time_of_day)
    return time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6


def _rate(source: Source, images: list[pydicom.Dataset]) -> Fraction | None:
    """From the stated frame time, else from the first kind of time stamp that is evenly spaced."""
    if milliseconds := images[0].get("FrameTime"):
        return exact_rate(1000 / float(milliseconds))
    for stamps in (
        [_acquired(image) for image in images],
        [float(image.get("TriggerTime") or 0) / 1000 for image in images],
        [_seconds(moment[8:21]) for moment in _find(images[0], "FrameAcquisitionDateTime")],
    ):
        try:
            return fit_clock(source, np.array(stamps) - min(stamps, default=0))[0]
        except InputError:
            continue
    return Fraction(int(rate)) if (rate := images[0].get("CineRate")) else None
