"""Pictures of the posed head, for the video export."""

from collections.abc import Callable, Iterator
from typing import Literal

import cv2
import numpy as np
import torch

from mri_inv.viz.avatar import scene
from mri_inv.viz.avatar.mesh import Mesh, join
from mri_inv.viz.avatar.raster import lit, paint
from mri_inv.viz.avatar.rig import Rig

_HEIGHT = 544
_FOOTER = 32
_POSES_AT_ONCE = 64
_WIDTHS = {"face": 480, "cutaway": 544}
_AMBIENT = np.array(scene.AMBIENT)
_SAMPLES = 2
"""Samples along each side of a pixel."""


def avatar_pictures(
    rig: Rig,
    frames: np.ndarray,
    *,
    view: Literal["both", "cutaway", "face"] = "both",
    simulated: bool = False,
    caption: str = "predicted",
) -> Iterator[np.ndarray]:
    """One `(H, W, 3)` uint8 RGB picture for each of the `(T, channels)` frames in mm."""
    names = list(_WIDTHS) if view == "both" else [view]
    panels = [_Panel(rig, scene.VIEWS[name], _WIDTHS[name]) for name in names]
    words = [caption, "simulated speaker" * simulated, "generic anatomy"]
    footer = _footer("  |  ".join(filter(None, words)), sum(_WIDTHS[name] for name in names))
    for some in torch.tensor(frames.astype(np.float32)).split(_POSES_AT_ONCE):
        for pose in rig.poses(some).numpy():
            yield cv2.vconcat([cv2.hconcat([panel.picture(pose) for panel in panels]), footer])


class _Panel:
    """One view. What no pose can move is painted once, and the rest over it for each picture."""

    def __init__(self, rig: Rig, view: scene.View, width: int) -> None:
        near = [rig.layers[name].mirrored() for name in view.near]
        mesh = join(near + [rig.layers[name] for name in view.far])
        sin, cos = np.sin(np.radians(view.yaw)), np.cos(np.radians(view.yaw))
        turn = np.array([(-sin, 0, -cos), (0, 1, 0), (cos, 0, -sin)])
        self._lights = np.array([(direction @ turn, colour) for direction, colour in scene.LIGHTS])
        self._project = turn.T * [1, -1, 1] * _SAMPLES * _HEIGHT / view.span
        middle = (np.array([width, _HEIGHT, 0]) * _SAMPLES - 1) / 2
        self._offset = middle - (*view.centre, 0) @ self._project

        moving = mesh.changing()
        shape = (_HEIGHT * _SAMPLES, width * _SAMPLES)
        self._pixels = np.full(shape, int.from_bytes(scene.BACKGROUND, "little"), "<u4")
        self._depth = np.full(shape, -1e9, np.float32)
        self._paint(self._vertices(mesh, mesh.points), mesh.triangles[~moving])
        self._still = _shrunk(self._pixels), self._pixels.copy(), self._depth.copy()

        # Triangles that touch the moving ones are kept for their share in the normals.
        touching = mesh.around(mesh.triangles[moving])
        self._mesh = mesh.only(np.r_[np.flatnonzero(moving), np.flatnonzero(touching & ~moving)])
        self._moving = self._mesh.triangles[: moving.sum()]

    def picture(self, pose: np.ndarray) -> np.ndarray:
        vertices = self._vertices(self._mesh, self._mesh.posed(pose))
        left, top, width, height = cv2.boundingRect(vertices[:, :2].clip(0) / _SAMPLES)
        box = np.array([(top, top + height + 1), (left, left + width + 1)])
        changed, samples = (tuple(slice(*ends) for ends in box * k) for k in (1, _SAMPLES))
        self._paint(vertices, self._moving)
        picture, pixels, depth = self._still
        picture = picture.copy()
        picture[changed] = _shrunk(self._pixels[samples])
        self._pixels[samples], self._depth[samples] = pixels[samples], depth[samples]
        return picture

    def _vertices(self, mesh: Mesh, points: np.ndarray) -> np.ndarray:
        light = lit(points, np.ascontiguousarray(mesh.triangles), self._lights, _AMBIENT)
        colours = np.clip(mesh.colours * light, 1, 255)
        return np.hstack([points @ self._project + self._offset, colours], dtype=np.float32)

    def _paint(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        paint(vertices, np.ascontiguousarray(triangles), self._pixels, self._depth)


def cutaway_points(places: np.ndarray) -> np.ndarray:
    """Where `(K, 2)` places of the midsagittal cut lie in the picture of that view, as x, y."""
    view = scene.VIEWS["cutaway"]
    return (
        np.array([_WIDTHS["cutaway"], _HEIGHT]) / 2 - (places - view.centre) * _HEIGHT / view.span
    )


def cutaway(rig: Rig) -> Callable[[np.ndarray], np.ndarray]:
    """From a frame to that view alone, without a footer."""
    panel = _Panel(rig, scene.VIEWS["cutaway"], _WIDTHS["cutaway"])
    return lambda frame: panel.picture(rig.pose(frame))


def _shrunk(samples: np.ndarray) -> np.ndarray:
    """RGB pixels, each the mean of its packed samples."""
    scale = 1 / _SAMPLES
    rgba = cv2.resize(samples[..., None].view(np.uint8), None, None, scale, scale, cv2.INTER_AREA)
    return cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB)


def _footer(text: str, width: int) -> np.ndarray:
    strip = np.full((_FOOTER, width, 3), (38, 44, 54), np.uint8)
    cv2.putText(strip, text, (12, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (240,) * 3, 1, cv2.LINE_AA)
    return strip
