"""MRI recordings as targets: one frame size and rate, one head position, one grey scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from mri_inv.core.errors import SettingsError
from mri_inv.core.recording import Problem, Recording, Speaker
from mri_inv.core.target import Crop, ImageTarget
from mri_inv.corpus.movie import read_movie
from mri_inv.landmarks.align import align_heads, register_heads, warp
from mri_inv.landmarks.file import default_path
from mri_inv.landmarks.head import Head
from mri_inv.preprocessing.brightness import match_brightness
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.captions import erased
from mri_inv.preprocessing.crop import automatic_crop
from mri_inv.preprocessing.left_out import with_live_frames
from mri_inv.preprocessing.orientation import upright
from mri_inv.preprocessing.scan import Scan, usual
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.take import Matrix, Take

PAPER_CROP = Crop(16, 20, 40, 40)
_USC_TIMIT_FRAME = (68, 68)
_SAME_RATE = 0.005
_NEAR_RATE = 0.02


@dataclass(frozen=True)
class Anchor:
    """What later recordings of a speaker are matched to."""

    reference: Head
    """The recording that defines the head's position."""
    mean: np.ndarray
    """The aligned mean head, which defines the brightness."""
    white: float | None
    """The value in a scanner's stacks that is grey level 255."""


def comparable(
    scans: Sequence[Scan], reference: np.ndarray | None = None, *, turn: bool = True
) -> tuple[list[Scan], list[Problem]]:
    """The scans that move, upright and at one size: that of `reference`, or the usual."""
    kept, problems = with_live_frames(scans)
    if kept:
        kept, turned = upright(kept, reference, turn=turn)
        problems += turned
    if kept:
        kept, odd = at_one_size(kept, None if reference is None else reference.shape)
        problems += odd
    return kept, problems


def at_one_size(
    scans: Sequence[Scan], shape: tuple[int, ...] | None = None
) -> tuple[list[Scan], list[Problem]]:
    """The scans with the usual frame size, or that given; a problem for each other."""
    shape = shape or scans[usual(scans, [scan.mean.shape for scan in scans])].mean.shape
    problems = []
    for scan in (scan for scan in scans if scan.mean.shape != shape):
        found, wanted = (" x ".join(map(str, each[::-1])) for each in (scan.mean.shape, shape))
        message = (
            f"frames of {found} pixels, where the speaker's are {wanted}, and no padding or "
            f"resizing makes them alike; export the same view of the head at {wanted}"
        )
        problems.append(Problem(scan.take.name, message, "skipped"))
    return [scan for scan in scans if scan.mean.shape == shape], problems


def usual_fps(scans: Sequence[Scan]) -> Fraction:
    """The true rate of most seconds, as a file states it if any does."""
    rates = [scan.take.true_fps for scan in scans]
    rate = rates[usual(scans, [round(float(each), 1) for each in rates])]
    stated = (
        s.take.fps
        for s in scans
        if s.take.stretch == 1 and abs(s.take.fps / rate - 1) <= _SAME_RATE
    )
    return next(stated, rate)


def at_one_rate(scans: Sequence[Scan], fps: Fraction) -> tuple[list[Scan], list[Problem]]:
    """The scans whose true rate is `fps`; a problem for each other."""
    message = (
        "{:.2f} fps, where the speaker's rate is {:.2f}; if it is only mislabelled, give --fps"
    )
    problems = [
        Problem(scan.take.name, message.format(float(scan.take.true_fps), float(fps)), "skipped")
        for scan in scans
        if not _has_rate(scan.take, fps)
    ]
    return [scan for scan in scans if _has_rate(scan.take, fps)], problems


def _has_rate(take: Take, fps: Fraction) -> bool:
    """A little off is near enough where the sound has shown the frames to keep its time."""
    followed = take.stretch != 1 or take.audio_offset is not None
    return abs(take.true_fps / fps - 1) <= (_NEAR_RATE if followed else _SAME_RATE)


def white_of(scans: Sequence[Scan]) -> float | None:
    """One value for grey level 255 in all of a speaker's stacks."""
    whites = [scan.white for scan in scans if scan.white]
    return float(np.percentile(whites, 90, method="higher")) if whites else None


def in_grey_levels(scans: Sequence[Scan], white: float | None) -> list[Scan]:
    """The scans, with the gain that brings a scanner's own values to grey levels."""
    gain = 255 / (white or 255)
    return [replace(s, take=replace(s.take, gain=gain)) if s.white else s for s in scans]


def head_of(scan: Scan) -> Head:
    take = scan.take
    return Head(take.name, take.picture_digest, scan.mean * take.gain, scan.deviation * take.gain)


