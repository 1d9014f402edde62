"""A small compiled triangle rasteriser, so that pictures need no display or GPU."""

import numba
import numpy as np


@numba.njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The sum of the area-weighted normals of the triangles round each vertex."""
    normals = np.zeros(points.shape)
    for t in range(len(triangles)):
        a, b, c = points[triangles[t, 0]], points[triangles[t, 1]], points[triangles[t, 2]]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (b[i] - a[i]) * (c[j] - a[j]) - (b[j] - a[j]) * (c[i] - a[i])
            for corner in range(3):
                normals[triangles[t, corner], axis] += cross
    return normals


@numba.njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
def paint(
    vertices: np.ndarray, triangles: np.ndarray, inside: int, pixels: np.ndarray, depth: np.ndarray
) -> None:
    """Paint triangles wherever they are nearer than `depth`, blending their corners' colours.

    `vertices` holds column, row, nearness, red, green and blue. `pixels` is uint32, with red in
    the lowest byte; the backs of triangles take the colour `inside`.
    """
    height, width = depth.shape
    per_x, per_y = np.empty(6), np.empty(6)
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        if abs(area) < 1e-6:
            continue
        for k in range(2, 6):
            per_x[k] = ((b[k] - a[k]) * (c[1] - a[1]) - (c[k] - a[k]) * (b[1] - a[1])) / area
            per_y[k] = ((c[k] - a[k]) * (b[0] - a[0]) - (b[k] - a[k]) * (c[0] - a[0])) / area
        if a[1] > b[1]:
            a, b = b, a
        if b[1] > c[1]:
            b, c = c, b
        if a[1] > b[1]:
            a, b = b, a
        for y in range(max(int(np.ceil(a[1])), 0), min(int(np.ceil(c[1])), height)):
            long = a[0] + (c[0] - a[0]) * (y - a[1]) / (c[1] - a[1])
            if y < b[1]:
                short = a[0] + (b[0] - a[0]) * (y - a[1]) / (b[1] - a[1])
            else:
                short = b[0] + (c[0] - b[0]) * (y - b[1]) / (c[1] - b[1])
            first = max(int(np.ceil(min(long, short))), 0)
            dx, dy = first - a[0], y - a[1]
            near = a[2] + per_x[2] * dx + per_y[2] * dy
            red = a[3] + per_x[3] * dx + per_y[3] * dy
            green = a[4] + per_x[4] * dx + per_y[4] * dy
            blue = a[5] + per_x[5] * dx + per_y[5] * dy
            for x in range(first, min(int(np.ceil(max(long, short))), width)):
                if near > depth[y, x]:
                    depth[y, x] = near
                    colour = int(red) | int(green) << 8 | int(blue) << 16
                    pixels[y, x] = colour if area < 0 else inside
                near += per_x[2]
                red += per_x[3]
                green += per_x[4]
                blue += per_x[5]
