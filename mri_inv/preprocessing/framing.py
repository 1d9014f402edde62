"""How a file's frames are turned and sized to be like the speaker's others."""

from dataclasses import dataclass

import cv2
import numpy as np

from mri_inv.core.target import Crop

_TURNS = ("", "a quarter turn anticlockwise", "half a turn", "a quarter turn clockwise")


@dataclass(frozen=True)
class Framing:
    """Steps in the order of the fields. The default leaves frames as they are."""

    turns: int = 0
    """Quarter turns anticlockwise."""
    mirrored: bool = False
    size: tuple[int, int] | None = None
    """The width and height to resample to."""
    window: Crop | None = None
    """The region to keep. Beyond the frame, its edge pixels are repeated."""

    def of(self, frames: np.ndarray) -> np.ndarray:
        """`(T, H, W)` uint8 or float32 frames in this framing."""
        frames = np.rot90(frames, self.turns, (1, 2))[..., :: -1 if self.mirrored else 1]
        if self.size:
            how = cv2.INTER_AREA if self.size[0] < frames.shape[2] else cv2.INTER_CUBIC
            frames = np.array([cv2.resize(each, self.size, interpolation=how) for each in frames])
        if self.window:
            x, y, width, height = self.window
            frames = frames.take(range(y, y + height), 1, mode="clip")
            frames = frames.take(range(x, x + width), 2, mode="clip")
        return np.ascontiguousarray(frames)

    def steps(self) -> list[str]:
        """What is done to the frames, in words."""
        steps = [f"given {_TURNS[self.turns]}"] if self.turns else []
        if self.mirrored:
            steps.append("mirrored")
        if self.size:
            steps.append("resized to {} x {} pixels".format(*self.size))
        if self.window:
            steps.append(f"padded or trimmed to {self.window.width} x {self.window.height} pixels")
        return steps


ORIENTATIONS = tuple(Framing(turns, mirrored) for turns in range(4) for mirrored in (False, True))
"""All eight. Each pair has the same side up, and faces either way."""
