"""Contours and constriction traces against the phantom's true geometry.

For each seed, the regions are placed on the first half of one simulated file and measured on the
second. Run `python -m benchmarks tract [SEED ...]`; seed 0 was used in development.
"""

import sys

import numpy as np
from scipy.spatial import KDTree

from mri_inv.evaluation.regions import REGIONS
from mri_inv.evaluation.tract import place_tract, traces
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.crop import automatic_crop

OPEN_MM = 4.0
"""Walls nearer to each other than this blur into one, and show no boundary."""


def measure(seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Measured and true `(T, 5)` widths, and distances from true walls to a contour, in mm."""
    take = simulate_take(sentences=10, seed=seed)
    frames, pixel_mm, truth = take.movie.frames, take.movie.pixel_mm, take.truth
    half = len(frames) // 2
    crop = automatic_crop(frames[:half].mean(0), frames[:half].std(0), pixel_mm)
    tract = place_tract(crop.of(frames[:half]), pixel_mm)
    distances = []
    for index in range(half, len(frames), 5):
        inner, outer = (wall[index] - (crop.x, crop.y) for wall in (truth.inner, truth.outer))
        is_open = pixel_mm * KDTree(outer).query(inner)[0] > OPEN_MM
        walls = np.vstack([inner[is_open], outer[is_open]])
        walls = walls[tract.zone[*walls.round().astype(int).clip(0, crop.width - 1).T[::-1]]]
        lines = tract.contours(crop.of(frames[index]))
        dense = [np.linspace(line[:-1], line[1:], 10).reshape(-1, 2) for line in lines]
        distances.append(pixel_mm * KDTree(np.vstack(dense)).query(walls)[0])
    widths = traces(tract, crop.of(frames[half:]))
    return widths, truth.constrictions[half:], np.concatenate(distances)


def main() -> None:
    seeds = [int(each) for each in sys.argv[1:]] or [1, 2, 3]
    widths, truth, distances = map(np.concatenate, zip(*map(measure, seeds), strict=True))
    print(f"Simulated speaker, seeds {seeds}, {len(truth)} frames\n")
    print("| Region | r | Bias (mm) | RMSE (mm) | True SD (mm) |\n|---|---|---|---|---|")
    for name, ours, true in zip(REGIONS, widths.T, truth.T, strict=True):
        r, error = np.corrcoef(ours, true)[0, 1], ours - true
        rmse = np.sqrt(np.mean(error**2))
        print(f"| `{name}` | {r:.2f} | {error.mean():+.1f} | {rmse:.1f} | {true.std():.1f} |")
    median, worst = np.percentile(distances, [50, 95])
    print(
        f"\nTrue wall to contour: mean {distances.mean():.2f} mm, median {median:.2f} mm, "
        f"95th percentile {worst:.2f} mm"
    )


if __name__ == "__main__":
    main()
