"""Bringing a speaker's recordings to one upright view of the head, at one frame size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from mri_inv.core.recording import Problem
from mri_inv.core.target import Crop
from mri_inv.landmarks.head import FIELD, blur
from mri_inv.preprocessing.anatomy import head_likeness
from mri_inv.preprocessing.checking import CheckedRecording, of_usual_size, usual
from mri_inv.preprocessing.framing import ORIENTATIONS, Framing

# Correlations between two recordings.
_SAME_VIEW = 0.6
_CLEARLY_MORE_ALIKE = 0.15
# Correlations with the sketch of a head.
_A_HEAD = 0.58
_PLAINLY_UPRIGHT = 0.68
_CERTAIN_LEAD = 0.08

_REACH_SHARE = 0.2
_MOST_PADDING = 0.12
_CANDIDATES = 5
_OVERRULE = "fit with --upright none"
_CURE = (
    "export it with the crown at the top "
    "(`ffmpeg -i IN -vf transpose=clock OUT` gives a video a quarter turn)"
)


def upright(
    recordings: Sequence[CheckedRecording],
    reference: np.ndarray | None = None,
    *,
    turn: bool = True,
) -> tuple[list[CheckedRecording], list[Problem]]:
    """The recordings framed like the `reference` mean image, or else with their head upright.

    One that is like it in no framing stays as it is. Without `turn`, only sizes are changed.
    """
    problems, cause = [], "the head lay otherwise than in the run"
    if reference is None and not turn:
        reference, cause = of_usual_size(recordings).mean, ""
    elif reference is None:
        typical, counts = _typical(recordings)
        orientation, doubt = _upright_orientation(_images(typical), counts)
        if doubt >= 2 * _CERTAIN_LEAD:
            message = f"the head is not upright, and which way to turn it is not certain; {_CURE}"
            message += f", or if it is upright, {_OVERRULE}"
            return [], [Problem(checked.info.name, message, "skipped") for checked in recordings]
        if doubt >= _CERTAIN_LEAD / 2:
            message = f"the head may not be upright; if the page of `check` agrees, {_CURE}"
            problems.append(Problem(typical.info.name, message))
        reference, cause = orientation.of(_images(typical))[0], ""
    tried = ORIENTATIONS if turn else ORIENTATIONS[:1]
    framed = [
        reframed(checked, _framing_like(checked.mean, reference, tried)) for checked in recordings
    ]
    for info in (checked.info for checked in framed):
        if steps := " and ".join(info.framing.steps()):
            message = (
                f"{cause or _cause(info.framing)}, so its frames were {steps}; "
                "--crop and landmarks refer to the result"
            )
            if info.framing.turns or info.framing.mirrored:
                message += f"; if that is wrong, {_OVERRULE}"
            problems.append(Problem(info.name, message, "repaired"))
    return framed, problems


def reframed(checked: CheckedRecording, framing: Framing) -> CheckedRecording:
    """A recording that was measured as its file holds it, now turned and sized by `framing`."""
    mean, deviation = framing.of(_images(checked))
    zoom = min(framing.size) / min(checked.mean.shape) if framing.size else 1
    return replace(
        checked,
        info=replace(checked.info, framing=framing),
        mean=mean,
        deviation=deviation,
        pixel_mm=checked.pixel_mm and checked.pixel_mm / zoom,
    )


def _cause(framing: Framing) -> str:
    if framing.turns:
        return "the head was not upright"
    if framing.mirrored:
        return "the head faced the other way than in the speaker's other recordings"
    return "it had another frame size than the speaker's usual"


def _images(checked: CheckedRecording) -> np.ndarray:
    return np.stack([checked.mean, checked.deviation])


def _typical(recordings: Sequence[CheckedRecording]) -> tuple[CheckedRecording, np.ndarray]:
    """A recording that is like many others, and how many show it in each of the `ORIENTATIONS`."""
    sizes = [sorted(checked.mean.shape) for checked in recordings]
    size = sizes[usual(recordings, [tuple(each) for each in sizes])]
    pool = [checked for checked, own in zip(recordings, sizes, strict=True) if own == size]
    tried = []
    for candidate in pool[:: len(pool) // _CANDIDATES + 1]:
        views = [each.of(_images(candidate))[0] for each in ORIENTATIONS]
        found = [_which_view(checked.mean, views) for checked in pool]
        counts = np.array([found.count(index) for index in range(len(views))])
        tried.append((candidate, counts))
        if counts.sum() > len(pool) / 2:
            break
    return max(tried, key=lambda each: each[1].sum())


def _which_view(image: np.ndarray, views: Sequence[np.ndarray]) -> int | None:
    return _chosen(_match(image, each)[0] if each.shape == image.shape else 0 for each in views)


def _chosen(likenesses: Iterator[float]) -> int | None:
    """The first if it will do, or else the best, if that is clearly better."""
    if (first := next(likenesses)) >= _SAME_VIEW + _CLEARLY_MORE_ALIKE:
        return 0
    found = [first, *likenesses]
    if max(found) < _SAME_VIEW:
        return None
    return int(np.argmax(found)) if max(found) >= first + _CLEARLY_MORE_ALIKE else 0


def _upright_orientation(images: np.ndarray, counts: np.ndarray) -> tuple[Framing, float]:
    """As most files lie, unless anatomy is certain of another side up.

    With it comes the doubt: by how much some other side up looks more like a head.
    """
    commonest = ORIENTATIONS[counts.argmax()]
    tied = np.sum(counts == counts.max()) > 1
    if not tied and head_likeness(*commonest.of(images)) >= _PLAINLY_UPRIGHT:
        return commonest, 0
    likeness = np.array([head_likeness(*each.of(images)) for each in ORIENTATIONS])
    sides = likeness.reshape(4, 2).max(1)
    second, best = np.sort(sides)[-2:]
    if best < _A_HEAD:
        return commonest, 0
    preferred = np.lexsort((-likeness, -counts))
    if best - second >= _CERTAIN_LEAD:
        preferred = preferred[preferred // 2 == sides.argmax()]
    return ORIENTATIONS[preferred[0]], best - sides[preferred[0] // 2]


def _framing_like(image: np.ndarray, reference: np.ndarray, tried: Sequence[Framing]) -> Framing:
    def fitted(orientation: Framing) -> tuple[float, Framing]:
        turned = orientation.of(image[None])[0]
        found = [
            _resized(turned, reference, orientation),
            _windowed(turned, reference, orientation),
        ]
        return max(found, key=lambda each: each[0])

    index = _chosen(fitted(each)[0] for each in tried)
    return Framing() if index is None else fitted(tried[index])[1]


def _resized(image: np.ndarray, reference: np.ndarray, framing: Framing) -> tuple[float, Framing]:
    """The likeness, and the framing, if the frames show the same field with other pixels."""
    down, across = np.divide(image.shape, reference.shape)
    if image.shape == reference.shape or abs(down / across - 1) > 0.02:
        return 0, framing
    size = (reference.shape[1], reference.shape[0])
    return _match(Framing(size=size).of(image[None])[0], reference)[0], replace(framing, size=size)


def _windowed(image: np.ndarray, reference: np.ndarray, framing: Framing) -> tuple[float, Framing]:
    """The likeness, and the framing, if the frames show more or less with the same pixels."""
    spare = np.subtract(image.shape, reference.shape)
    if (spare < -_MOST_PADDING * np.array(reference.shape)).any():
        return 0, framing
    likeness, place = _match(image, reference)
    if not spare.any():
        return likeness, framing
    y, x = np.clip(place, np.minimum(spare, 0), np.maximum(spare, 0)).tolist()
    window = Crop(x, y, reference.shape[1], reference.shape[0])
    likeness = _match(Framing(window=window).of(image[None])[0], reference)[0]
    return likeness, replace(framing, window=window)


def _match(image: np.ndarray, reference: np.ndarray) -> tuple[float, np.ndarray]:
    """The best correlation of two images' shapes, and the row and column where it is found."""
    side = min(reference.shape)
    moving, fixed = (_shapes(each, side / FIELD) for each in (image, reference))
    reach = round(_REACH_SHARE * side) + 1
    scores = cv2.matchTemplate(np.pad(moving, reach), fixed, cv2.TM_CCORR_NORMED)
    _, best, _, place = cv2.minMaxLoc(scores)
    return best, np.array(place[::-1]) - reach


def _shapes(image: np.ndarray, scale: float) -> np.ndarray:
    """Shapes of the size of an organ, freed of grey scale and of the coil's shading."""
    level = (image - image.min()) / (np.ptp(image) or 1)
    detail = blur(level, 1.2 * scale) - blur(level, 4 * scale)
    energy = blur(detail**2, 8 * scale)
    return detail / np.sqrt(energy + energy.mean() + 1e-12)
