"""MRI recordings as targets: one frame size and rate, one head position, one grey scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from mri_inv.core.errors import SettingsError
from mri_inv.core.recording import Problem, Recording, Speaker
from mri_inv.core.target import Crop
from mri_inv.corpus.movie import read_movie
from mri_inv.landmarks.align import align_heads, register_heads, warp
from mri_inv.landmarks.file import default_path
from mri_inv.landmarks.head import MeanHead
from mri_inv.preprocessing.brightness import match_brightness
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.captions import erased
from mri_inv.preprocessing.checking import CheckedRecording, of_usual_size, usual
from mri_inv.preprocessing.crop import automatic_crop
from mri_inv.preprocessing.info import Matrix, RecordingInfo
from mri_inv.preprocessing.left_out import with_live_frames
from mri_inv.preprocessing.orientation import upright
from mri_inv.preprocessing.settings import DataSettings

PAPER_CROP = Crop(16, 20, 40, 40)
_USC_TIMIT_FRAME = (68, 68)
_SAME_RATE = 0.005
_NEAR_RATE = 0.02


@dataclass(frozen=True)
class ReferenceHead:
    """What later recordings of a speaker are matched to."""

    reference: MeanHead
    """The recording that defines the head's position."""
    mean: np.ndarray
    """The aligned mean head, which defines the brightness."""
    white: float | None
    """The value in a scanner's stacks that is grey level 255."""


