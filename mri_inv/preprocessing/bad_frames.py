"""Frames that do not show the speaker at their own time: blank, frozen or unsettled ones."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import ndimage

from mri_inv.core.recording import Movie
from mri_inv.preprocessing.brightness import unsettled_frames
from mri_inv.preprocessing.info import runs_of

_BLANK_SHARE = 0.25
_FLASH = 4.0
_BLOCK = 256

# Steps from frame to frame, as shares of the picture's contrast.
_NO_STEP = 0.005
_CLEAR_STEP = 0.045
# As shares of the steps between live frames.
_STILL_SHARE = 0.15
_ABRUPT_SHARE = 0.25

_FREEZE_SECONDS = 0.4
_NEIGHBOURS = 4
_STILL_ROUND_KEY_FRAME = 5
_LONGEST_CADENCE_SECONDS = 0.1
_LEAST_CADENCE_SHARE = 0.15
_CATCHING_UP = 1.35


@dataclass(frozen=True)
class FrameFaults:
    """`(T,)` flags."""

    blank: np.ndarray
    frozen: np.ndarray
    """The picture stood still while the speaker went on."""
    unsettled: np.ndarray
    """A transient, or a flash such as a spike in the scanner's signal makes."""
    converted: np.ndarray
    """Repeats put in to raise the frame rate. They are nearly on time, and so are usable."""

    @property
    def usable(self) -> np.ndarray:
        return ~(self.blank | self.frozen | self.unsettled)


def frame_faults(movie: Movie) -> FrameFaults:
    frames, fps = movie.frames, movie.fps
    contrasts = _contrasts(frames)
    usual = np.quantile(contrasts, 0.9)
    blank = _far_below_the_rest(contrasts) | _far_below_the_rest(frames.mean((1, 2)))
    steps = frame_steps(frames) / (usual or 1)
    repeats = _repeats(steps, fps)
    converted = _conversion(steps, repeats, fps)
    frozen = repeats & ~converted
    frozen[list(movie.missing)] = True
    frozen &= ~blank
    flash = (contrasts > _FLASH * usual) & (usual > 0)
    unsettled = unsettled_frames(frames, fps, ~blank & ~frozen & ~flash) | flash
    return FrameFaults(blank, frozen, unsettled, converted & ~frozen)


def _far_below_the_rest(values: np.ndarray) -> np.ndarray:
    usual = np.quantile(values, 0.9)
    return (values < _BLANK_SHARE * usual) & (usual > 0)


def _repeats(steps: np.ndarray, fps: Fraction) -> np.ndarray:
    """Find repeats by the scanner's noise, which makes every live frame differ from the last.

    Compression blurs this both ways: it adds a little to a repeat, and in a pause it can drop all
    the noise. So a short run of small steps counts only where those round it are clearly larger.
    """
    moving = steps[steps > _NO_STEP]
    typical = np.quantile(moving, 0.75) if len(moving) else 0
    still = steps <= max(_STILL_SHARE * typical, _NO_STEP)
    still[0] = False
    lossless = not steps[still].any()
    still = _across_key_frames(still)
    live = np.flatnonzero(~still)[1:]
    repeats = np.zeros(len(steps), bool)
    for start, stop in runs_of(still):
        place = np.searchsorted(live, start)
        around = steps[live[max(place - _NEIGHBOURS, 0) : place + _NEIGHBOURS]]
        own, level = np.median(steps[start:stop]), np.median(around) if len(around) else np.inf
        if (stop - start) / fps >= _FREEZE_SECONDS:
            repeats[start:stop] = _abrupt(steps, start, stop, typical) or not len(around)
        elif own <= _STILL_SHARE * level:
            repeats[start:stop] = lossless or level * (stop - start) ** 0.5 >= _CLEAR_STEP
    return repeats


def _abrupt(steps: np.ndarray, start: int, stop: int, typical: float) -> bool:
    """Whether a still run begins or ends at a stroke. A speaker comes to rest by degrees."""
    ends = [(start, start - 1), (stop - 1, min(stop, len(steps) - 1))]
    return any(
        steps[outside] > max(steps[inside] / _ABRUPT_SHARE, _ABRUPT_SHARE * typical)
        for inside, outside in ends
    )


def _contrasts(frames: np.ndarray) -> np.ndarray:
    blocks = np.split(_coarse(frames), range(_BLOCK, len(frames), _BLOCK))
    return np.concatenate([block.std((1, 2), dtype=np.float32) for block in blocks])


def frame_steps(frames: np.ndarray) -> np.ndarray:
    """The root mean square change into each frame; 0 for the first."""
    coarse, squares = _coarse(frames), [np.zeros(1)]
    for start in range(0, len(frames) - 1, _BLOCK):
        changes = np.diff(coarse[start : start + _BLOCK + 1].astype(np.float32), axis=0)
        squares.append(np.square(changes).mean((1, 2)))
    return np.sqrt(np.concatenate(squares))


def _coarse(frames: np.ndarray) -> np.ndarray:
    """A view of enough pixels to judge by, however large the frames are."""
    stride = max(min(frames.shape[1:]) // 64, 1)
    return frames[:, ::stride, ::stride]


def _across_key_frames(still: np.ndarray) -> np.ndarray:
    """A key frame encodes a frozen picture afresh, which looks like a step or two."""
    long = ndimage.binary_opening(still, np.ones(_STILL_ROUND_KEY_FRAME))
    return still | ndimage.binary_closing(long, np.ones(3))


def _conversion(steps: np.ndarray, repeats: np.ndarray, fps: Fraction) -> np.ndarray:
    """The brief repeats, if they are frequent and the picture does not catch up after them."""
    brief, after = np.zeros((2, len(steps) + 1), bool)
    for start, stop in runs_of(repeats):
        if (stop - start) / fps <= _LONGEST_CADENCE_SECONDS:
            brief[start:stop] = after[stop] = True
    brief, after = brief[:-1], after[:-1]
    others = ~repeats & ~after
    if brief.sum() < max(_LEAST_CADENCE_SHARE * np.sum(brief | ~repeats), _NEIGHBOURS):
        return np.zeros_like(brief)
    comparable = others.sum() > after.sum() / 2
    if comparable and np.mean(steps[after] ** 2) > _CATCHING_UP * np.mean(steps[others] ** 2):
        return np.zeros_like(brief)
    return brief
