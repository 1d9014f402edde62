"""Air-tissue boundaries: the lines on which a pixel is half tissue."""

import cv2
import numpy as np

HALF = 0.5
_SHORTEST = 6  # points in a line; shorter ones are specks of noise


def blurred(images: np.ndarray, sigma: float) -> np.ndarray:
    """`(..., h, w)` images under a Gaussian of `sigma` pixels, in float32."""
    stack = np.array(images, np.float32, order="C")
    for image in stack.reshape(-1, *stack.shape[-2:]):
        cv2.GaussianBlur(image, (0, 0), sigma, image, borderType=cv2.BORDER_REFLECT)
    return stack


def tissue_levels(frames: np.ndarray, pixel_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """The `(h, w)` grey levels of pure air and of pure tissue in one speaker's `(T, h, w)` frames.

    Coils make the lips several times as bright as the pharynx, so one threshold cannot serve
    both. A pixel's tissue level is the brightest that it gets in time. A pixel that tissue never
    fills takes its neighbours' level.
    """
    low, middle, high = np.percentile(frames, [10, 50, 90], axis=0).astype(np.float32)
    air = np.full_like(low, np.percentile(low, 10))
    peak = np.maximum(high - air, 0)
    side = 2 * round(6 / pixel_mm) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    filled = blurred(cv2.morphologyEx(peak, cv2.MORPH_CLOSE, disc), 2 / pixel_mm)
    around = blurred(peak**3, 10 / pixel_mm) / (blurred(peak**2, 10 / pixel_mm) + 1e-6)
    contrast = np.maximum(np.maximum(filled, 0.6 * around), 0.2 * np.percentile(peak, 95))
    bright = peak >= np.percentile(peak, 60)
    without_noise = np.median((middle - air)[bright] / (contrast[bright] + 1e-6))
    return air, air + np.maximum(without_noise * contrast, 1)


def boundary_lines(tissue: np.ndarray, zone: np.ndarray) -> list[np.ndarray]:
    """The boundaries in an `(h, w)` map of tissue shares within `zone`, as `(N, 2)` x, y."""
    from skimage.measure import find_contours

    lines = find_contours(tissue, HALF, mask=zone)
    return [line[:, ::-1] for line in lines if len(line) >= _SHORTEST]


def boundary_distance(first: np.ndarray, second: np.ndarray, zone: np.ndarray, cap: float) -> float:
    """Mean distance in pixels between the boundaries of two `(T, h, w)` series of tissue shares.

    Each boundary point in `zone` is measured to the nearest boundary of the other series' frame,
    up to `cap`, and the points of both series are pooled. NaN if neither has any.
    """
    ours, theirs = (_crossings(each, zone, frame_spacing=2 * cap) for each in (first, second))
    distances = np.concatenate([_distances(ours, theirs, cap), _distances(theirs, ours, cap)])
    return float(distances.mean()) if len(distances) else np.nan


def _crossings(tissue: np.ndarray, zone: np.ndarray, frame_spacing: float) -> np.ndarray:
    """`(N, 3)` frame, y, x of the corners of `boundary_lines`, for all frames at once."""
    points = []
    for axis, before, after in (
        (1, np.s_[..., :-1, :], np.s_[..., 1:, :]),
        (2, np.s_[..., :-1], np.s_[..., 1:]),
    ):
        start, end = tissue[before] - HALF, tissue[after] - HALF
        crossed = ((start > 0) != (end > 0)) & zone[before] & zone[after]
        found = np.argwhere(crossed) * [frame_spacing, 1.0, 1.0]
        found[:, axis] += start[crossed] / (start[crossed] - end[crossed])
        points.append(found)
    return np.concatenate(points)


def _distances(points: np.ndarray, boundary: np.ndarray, cap: float) -> np.ndarray:
    """From each point to the segment between the two nearest corners of `boundary`."""
    from scipy.spatial import KDTree

    if len(boundary) < 2:
        return np.full(len(points), cap)
    tree = KDTree(boundary, balanced_tree=False, compact_nodes=False)
    nearest = tree.query(points, k=2)[1]
    start, along = boundary[nearest[:, 0]], boundary[nearest[:, 1]] - boundary[nearest[:, 0]]
    squared = (along**2).sum(1)
    share = (((points - start) * along).sum(1) / (squared + 1e-12)).clip(0, 1)
    share[squared > 2] = 0  # corners that share no pixel belong to different lines
    return np.minimum(np.linalg.norm(start + share[:, None] * along - points, axis=1), cap)
