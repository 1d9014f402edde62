"""Accuracy of automatic head alignment on the real recordings in MRI_INV_TEST_DATA."""

import os
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.transform import EuclideanTransform

from mri_inv.core.recording import Recording
from mri_inv.core.target import Crop
from mri_inv.corpus.movie import read_movie
from mri_inv.landmarks.align import MeanHead, Placement, align_heads, warp

NO_MARKS = Path(__file__).with_name("no-marks.json")
SPEAKERS = (
    "span/lac",
    "span/s2",
    "usc75/sub001",
    "usc-timit-silent/F1",
    "usc-timit-silent/M1",
    "usc-timit-silent/M3",
)
MOTIONS_PER_CLIP = 4
NOSE_AND_SKULL = Crop(10, 3, 46, 19)


def read_clips(folder: Path) -> dict[str, np.ndarray]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".avi", ".mp4"))
    return {path.stem: read_movie(Recording(path.stem, path)).frames for path in paths}


def head_of(name: str, frames: np.ndarray) -> MeanHead:
    return MeanHead(name, name, frames.mean(0, np.float32), frames.std(0, np.float32))


def place(clips: dict[str, np.ndarray]) -> dict[str, Placement]:
    return align_heads([head_of(*clip) for clip in clips.items()], NO_MARKS).placements


def draw_motion(centre: np.ndarray, rng: np.random.Generator, *, full: bool) -> EuclideanTransform:
    """Up to 4 pixels in any direction and 5 degrees either way; with `full`, just that much."""
    pixels, degrees = (4, rng.choice([-5, 5])) if full else (rng.uniform(0, 4), rng.uniform(-5, 5))
    way = rng.uniform(0, 2 * np.pi)
    shift = pixels * np.array([np.cos(way), np.sin(way)])
    turn = EuclideanTransform(rotation=np.radians(degrees), translation=centre + shift)
    return EuclideanTransform(translation=-centre) + turn


def plant(frames: np.ndarray, motion: EuclideanTransform) -> np.ndarray:
    """Move frames with splines, not the kernel under test. Black fills what comes into view."""
    to_source = motion.inverse.params[[1, 0, 2]][:, [1, 0, 2]]
    moved = [ndimage.affine_transform(frame, to_source, output=float) for frame in frames]
    return np.clip(moved, 0, 255).round().astype(np.uint8)


def planted_errors(clips: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """For each planted motion, the largest error of a landmark and the error in degrees.

    Each clip is registered to the first one before and after it is moved.
    """
    errors, reference = [], next(iter(clips.values()))
    for whole in clips.values():
        frames = whole[-100:]
        for trial in range(MOTIONS_PER_CLIP):
            motion = draw_motion(head_of("", frames).centre, rng, full=trial == 0)
            found = place({"reference": reference, "still": frames, "moved": plant(frames, motion)})
            still, moved = found["still"], found["moved"]
            pixels = np.linalg.norm(motion(still.points) - moved.points, axis=1).max()
            errors.append(
                (pixels, abs(moved.degrees + np.degrees(motion.rotation) - still.degrees))
            )
    return np.array(errors)


def variances(clips: dict[str, np.ndarray], matrices: list[np.ndarray]) -> str:
    """Variance over the nose and skull: of all frames together, and of the clips' mean images."""
    regions = [
        warp(frames.astype(np.float32), matrix, NOSE_AND_SKULL)
        for frames, matrix in zip(clips.values(), matrices, strict=True)
    ]
    between = np.var([region.mean(0) for region in regions], axis=0)
    return f"{np.concatenate(regions).var(0).mean():.1f} ({between.mean():.1f})"


def main() -> None:
    data, rng = Path(os.environ["MRI_INV_TEST_DATA"]), np.random.default_rng(0)
    print("| Speaker | Motions | Largest error, pixels | Largest error, degrees |")
    print("|---|---|---|---|")
    for speaker in SPEAKERS:
        errors = planted_errors(read_clips(data / speaker), rng)
        pixels, degrees = errors.max(0)
        print(f"| {Path(speaker).name} | {len(errors)} | {pixels:.3f} | {degrees:.3f} |")

    f1 = read_clips(data / "usc-timit-silent/F1")
    middle = np.mean([frames.mean() for frames in f1.values()])
    half_pixel = EuclideanTransform(translation=(0.5, 0.5)).params
    print("\n| Grey scale | Clips | Largest shift | As recorded | Control | Aligned |")
    print("|---|---|---|---|---|---|")
    for scale, bright in (("Brighter", True), ("Darker", False)):
        clips = {name: frames for name, frames in f1.items() if (frames.mean() > middle) == bright}
        found = place(clips).values()
        ways = [np.eye(3)] * len(clips), [half_pixel] * len(clips), [each.matrix for each in found]
        cells = " | ".join(variances(clips, matrices) for matrices in ways)
        print(f"| {scale} | {len(clips)} | {max(each.shift for each in found):.1f} | {cells} |")


if __name__ == "__main__":
    main()
