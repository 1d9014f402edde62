"""Splits for cross-validation, whose test parts together hold every frame once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mri_inv.core.errors import SettingsError
from mri_inv.core.recording import Part
from mri_inv.corpus.split_rules import VALID_SHARE, grouped, in_order
from mri_inv.corpus.splits import Span, Split, Stretch, pieces


def most_folds(spans: Sequence[Span]) -> int:
    """Each fold needs something to test, to validate and to train on."""
    count = len(_units(spans)[1])
    return count if count >= 3 else 1


def split_folds(spans: Sequence[Span], count: int, guard: float) -> list[Split]:
    """Each fold tests on a run of neighbours, for few guard gaps, and validates on the next."""
    method, units = _units(spans)
    if count > len(units) or len(units) < 4 - (count > 2):
        cure = f"give --folds {len(units)}" if len(units) >= 3 else "add recordings"
        raise SettingsError(
            f"{count} folds cannot be made of {len(units)} sentences, texts or blocks of a few "
            f"seconds; {cure}"
        )
    splits = []
    for number, tested in enumerate(np.array_split(np.arange(len(units)), count), 1):
        parts: list[Part] = ["train"] * len(units)
        for step in range(max(round(VALID_SHARE * (len(units) - len(tested))), 1)):
            parts[(tested[-1] + 1 + step) % len(units)] = "valid"
        for index in tested:
            parts[index] = "test"
        placed = (replace(e, part=p) for unit, p in zip(units, parts, strict=True) for e in unit)
        splits.append(Split(f"{method}, fold {number} of {count}", in_order(placed)).guarded(guard))
    return splits


def _units(spans: Sequence[Span]) -> tuple[str, list[list[Stretch]]]:
    """What stays together: a sentence, a text with its repeats, or a few seconds of a long take."""
    method, groups, rest, long = grouped(spans)
    blocks = [each for span in long for each in pieces(replace(span, labels=()), "train")]
    return method, [*groups.values(), *([each] for each in (*rest, *blocks))]
