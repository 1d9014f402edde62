"""Filling moving polygons in torch, so that their pictures can be exported."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_BASE = 8
_MOST_POLYGONS = 20
"""So many digits of that base fit in 64 bits."""


def filled_changes(
    still: np.ndarray, corners: Tensor, counts: Sequence[int], levels: Sequence[int]
) -> Tensor:
    """`(T, H, W)` changes from pixel to pixel, whose running sums along the rows are pictures.

    Those show polygons painted in order over a `still` picture, each in its whole-numbered level.
    Of the `(T, K, 2)` corners, as x, y with pixels at whole numbers, each has so many `counts`.
    Where a row meets an edge, a sum of one digit for each polygon, its winding number, says which
    is on top.
    """
    (height, width), frames = still.shape, corners.shape[0]
    outline_places, windings = _outlines(corners, counts, height, width)
    steps = np.diff(still.astype(int), axis=1, prepend=0, append=0).ravel()
    own = np.flatnonzero(steps)
    still_places = (torch.arange(frames)[:, None] * len(steps) + torch.tensor(own)).flatten()
    places, order = torch.cat([outline_places, still_places]).int().sort()

    def running(of_outlines: Tensor, of_still: Tensor) -> Tensor:
        """Every row ends at zero, so one sum can run through them all."""
        return torch.cat([of_outlines, of_still]).index_select(0, order).cumsum(0)

    sums = running(windings, torch.zeros_like(still_places)).float().abs().clamp(min=1)
    highest = (sums.log() / math.log(_BASE) + 0.3).floor().long()
    behind = running(torch.zeros_like(windings), torch.tensor(steps[own]).repeat(frames))
    shown = torch.tensor([0, *levels]).index_select(0, highest) + behind * (highest == 0)
    changes = (shown - torch.nn.functional.pad(shown, (1, 0))[:-1]).int()
    rows = changes.new_zeros(frames * len(steps)).scatter_add_(0, places.long(), changes)
    return rows.view(frames, height, width + 1)[..., :width]


def _outlines(
    corners: Tensor, counts: Sequence[int], height: int, width: int
) -> tuple[Tensor, Tensor]:
    """Where each edge crosses each row, in rows laid end to end, and what that adds to the sum."""
    assert len(counts) <= _MOST_POLYGONS
    ends = np.cumsum(counts)
    following = np.arange(1, ends[-1] + 1)
    following[ends - 1] = ends - counts
    digits = torch.tensor(np.repeat(_BASE ** np.arange(1, len(counts) + 1, dtype=np.int64), counts))
    start, end = corners.flatten(0, 1), corners[:, torch.tensor(following)].flatten(0, 1)
    edge, row, sign = _crossings(start[:, 1], end[:, 1], height)
    start, step = start.index_select(0, edge), (end - start).index_select(0, edge)
    x = start[:, 0] + (row - start[:, 1]) * step[:, 0] / step[:, 1]
    line = edge // len(following) * height + row
    places = line * (width + 1) + x.ceil().clamp(0, width).long()
    return places, sign * digits.repeat(corners.shape[0]).index_select(0, edge)


def _crossings(start: Tensor, end: Tensor, height: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each time that an edge crosses a row: the edge's number, the row, and which way."""
    first, last = (each.ceil().clamp(0, height).long() for each in (start, end))
    counts = (last - first).abs()
    ends = counts.cumsum(0)
    total = ends[-1].item()
    if torch.compiler.is_exporting():  # Otherwise this would only import SymPy, which is slow.
        torch._check(total > 0)
    edge = ends.new_zeros(total + 1).scatter_add(0, ends, torch.ones_like(ends)).cumsum(0)[:-1]  # type: ignore[arg-type]
    row = (first.minimum(last) - ends + counts).index_select(0, edge) + torch.arange(total)
    return edge, row, (last - first).sign().index_select(0, edge)
