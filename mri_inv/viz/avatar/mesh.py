"""Coloured triangle meshes whose vertices are a linear function of the pose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import Delaunay

from mri_inv.viz.avatar.anatomy import POSE_SIZE


@dataclass(frozen=True)
class Mesh:
    """Part of the half of the head with z >= 0; renderers mirror it for the other half."""

    points: np.ndarray
    """`(V, 3)` at rest, in mm."""
    colours: np.ndarray
    """`(V, 3)` from 0 to 255."""
    triangles: np.ndarray
    """`(F, 3)`, anticlockwise from outside; their backs are not painted."""
    weights: sparse.csr_array
    """`(3 V, POSE_SIZE)`: how far each coordinate moves with each number of the pose."""

    def posed(self, pose: np.ndarray) -> np.ndarray:
        """The `(V, 3)` vertices in this pose."""
        return self.points + (self.weights @ pose).reshape(-1, 3)

    def moving(self, shifts: np.ndarray) -> Mesh:
        """This mesh with `(V, 3, n)` weights for the first `n` numbers of the pose."""
        flat = shifts.reshape(self.points.size, -1)
        weights = sparse.csr_array(np.where(abs(flat) > 2e-3, flat, 0))
        weights.resize(self.points.size, POSE_SIZE)
        return replace(self, weights=weights)

    def around(self, vertices: np.ndarray) -> np.ndarray:
        """A mask of the triangles that use any of `vertices`."""
        return np.isin(self.triangles, vertices).sum(axis=1) > 0

    def changing(self) -> np.ndarray:
        """A mask of the triangles that a pose can move."""
        return self.around(self.weights.nonzero()[0] // 3)

    def only(self, triangles: np.ndarray) -> Mesh:
        """The triangles with these numbers, and the vertices that they use."""
        used, corners = np.unique(self.triangles[triangles], return_inverse=True)
        rows = (3 * used[:, None] + np.arange(3)).ravel()
        return Mesh(self.points[used], self.colours[used], corners, self.weights[rows])

    def mirrored(self) -> Mesh:
        """The other half."""
        flip = np.array([1.0, 1, -1])
        weights = sparse.diags_array(np.tile(flip, len(self.points))) @ self.weights
        return Mesh(self.points * flip, self.colours, self.triangles[:, ::-1], weights)


def join(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh holding all of `meshes`."""
    starts = np.cumsum([0] + [len(mesh.points) for mesh in meshes[:-1]])
    return Mesh(
        np.vstack([mesh.points for mesh in meshes]),
        np.vstack([mesh.colours for mesh in meshes]),
        np.vstack([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]),
        sparse.vstack([mesh.weights for mesh in meshes], format="csr"),
    )


def stack(*coordinates: ArrayLike) -> np.ndarray:
    """Points from coordinates that broadcast together."""
    return np.stack(np.broadcast_arrays(*coordinates), axis=-1).astype(float)


def blend(colour: ArrayLike, other: ArrayLike, amount: np.ndarray) -> np.ndarray:
    """`colour` moved towards `other` by `amount`, which runs from 0 to 1."""
    return np.asarray(colour) + np.subtract(other, colour) * amount[..., None]


def sheet(grid: np.ndarray, colours: ArrayLike, behind: ArrayLike) -> Mesh:
    """The surface through a `(rows, columns, 3)` grid, facing away from the point `behind`."""
    index = np.arange(grid.size // 3).reshape(grid.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    points = grid.reshape(-1, 3)
    if np.linalg.det(points[triangles] - np.asarray(behind)).sum() < 0:
        triangles = triangles[:, ::-1]
    return _still(points, np.broadcast_to(colours, grid.shape).reshape(-1, 3), triangles)


def flat_sheet(grid: np.ndarray, colours: ArrayLike, level: float) -> Mesh:
    """A `(rows, columns, 2)` grid lying on the cut; a higher `level` covers a lower."""
    return sheet(stack(grid[..., 0], grid[..., 1], _height(level)), colours, (0, 0, 1000))


def fill(outline: np.ndarray, colour: ArrayLike, level: float) -> Mesh:
    """The inside of a closely sampled outline, lying on the cut."""
    contour = outline.astype(np.float32)
    low, high = outline.min(axis=0), outline.max(axis=0)
    lattice = np.mgrid[low[0] : high[0] : 7, low[1] : high[1] : 7].reshape(2, -1).T
    inner = [cv2.pointPolygonTest(contour, point, True) > 3 for point in lattice.tolist()]
    points = np.vstack([outline, lattice[inner]])
    triangles = Delaunay(points).simplices[:, ::-1]
    centres = points[triangles].mean(axis=1).tolist()
    inside = [cv2.pointPolygonTest(contour, centre, False) > 0 for centre in centres]
    colours = np.broadcast_to(colour, (len(points), 3))
    return _still(stack(*points.T, _height(level)), colours, triangles[inside])


def stroke(line: np.ndarray, colour: ArrayLike, level: float, width: float = 0.6) -> Mesh:
    """A line drawn on the cut."""
    across = np.gradient(line, axis=0)[:, ::-1] * [1, -1]
    across *= width / 2 / np.linalg.norm(across, axis=1, keepdims=True)
    return flat_sheet(np.stack([line - across, line + across]), colour, level)


def _height(level: float) -> float:
    return -0.07 * (1 + level)


def _still(points: np.ndarray, colours: np.ndarray, triangles: np.ndarray) -> Mesh:
    return Mesh(points, colours, triangles, sparse.csr_array((points.size, POSE_SIZE)))
