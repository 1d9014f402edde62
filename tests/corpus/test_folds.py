from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv import Label, MriInvError, Recording
from mri_inv.corpus.folds import most_folds, split_folds
from mri_inv.corpus.splits import Span, in_stretches


def span(name, seconds, text=None, labels=()):
    return Span(Recording(name, Path(name), text=text), 0, seconds, labels)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.floats(1, 80), min_size=1, max_size=9), st.integers(3, 8))
def test_every_moment_is_tested_once_and_lies_a_gap_from_what_is_learnt(lengths, count):
    spans = [span(f"take {index}", each) for index, each in enumerate(lengths)]
    if count > most_folds(spans):
        with pytest.raises(MriInvError, match="folds cannot be made"):
            split_folds(spans, count, 1)
        return
    splits = split_folds(spans, count, 1)
    for each in spans:
        times, name = np.arange(0.013, each.end, 0.05), each.recording.name
        tested = sum(in_stretches(times, split.of("test", recording=name)) for split in splits)
        assert np.all(tested == 1)
    for split in splits:
        for a, b in combinations(split.stretches, 2):
            if a.recording == b.recording and a.part != b.part:
                assert max(b.start - a.end, a.start - b.end) > 1 - 1e-3


def test_repeats_of_a_text_stay_in_one_part():
    spans = [span(f"{text} {take}", 30, text) for text in "abcde" for take in "12"]
    for split in split_folds(spans, 5, 1):
        parts = {(each.recording[0], each.part) for each in split.stretches}
        assert sorted(part for _, part in parts) == ["test", "train", "train", "train", "valid"]
    with pytest.raises(MriInvError, match="give --folds 5"):
        split_folds(spans, 6, 1)


def test_a_sentence_stays_in_one_part_in_all_its_readings():
    labels = tuple(Label(5 * at + 1, 5 * at + 4, "a", sentence=at + 1) for at in range(6))
    for split in split_folds([span(name, 30, labels=labels) for name in "xy"], 3, 1):
        assert len({(each.sentence, each.part) for each in split.stretches}) == 6
