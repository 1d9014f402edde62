"""Using each recording once, so that a copy cannot carry training data into the test."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mri_inv.core.recording import Problem
from mri_inv.corpus.splits import GUARD_SECONDS, Split, without
from mri_inv.preprocessing.cache import Arrays
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.fingerprints import Fingerprint, find_overlaps, fingerprint
from mri_inv.preprocessing.repair import sound_of
from mri_inv.preprocessing.repaired import RepairedSpeaker

Repeats = dict[str, list[tuple[str, float, float]]]
"""For each recording that repeats others: their names, and from when to when in its sound."""


def fingerprints_of(
    found: RepairedSpeaker, recordings: Sequence[CheckedRecording]
) -> list[Fingerprint]:
    def compute(checked: CheckedRecording) -> Arrays:
        placed = found.placed(checked)
        frames = placed.values.reshape(-1, *found.target.shape)
        return fingerprint(frames, placed.times, sound_of(checked.recording))._asdict()

    return [
        Fingerprint(**found.cache.get(("print", checked.info), partial(compute, checked)))
        for checked in recordings
    ]


def repeats(found: RepairedSpeaker, split: Split) -> Repeats:
    """Among the recordings in `split`. The original is the longer, or has the shorter name."""
    listed = {stretch.recording for stretch in split.stretches}
    recordings = [checked for checked in found.with_sound if checked.info.name in listed]
    ranked = sorted(
        recordings, key=lambda s: (-round(s.info.seconds), len(s.info.name), s.info.name)
    )
    infos, repeated = [checked.info for checked in ranked], defaultdict(list)
    for earlier, later, offset in find_overlaps(fingerprints_of(found, ranked)) if ranked else ():
        end = offset + (infos[earlier].audio_seconds or 0)
        repeated[infos[later].name].append((infos[earlier].name, offset, end))
    return repeated


def without_repeats(split: Split, repeated: Repeats) -> tuple[Split, list[Problem]]:
    """`split` without what is `repeated`, and a problem for each recording that loses any."""
    kept = []
    for stretch in split.stretches:
        ranges = repeated.get(stretch.recording, ())
        kept += without(stretch, [(a - GUARD_SECONDS, b + GUARD_SECONDS) for _, a, b in ranges])
    left, problems = {stretch.recording for stretch in kept}, []
    for name, ((original, start, end), *_) in repeated.items():
        if name in left:
            where = f"{max(start, 0):.1f} to {end:.1f} s"
            message = f"left out {where} of its sound, which repeats {original}"
            problems.append(Problem(name, message, "repaired"))
        else:
            problems.append(
                Problem(name, f"a copy of {original}, which is used instead", "skipped")
            )
    return replace(split, stretches=tuple(kept)), problems
