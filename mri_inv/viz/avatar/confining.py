"""Keeping the avatar's tongue inside its mouth. Points are `(T, K, 2)` tensors, in mm."""

import numpy as np
import torch
from torch import Tensor

from mri_inv.features.interpolation import interpolate
from mri_inv.viz.avatar import anatomy

_CLEARANCE = 0.2
"""The mm kept between the tongue and a wall that it touches."""
_BELOW_UVULA = 12
"""The mm under the uvula from which the wall is the pharynx's."""
# The floor goes on past the lower incisors, so that the tip can slide over them.
_FLOOR = np.vstack([anatomy.JAW_WALL, np.add(anatomy.JAW_WALL[-1], (6, 5))])
_FLOOR_SHIFT = anatomy.jaw_shift(np.vstack([anatomy.JAW_WALL, anatomy.JAW_WALL[-1]]))


def confined(tongue: Tensor, jaw: Tensor, velum: Tensor) -> Tensor:
    """Draw the tongue's outline towards its centre wherever it would cross a wall."""
    constant = tongue.new_tensor
    raised, pharynx = constant(anatomy.roof(0)), constant(anatomy.PHARYNX)
    roof = raised + velum[:, None, None] * (constant(anatomy.roof(1)) - raised)
    too_high = (pharynx[:, 1] >= roof[:, -1:, 1] - _BELOW_UVULA).sum(1, keepdim=True)
    back = pharynx[torch.arange(len(pharynx)).maximum(too_high)]
    floor = constant(_FLOOR) + jaw[:, None, None] * constant(_FLOOR_SHIFT)
    centre = constant(anatomy.TONGUE_CENTRE)
    for wall in (floor, torch.cat([roof, back], 1)):
        tongue = centre + _within(tongue - centre, wall - centre)
    return tongue


def _within(outline: Tensor, wall: Tensor) -> Tensor:
    """Shrink a closed outline towards the origin until neither points nor edges cross `wall`."""
    (angles, radii), (angle, radius) = _polar(wall), _polar(outline)
    angles, order = angles.sort(1)
    limit = interpolate(angle, angles, radii.gather(1, order) - _CLEARANCE)
    beside = (angle >= angles[:, :1]) & (angle <= angles[:, -1:])
    outline = outline * torch.where(beside, limit / radius, 1).clamp(max=1)[..., None]

    # A corner of the wall, a * start + b * end, pokes through an edge if a, b >= 0 and a + b < 1.
    corners = (wall * (1 - _CLEARANCE / radii)[..., None]).mT
    end, turn = outline.roll(-1, 1), outline.new_tensor([[0, 1], [-1, 0]])
    across_start, across_end = outline @ turn, end @ turn.T
    area = (across_start * end).sum(2, keepdim=True) + 1e-12
    a, b = (across_end / area) @ corners, (across_start / area) @ corners
    scale = torch.where(a.minimum(b) >= 0, a + b, 1).amin(2).clamp(max=1)
    return outline * scale.minimum(scale.roll(1, 1))[..., None]


def _polar(points: Tensor) -> tuple[Tensor, Tensor]:
    """Angles from straight up, growing backwards, and distances from the origin."""
    x, y = points.unbind(-1)
    return torch.atan2(-x, y), (x * x + y * y).sqrt()