def comparable(
    recordings: Sequence[CheckedRecording],
    reference: np.ndarray | None = None,
    *,
    turn: bool = True,
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings that move, upright and at one size: that of `reference`, or the usual."""
    kept, problems = with_live_frames(recordings)
    if kept:
        kept, turned = upright(kept, reference, turn=turn)
        problems += turned
    if kept:
        kept, odd = at_one_size(kept, None if reference is None else reference.shape)
        problems += odd
    return kept, problems


def at_one_size(
    recordings: Sequence[CheckedRecording], shape: tuple[int, ...] | None = None
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings with the usual frame size, or that given; a problem for each other."""
    shape = shape or of_usual_size(recordings).mean.shape
    problems = []
    for checked in (checked for checked in recordings if checked.mean.shape != shape):
        found, wanted = (" x ".join(map(str, each[::-1])) for each in (checked.mean.shape, shape))
        message = (
            f"frames of {found} pixels, where the speaker's are {wanted}, and no padding or "
            f"resizing makes them alike; export the same view of the head at {wanted}"
        )
        problems.append(Problem(checked.info.name, message, "skipped"))
    return [checked for checked in recordings if checked.mean.shape == shape], problems


def usual_fps(recordings: Sequence[CheckedRecording]) -> Fraction:
    """The true rate of most seconds, as a file states it if any does."""
    rates = [checked.info.true_fps for checked in recordings]
    rate = rates[usual(recordings, [round(float(each), 1) for each in rates])]
    stated = (
        s.info.fps
        for s in recordings
        if s.info.stretch == 1 and abs(s.info.fps / rate - 1) <= _SAME_RATE
    )
    return next(stated, rate)


def at_one_rate(
    recordings: Sequence[CheckedRecording], fps: Fraction
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings whose true rate is `fps`; a problem for each other."""
    message = (
        "{:.2f} fps, where the speaker's rate is {:.2f}; if it is only mislabelled, give --fps"
    )
    problems = [
        Problem(
            checked.info.name, message.format(float(checked.info.true_fps), float(fps)), "skipped"
        )
        for checked in recordings
        if not _has_rate(checked.info, fps)
    ]
    return [checked for checked in recordings if _has_rate(checked.info, fps)], problems


def _has_rate(info: RecordingInfo, fps: Fraction) -> bool:
    """A little off is near enough where the sound has shown the frames to keep its time."""
    followed = info.stretch != 1 or info.audio_offset is not None
    return abs(info.true_fps / fps - 1) <= (_NEAR_RATE if followed else _SAME_RATE)


def white_of(recordings: Sequence[CheckedRecording]) -> float | None:
    """One value for grey level 255 in all of a speaker's stacks."""
    whites = [checked.white for checked in recordings if checked.white]
    return float(np.percentile(whites, 90, method="higher")) if whites else None


def in_grey_levels(
    recordings: Sequence[CheckedRecording], white: float | None
) -> list[CheckedRecording]:
    """The recordings, with the gain that brings a scanner's own values to grey levels."""
    gain = 255 / (white or 255)
    return [replace(s, info=replace(s.info, gain=gain)) if s.white else s for s in recordings]


def head_of(checked: CheckedRecording) -> MeanHead:
    info = checked.info
    return MeanHead(
        info.name, info.picture_digest, checked.mean * info.gain, checked.deviation * info.gain
    )


def aligned(
    recordings: Sequence[CheckedRecording],
    speaker: Speaker,
    settings: DataSettings,
    cache: Cache,
    reference: MeanHead | None = None,
) -> tuple[list[CheckedRecording], MeanHead, list[Problem]]:
    """The recordings that could be aligned, to `reference` or to the first, and that reference."""
    heads = [head_of(checked) for checked in recordings]
    if settings.align == "none":
        return list(recordings), reference or heads[0], []
    if reference:
        heads.insert(0, reference)
    file = settings.landmarks or default_path(speaker.name)
    register = partial(_registered, cache=cache)
    alignment = align_heads(heads, file, automatic=settings.align == "auto", register=register)
    placed = []
    for checked in recordings:
        if placement := alignment.placements.get(checked.info.name):
            info = replace(
                checked.info,
                landmarks=_plain(placement.points),
                placed_by=placement.placed_by,
                alignment=_plain(placement.matrix),
                head_shift=round(placement.shift, 4),
            )
            placed.append(replace(checked, info=info))
    return placed, alignment.reference, list(alignment.problems)


def matched(
    recordings: Sequence[CheckedRecording], reference: np.ndarray | None = None
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings at one brightness, and a problem for each that had to be changed."""
    means, deviations = zip(
        *(repaired(s.info, s.mean, s.deviation) for s in recordings), strict=True
    )
    changes = match_brightness(np.stack(means), np.stack(deviations), reference).round(5).tolist()
    result, problems = [], []
    for checked, (gain, black) in zip(recordings, changes, strict=True):
        info = replace(checked.info, gain=checked.info.gain * gain, black=black)
        result.append(replace(checked, info=info))
        if (gain, black) != (1, 0):
            message = f"brightness matched with gain {gain:.2f} and offset {black:+.1f}"
            problems.append(Problem(info.name, message, "repaired", routine=True))
    return result, problems


def repaired(info: RecordingInfo, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """A recording's own mean and deviation images, aligned and in matched grey levels."""
    images = warp(np.stack([mean, deviation]) * np.float32(info.gain), info.matrix)
    images[0] += info.black
    return images.clip(0)


def pooled(images: Sequence[np.ndarray], counts: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The mean head, and the deviation within recordings, from several `repaired` pairs."""
    means, deviations = np.stack(images, axis=1)
    mean, variance = (np.average(each, 0, counts) for each in (means, deviations**2))
    return mean.astype(np.float32), np.sqrt(variance, dtype=np.float32)


def shifts_left(infos: Sequence[RecordingInfo], pairs: Sequence[np.ndarray]) -> dict[str, float]:
    """How far apart the aligned heads still lie, by registering them once more."""
    if not any(info.alignment for info in infos):
        return {}
    after = [
        MeanHead(info.name, info.digest, *pair) for info, pair in zip(infos, pairs, strict=True)
    ]
    reference, motions = register_heads(after)
    centre = np.append(reference.centre, 1)
    return {name: float(np.linalg.norm(each @ centre - centre)) for name, each in motions.items()}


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


def read_frames(recording: Recording, info: RecordingInfo) -> np.ndarray:
    """A recording's whole frames, upright and without captions, as uint8 or float32."""
    frames = read_movie(recording).frames
    if frames.dtype != np.uint8:
        frames = frames.astype(np.float32)
    return info.framing.of(erased(frames, info.captions))


def _registered(heads: Sequence[MeanHead], cache: Cache) -> tuple[MeanHead, Arrays]:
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
