"""A bounded share of a speaker's recordings, however many there are."""

from dataclasses import replace

from mri_inv.core.example import Example
from mri_inv.core.recording import Part
from mri_inv.corpus.splits import Stretch, unbroken
from mri_inv.features.front_end import FrontEnd
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.dataset import Dataset, cut


def some_stretches(
    dataset: Dataset, parts: tuple[Part, ...], seconds: float
) -> list[tuple[CheckedRecording, Stretch]]:
    """Up to so many seconds in all, spread over the recordings."""
    every = [
        (checked, stretch)
        for checked in dataset.recordings(*parts)
        for stretch in unbroken(dataset.split.of(*parts, recording=checked.info.name))
    ]
    lengths = [stretch.end - stretch.start for _, stretch in every]
    step = max(int(sum(lengths) / seconds), 1)
    share = min(seconds / max(sum(lengths[::step]), 1e-9), 1)
    return [
        (checked, replace(each, end=each.start + share * (each.end - each.start)))
        for checked, each in every[::step]
    ]


def some_examples(
    dataset: Dataset, front_end: FrontEnd, part: Part, seconds: float, *, altered: bool = False
) -> list[Example]:
    """If the speech is shorter, `altered` copies make up the seconds as far as they can."""
    stretches = some_stretches(dataset, (part,), seconds)
    heard = max(sum(each.end - each.start for _, each in stretches), 1e-9)
    variants = altered * min(front_end.variants, max(int(seconds / heard) - 1, 0))
    examples = (cut(dataset.whole(e, front_end, variants), stretch) for e, stretch in stretches)
    return [each for each in examples if each.mask.any()]
