"""Stretches in which a recording holds no sound at all, as when a cable or a buffer failed."""

import numpy as np

from mri_inv.core.recording import Problem, Sound
from mri_inv.core.time import rows_between
from mri_inv.features.conditioning import block_powers, speech_level
from mri_inv.preprocessing.info import runs_of

Stretches = tuple[tuple[float, float], ...]

_BLOCK_SECONDS = 0.01
_SHORTEST_BLOCKS = 3
_DEAD_DB = -70
_FADED_DB = -35
_FADE_BLOCKS = 5
_LONGEST_GATED_SECONDS = 3.0
_MARGIN_SECONDS = 0.04
_NAMED = 4


def dead_stretches(sound: Sound) -> Stretches:
    """The start and end, in seconds, of each stretch that is flatter than any microphone gives.

    A noise gate or a synthesiser silences pauses too. Those are brief and the sound fades into
    them, and they are kept, since they show the articulators at rest.
    """
    size = round(_BLOCK_SECONDS * sound.sample_rate)
    blocks = sound.samples[: len(sound.samples) // size * size].reshape(-1, size)
    ranges = np.ptp(blocks, axis=1) / speech_level(block_powers(sound))
    levels = 20 * np.log10(ranges / 4 + 1e-9)  # noise spans about four deviations
    stretches = []
    for first, stop in runs_of(levels < _DEAD_DB):
        start, end = (edge * size / sound.sample_rate for edge in (first, stop))
        # The block at each edge is partly dead, and so is passed over.
        before = levels[max(first - _FADE_BLOCKS, 0) : max(first - 1, 0)]
        after = levels[stop + 1 : stop + _FADE_BLOCKS]
        faded = all(side.min() < _FADED_DB for side in (before, after) if len(side))
        gated = faded and end - start < _LONGEST_GATED_SECONDS
        if stop - first >= _SHORTEST_BLOCKS and not gated:
            stretches.append((round(start, 3), round(end, 3)))
    return tuple(stretches)


def is_heard(times: np.ndarray, dead: Stretches) -> np.ndarray:
    """Which of `times` lie clear of all dead stretches."""
    heard = np.ones(len(times), bool)
    for start, end in dead:
        heard[rows_between(times, start - _MARGIN_SECONDS, end + _MARGIN_SECONDS)] = 0
    return heard


def dead_sound_problems(name: str, dead: Stretches) -> list[Problem]:
    if not dead:
        return []
    places = ", ".join(f"{start:.2f} to {end:.2f} s" for start, end in dead[:_NAMED])
    more = f" and in {len(dead) - _NAMED} more places" if dead[_NAMED:] else ""
    seconds = sum(end - start for start, end in dead)
    message = f"left out {seconds:.2f} s where its sound is dead, at {places}{more}"
    return [Problem(name, message, "repaired")]
