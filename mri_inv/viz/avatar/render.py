"""Pictures of the posed head, for the video export."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
_POSES_AT_ONCE = 256
_MOST_PAINTERS = 4
"""Threads. More would only wait for the encoder."""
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

    def picture(pose: np.ndarray) -> np.ndarray:
        return cv2.vconcat([cv2.hconcat([panel.picture(pose) for panel in panels]), footer])

    blocks = torch.tensor(frames.astype(np.float32)).split(_POSES_AT_ONCE)
    poses = (pose for block in blocks for pose in rig.poses(block).numpy())
    painters = min(torch.get_num_threads(), _MOST_PAINTERS)
    with ThreadPoolExecutor(painters) as pool:
        yield from pool.map(picture, poses, buffersize=4 * painters)


class _Canvas(threading.local):
    """Each thread's own copy of some samples and their depths."""

    def __init__(self, pixels: np.ndarray, depth: np.ndarray) -> None:
        self.pixels, self.depth = pixels.copy(), depth.copy()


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
        pixels = np.full(shape, int.from_bytes(scene.BACKGROUND, "little"), "<u4")
        depth = np.full(shape, -1e9, np.float32)
        still = np.ascontiguousarray(mesh.triangles[~moving])
        paint(self._vertices(mesh, mesh.points), still, pixels, depth)
        self._still, self._canvas = (_shrunk(pixels), pixels, depth), _Canvas(pixels, depth)

        # Triangles that touch the moving ones are kept for their share in the normals.
        touching = mesh.around(mesh.triangles[moving])
        self._mesh = mesh.only(np.r_[np.flatnonzero(moving), np.flatnonzero(touching & ~moving)])
        self._moving = np.ascontiguousarray(self._mesh.triangles[: moving.sum()])

    def picture(self, pose: np.ndarray) -> np.ndarray:
        vertices = self._vertices(self._mesh, self._mesh.posed(pose))
        left, top, width, height = cv2.boundingRect(vertices[:, :2].clip(0) / _SAMPLES)
        box = np.array([(top, top + height + 1), (left, left + width + 1)])
        changed, samples = (tuple(slice(*ends) for ends in box * k) for k in (1, _SAMPLES))
        canvas, (picture, pixels, depth) = self._canvas, self._still
        paint(vertices, self._moving, canvas.pixels, canvas.depth)
        picture = picture.copy()
        picture[changed] = _shrunk(canvas.pixels[samples])
        canvas.pixels[samples], canvas.depth[samples] = pixels[samples], depth[samples]
        return picture

    def _vertices(self, mesh: Mesh, points: np.ndarray) -> np.ndarray:
        light = lit(points, np.ascontiguousarray(mesh.triangles), self._lights, _AMBIENT)
        colours = np.clip(mesh.colours * light, 1, 255)
        return np.hstack([points @ self._project + self._offset, colours], dtype=np.float32)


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
