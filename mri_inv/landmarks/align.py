"""Rigid head alignment from five landmarks (Li et al. 2015, section 3).

Registration only proposes landmarks. Every transform is fitted to points, whoever placed them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem
from mri_inv.core.target import Crop
from mri_inv.landmarks.file import CSV_SUFFIXES, marks_of, note_other_content, read_points
from mri_inv.landmarks.head import LANDMARKS, MeanHead, contrast, rough_points
from mri_inv.landmarks.table import read_csv

__all__ = ["Alignment", "MeanHead", "Placement", "align_heads", "warp"]

_NEAR_BLACK = 0.1
"""A head with less than this share of the speaker's usual contrast is not registered."""
_LOOSE_FIT = 1.5
"""A residual, in pixels, that points to a misplaced mark."""
_POOR_MATCH = 0.6
"""Real heads match above 0.7 if marks scatter by half a pixel, and near 0.45 if all are two off."""


@dataclass(frozen=True)
class Placement:
    """Where one recording's head lies."""

    points: np.ndarray
    """`(5, 2)` landmarks in this recording's pixels."""
    placed_by: Literal["person", "proposal", "mixed"]
    matrix: np.ndarray
    """The `(3, 3)` rigid map from this recording's pixels to the reference's."""
    shift: float
    """Pixels by which `matrix` moves the middle of the frame."""
    degrees: float
    """The turn of `matrix`, clockwise on the screen."""
    residual: float
    """Root mean square distance, in pixels, from the mapped points to the reference's."""


@dataclass(frozen=True)
class Alignment:
    """A placement for each recording that could be aligned, and a problem for each other one."""

    reference: MeanHead
    placements: dict[str, Placement]
    problems: tuple[Problem, ...]
    targets: np.ndarray
    """The `(5, 2)` landmarks of the reference, to which all others are fitted."""

    @property
    def points(self) -> dict[str, np.ndarray]:
        return {name: placement.points for name, placement in self.placements.items()}


def align_heads(
    heads: Sequence[MeanHead],
    file: Path,
    *,
    automatic: bool = True,
    register: Callable[[Sequence[MeanHead]], tuple[MeanHead, dict[str, np.ndarray]]] | None = None,
) -> Alignment:
    """Align `heads` to the first usable one.

    `file` is a landmark file, which need not exist, or a CSV; it is only read. A person's marks
    in it always count. With `automatic`, registration proposes the points that nobody marked;
    `register` can stand in for `register_heads`, to keep its results.
    """
    registration = cache(partial(register or register_heads, heads))
    if file.suffix.lower() in CSV_SUFFIXES:
        table = read_csv(
            file, heads, lambda marks: [place_heads(heads, marks, *registration()).points]
        )
        table.report(file, heads)
        points = table.marks
    else:
        points = read_points(file, heads)
        note_other_content(file, heads)
    marks = {head.name: marks_of(points.get(head.name, {})) for head in heads}
    if automatic:
        return place_heads(heads, marks, *registration())
    marked = [head for head in heads if np.isfinite(marks[head.name]).all()]
    if not marked:
        raise InputError(
            f"{file}: no recording has all five landmarks marked; "
            "mark them with `mri-inv landmarks`, or use --align auto"
        )
    return place_heads(heads, marks, marked[0], {marked[0].name: np.eye(3)}, automatic=False)


def register_heads(heads: Sequence[MeanHead]) -> tuple[MeanHead, dict[str, np.ndarray]]:
    """The reference, and the map to it from each head that registers well."""
    from mri_inv.landmarks.register import register

    visible = _visible(heads)
    if not visible:
        raise InputError(
            f"{heads[0].name}: no recording of this speaker shows a head; "
            "check the files, or use --align none"
        )
    reference, *others = visible
    found = {head.name: register(head, reference) for head in others}
    motions = {name: matrix for name, matrix in found.items() if matrix is not None}
    return reference, {reference.name: np.eye(3), **motions}