def aligned(
    scans: Sequence[Scan],
    speaker: Speaker,
    settings: DataSettings,
    cache: Cache,
    reference: Head | None = None,
) -> tuple[list[Scan], Head, list[Problem]]:
    """The scans that could be aligned, to `reference` or to the first, and that reference."""
    heads = [head_of(scan) for scan in scans]
    if settings.align == "none":
        return list(scans), reference or heads[0], []
    if reference:
        heads.insert(0, reference)
    file = settings.landmarks or default_path(speaker.name)
    register = partial(_registered, cache=cache)
    alignment = align_heads(heads, file, automatic=settings.align == "auto", register=register)
    placed = []
    for scan in scans:
        if placement := alignment.placements.get(scan.take.name):
            take = replace(
                scan.take,
                landmarks=_plain(placement.points),
                placed_by=placement.placed_by,
                alignment=_plain(placement.matrix),
                head_shift=round(placement.shift, 4),
            )
            placed.append(replace(scan, take=take))
    return placed, alignment.reference, list(alignment.problems)


def matched(
    scans: Sequence[Scan], reference: np.ndarray | None = None
) -> tuple[list[Scan], list[Problem]]:
    """The scans at one brightness, and a problem for each that had to be changed."""
    means, deviations = zip(*(repaired(s.take, s.mean, s.deviation) for s in scans), strict=True)
    changes = match_brightness(np.stack(means), np.stack(deviations), reference).round(5).tolist()
    result, problems = [], []
    for scan, (gain, black) in zip(scans, changes, strict=True):
        take = replace(scan.take, gain=scan.take.gain * gain, black=black)
        result.append(replace(scan, take=take))
        if (gain, black) != (1, 0):
            message = f"brightness matched with gain {gain:.2f} and offset {black:+.1f}"
            problems.append(Problem(take.name, message, "repaired", routine=True))
    return result, problems


def repaired(take: Take, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """A recording's own mean and deviation images, aligned and in matched grey levels."""
    images = warp(np.stack([mean, deviation]) * np.float32(take.gain), take.matrix)
    images[0] += take.black
    return images.clip(0)


def pooled(images: Sequence[np.ndarray], counts: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The mean head, and the deviation within recordings, from several `repaired` pairs."""
    means, deviations = np.stack(images, axis=1)
    mean, variance = (np.average(each, 0, counts) for each in (means, deviations**2))
    return mean.astype(np.float32), np.sqrt(variance, dtype=np.float32)


def choose_crop(
    speaker: Speaker,
    settings: DataSettings,
    mean: np.ndarray,
    deviation: np.ndarray,
    pixel_mm: float | None,
) -> Crop:
    height, width = mean.shape
    papers_speaker = (speaker.layout, speaker.name.lower()) == ("usc-timit", "f1")
    choice = settings.crop or (
        "paper" if papers_speaker and mean.shape == _USC_TIMIT_FRAME else "auto"
    )
    if choice == "auto":
        return automatic_crop(mean, deviation, pixel_mm)
    if choice == "full":
        return Crop(0, 0, width, height)
    crop = PAPER_CROP if choice == "paper" else Crop(*choice)
    if min(crop) < 0 or min(crop[2:]) < 1 or crop.of(mean).shape != (crop.height, crop.width):
        raise SettingsError(
            f"the crop {','.join(map(str, crop))} does not lie inside frames of {width} x {height} "
            "pixels; give X,Y,W,H or auto"
        )
    return crop


def read_frames(recording: Recording, take: Take) -> np.ndarray:
    """A recording's whole frames, upright and without captions, as uint8 or float32."""
    frames = read_movie(recording).frames
    if frames.dtype != np.uint8:
        frames = frames.astype(np.float32)
    return take.framing.of(erased(frames, take.captions))


def read_images(recording: Recording, take: Take, target: ImageTarget) -> Arrays:
    """A recording's repaired `values`, with their `times` and `mask`."""
    frames = warp(read_frames(recording, take), take.matrix, target.crop)
    if (take.gain, take.black, frames.dtype) != (1, 0, np.uint8):
        levels = frames * np.float32(take.gain) + np.float32(take.black)
        frames = levels.round().clip(0, 255).astype(np.uint8)
    return {
        "values": frames.reshape(len(frames), -1),
        "times": replace(target, fps=take.fps).times(len(frames)),
        "mask": take.usable(),
    }


def _registered(heads: Sequence[Head], cache: Cache) -> tuple[Head, Arrays]:
    """`register_heads`, whose first motion is the reference's own."""

    def register() -> Arrays:
        motions = register_heads(heads)[1]
        return {"names": np.array(list(motions)), "motions": np.stack(list(motions.values()))}

    key = [(head.name, head.digest, float(head.image.sum())) for head in heads]
    found = cache.get(("registration", key), register)
    reference = next(head for head in heads if head.name == found["names"][0])
    return reference, dict(zip(found["names"].tolist(), found["motions"], strict=True))


def _plain(matrix: np.ndarray) -> Matrix:
    return tuple(map(tuple, (matrix.round(6) + 0.0).tolist()))
