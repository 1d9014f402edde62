"""A small compiled triangle rasteriser, so that pictures need no display or GPU."""

from math import ceil

import numba
import numpy as np

_TINY = np.float32(1e-6)
_compiled = numba.njit(cache=True, fastmath=True, error_model="numpy", nogil=True)


@_compiled
def lit(
    points: np.ndarray, triangles: np.ndarray, lights: np.ndarray, ambient: np.ndarray
) -> np.ndarray:
    """The `(V, 3)` light on each vertex, from `(N, 2, 3)` directions and colours of lights."""
    normals = np.zeros(points.shape)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for axis, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            cross = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
            cross -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
            for corner in (a, b, c):
                normals[corner, axis] += cross
    light = np.empty(points.shape)
    for v in range(len(points)):
        x, y = normals[v, 0], normals[v, 1]
        z = normals[v, 2] if points[v, 2] else 0.0  # The midline is shared with the mirror image.
        length = np.sqrt(x * x + y * y + z * z) + 1e-12
        for k in range(3):
            light[v, k] = ambient[k]
            for n in range(len(lights)):
                facing = x * lights[n, 0, 0] + y * lights[n, 0, 1] + z * lights[n, 0, 2]
                light[v, k] += max(facing / length, 0.0) * lights[n, 1, k]
    return light


@_compiled
def paint(
    vertices: np.ndarray, triangles: np.ndarray, pixels: np.ndarray, depth: np.ndarray
) -> None:
    """Paint triangles wherever they are nearer than `depth`, blending their corners' colours.

    `vertices` holds float32 column, row, nearness, red, green and blue. `pixels` is uint32, with
    red in the lowest byte. Triangles that face away are skipped.
    """
    height, width = depth.shape
    per_x, per_y = np.empty(6, np.float32), np.empty(6, np.float32)
    v, samples, depths = vertices, pixels.reshape(-1), depth.reshape(-1)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        bx, by, cx, cy = v[b, 0] - v[a, 0], v[b, 1] - v[a, 1], v[c, 0] - v[a, 0], v[c, 1] - v[a, 1]
        area = bx * cy - by * cx
        if area > -1e-3:
            continue
        for k in range(2, 6):
            per_x[k] = ((v[b, k] - v[a, k]) * cy - (v[c, k] - v[a, k]) * by) / area
            per_y[k] = ((v[c, k] - v[a, k]) * bx - (v[b, k] - v[a, k]) * cx) / area
        d_near, d_red, d_green, d_blue = per_x[2], per_x[3], per_x[4], per_x[5]
        a, b = (b, a) if v[a, 1] > v[b, 1] else (a, b)
        b, c = (c, b) if v[b, 1] > v[c, 1] else (b, c)
        a, b = (b, a) if v[a, 1] > v[b, 1] else (a, b)
        ax, ay, bx, by, cx, cy = v[a, 0], v[a, 1], v[b, 0], v[b, 1], v[c, 0], v[c, 1]
        long = (cx - ax) / (cy - ay)
        upper, lower = (bx - ax) / max(by - ay, _TINY), (cx - bx) / max(cy - by, _TINY)
        for y in range(max(ceil(ay), 0), min(ceil(cy), height)):
            row = np.float32(y)
            one, other = ax + long * (row - ay), bx + (upper if row < by else lower) * (row - by)
            first, end = max(ceil(min(one, other)), 0), min(ceil(max(one, other)), width)
            dx, dy = np.float32(first) - ax, row - ay
            near = v[a, 2] + d_near * dx + per_y[2] * dy
            red = v[a, 3] + d_red * dx + per_y[3] * dy
            green = v[a, 4] + d_green * dx + per_y[4] * dy
            blue = v[a, 5] + d_blue * dx + per_y[5] * dy
            start = np.uint64(row) * np.uint64(width) + np.uint64(first)  # Unsigned is faster.
            for at in range(start, start + np.uint64(max(end - first, 0))):
                if near > depths[at]:
                    depths[at] = near
                    samples[at] = int(red) | int(green) << 8 | int(blue) << 16
                near, red, green, blue = near + d_near, red + d_red, green + d_green, blue + d_blue