def place_heads(
    heads: Sequence[MeanHead],
    marks: Mapping[str, np.ndarray],
    reference: MeanHead,
    motions: Mapping[str, np.ndarray],
    *,
    automatic: bool = True,
    match: Callable[[MeanHead, MeanHead, np.ndarray], float] | None = None,
) -> Alignment:
    """Fit each head's `marks`, NaN where unmarked, with `motions` proposing the missing points.

    `match` can stand in for `agreement`, to keep its results.
    """
    from mri_inv.landmarks.register import agreement

    known = _reference_points(marks, motions)
    target = np.where(np.isnan(known), rough_points(reference), known)
    visible = {head.name for head in _visible(heads)}
    placements, problems = {}, []
    for head in heads:
        points = marks[head.name]
        marked = np.isfinite(points).all(axis=1)
        if head.name in motions:
            proposed = move_points(target, np.linalg.inv(motions[head.name]))
            points = np.where(marked[:, None], points, proposed)
        if head.image.shape != reference.image.shape:
            fault = f"its frames differ in size from those of {reference.name}"
        elif head.name in motions or (marked.all() and np.isfinite(known).all()):
            if placement := _fit(head, points, target, marked):
                placements[head.name] = placement
                continue
            fault = "its landmarks, or the reference's, lie on one spot; move them apart"
        elif marked.all():
            fault = f"its marks have nothing to be fitted to; mark {reference.name} too"
        elif head.name not in visible:
            fault = "the picture is nearly black, or only noise"
        elif automatic:
            fault = f"it does not match {reference.name}; mark both with `mri-inv landmarks`"
        else:
            missing = ", ".join(np.array(LANDMARKS)[~marked])
            fault = f"no mark for {missing}; add them with `mri-inv landmarks`"
        problems.append(Problem(head.name, f"head not aligned: {fault}", "skipped"))
    for head in heads:
        placement = placements.get(head.name)
        if placement and (doubt := _doubt(head, reference, placement, match or agreement)):
            problems.append(Problem(head.name, doubt))
    return Alignment(reference, placements, tuple(problems), target)


def move_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`(..., 2)` points under a `(3, 3)` rigid map."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def warp(frames: np.ndarray, matrix: np.ndarray, crop: Crop | None = None) -> np.ndarray:
    """Resample `(T, H, W)` uint8 or float32 frames once, by Lanczos, into the reference's `crop`.

    Beyond the frame its edge pixels are repeated. The identity gives an exact copy.
    """
    crop = crop or Crop(0, 0, frames.shape[2], frames.shape[1])
    if np.allclose(matrix, np.eye(3), rtol=0, atol=1e-6):
        return crop.of(frames).copy()
    into_crop = matrix[:2] - [[0, 0, crop.x], [0, 0, crop.y]]
    size = (crop.width, crop.height)
    warped = np.empty((len(frames), crop.height, crop.width), frames.dtype)
    for frame, out in zip(frames, warped, strict=True):
        cv2.warpAffine(frame, into_crop, size, out, cv2.INTER_LANCZOS4, cv2.BORDER_REPLICATE)
    return warped


def _visible(heads: Sequence[MeanHead]) -> list[MeanHead]:
    contrasts = [contrast(head) for head in heads]
    least = _NEAR_BLACK * np.median(contrasts)
    return [head for head, each in zip(heads, contrasts, strict=True) if each > least]


def _reference_points(
    marks: Mapping[str, np.ndarray], motions: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Each landmark in the reference, from the first recording that has it marked; else NaN.

    Fitting a person's marks to a rough guess would read the guess's error as head motion.
    """
    known = np.full((len(LANDMARKS), 2), np.nan)
    for name, matrix in motions.items():
        known = np.where(np.isnan(known), move_points(marks[name], matrix), known)
    return known


def _doubt(
    head: MeanHead,
    reference: MeanHead,
    placement: Placement,
    match: Callable[[MeanHead, MeanHead, np.ndarray], float],
) -> str | None:
    """What is wrong with a person's marks. Proposals have passed registration's own test."""
    if placement.placed_by == "proposal" or head is reference:
        return None
    if placement.residual > _LOOSE_FIT * reference.scale:
        return f"landmarks miss the reference's by {placement.residual:.1f} pixels; check them"
    if (score := match(head, reference, placement.matrix)) < _POOR_MATCH:
        return (
            f"as marked, it matches {reference.name} at only {score:.2f}; "
            "check the marks of both, and that it is the same speaker"
        )
    return None


def _fit(
    head: MeanHead, points: np.ndarray, target: np.ndarray, marked: np.ndarray
) -> Placement | None:
    from skimage.transform import EuclideanTransform

    transform = EuclideanTransform.from_estimate(points, target)
    if not transform:
        return None
    return Placement(
        points=points,
        placed_by="person" if marked.all() else "mixed" if marked.any() else "proposal",
        matrix=transform.params,
        shift=float(np.linalg.norm(move_points(head.centre, transform.params) - head.centre)),
        degrees=float(np.degrees(transform.rotation)),
        residual=float(np.sqrt(np.mean(transform.residuals(points, target) ** 2))),
    )
