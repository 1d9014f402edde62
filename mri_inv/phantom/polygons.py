"""Filling moving polygons in torch, so that their pictures can be exported."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_BASE = 8
_MOST_POLYGONS = 20
"""So many digits of that base fit in 64 bits."""


def filled(still: Tensor, corners: Tensor, counts: Sequence[int], levels: Sequence[int]) -> Tensor:
    """`(T, H, W)`: polygons painted in order over a `still` picture, each in its level.

    Of the `(T, K, 2)` corners, as x, y with pixels at whole numbers, each has so many `counts`.
    A pixel sums one digit for each polygon, its winding number, and shows the highest.
    """
    assert len(counts) <= _MOST_POLYGONS
    (height, width), frames = still.shape, corners.shape[0]
    ends = np.cumsum(counts)
    following = np.arange(1, ends[-1] + 1)
    following[ends - 1] = ends - counts
    digits = torch.tensor(np.repeat(_BASE ** np.arange(1, len(counts) + 1, dtype=np.int64), counts))
    start, end = corners.flatten(0, 1), corners[:, torch.tensor(following)].flatten(0, 1)
    edge, row, sign = _crossings(start[:, 1], end[:, 1], height)
    start, step = start[edge], (end - start)[edge]
    x = start[:, 0] + (row - start[:, 1]) * step[:, 0] / step[:, 1]
    line = edge // len(following) * height + row
    places = line * (width + 1) + x.ceil().clamp(0, width).long()
    steps = digits.new_zeros(frames * height * (width + 1))
    steps = steps.scatter_add(0, places, sign * digits.repeat(frames)[edge])
    # Every line ends outside all polygons, so one sum can run through them all.
    sums = steps.cumsum(0).float().abs_().clamp_(min=1)
    highest = sums.log_().div_(math.log(_BASE)).add_(0.3).floor_()
    painted = still.new_tensor([0, *levels]).index_select(0, highest.int())
    shape, bare = (frames, height, width + 1), highest.neg_().add_(1).relu_()
    return painted.view(shape)[..., :width].addcmul(bare.view(shape)[..., :width], still)


def _crossings(start: Tensor, end: Tensor, height: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each time that an edge crosses a row: the edge's number, the row, and which way."""
    first, last = (each.ceil().clamp(0, height).long() for each in (start, end))
    counts = (last - first).abs()
    ends = counts.cumsum(0)
    total = ends[-1].item()
    if torch.compiler.is_exporting():  # Otherwise this would only import SymPy, which is slow.
        torch._check(total > 0)
    edge = ends.new_zeros(total + 1).scatter_add(0, ends, torch.ones_like(ends)).cumsum(0)[:-1]  # type: ignore[arg-type]
    row = (first.minimum(last) - ends + counts)[edge] + torch.arange(total)
    return edge, row, (last - first).sign()[edge]
