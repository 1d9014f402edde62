from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Recording
from mri_inv.corpus.splits import Span, read_split, split_speaker, unbroken, write_split


def span(name, seconds=25.0, labels=(), **facts):
    return Span(Recording(name, Path(name), **facts), 0.0, seconds, tuple(labels))


def timit(files):
    return [
        span(
            f"f{file:02}",
            25,
            [Label(5 * i + 1, 5 * i + 4, "a", "", 5 * file + i + 1) for i in range(5)],
        )
        for file in files
    ]


def parts_by_sentence(spans):
    return {each.sentence: each.part for each in split_speaker(spans).stretches}


def test_the_460_sentences_are_divided_as_in_the_paper():
    assert Counter(parts_by_sentence(timit(range(92))).values()) == {
        "train": 363,
        "valid": 47,
        "test": 50,
    }


def test_a_sentence_keeps_its_part_whatever_is_missing():
    assert (
        parts_by_sentence(timit(range(3, 92, 7))).items()
        <= parts_by_sentence(timit(range(92))).items()
    )


def test_sentences_are_cut_midway_through_the_pauses():
    first = split_speaker(timit(range(4))).stretches[:3]
    assert [(each.start, each.end) for each in first] == [(0, 5), (5, 10), (10, 15)]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(0.5, 60), min_size=1, max_size=15), st.sampled_from([0, 0.11, 0.3]))
def test_any_unlabelled_recordings_are_covered_once_by_all_parts(lengths, fraction):
    spans = [span(f"take{index}", seconds) for index, seconds in enumerate(lengths)]
    split = split_speaker(spans, fraction)
    assert bool(split.of("test")) == bool(fraction)
    assert split.of("train")
    assert split.of("valid")
    for each in spans:
        own = unbroken(split.of("train", "valid", "test", recording=each.recording.name))
        assert (own[0].start, own[-1].end) == pytest.approx((0, each.end), abs=1e-5)
        assert all(before.end == after.start for before, after in pairwise(own))
        assert len(own) <= 12


def test_repeats_of_a_text_stay_on_one_side():
    spans = [span(f"{text}_r{repeat}", text=text) for text in "abcd" for repeat in (1, 2)]
    sides = {(each.recording[0], each.part) for each in split_speaker(spans).stretches}
    assert len(sides) == 4


def test_an_official_split_is_used():
    spans = [span(part, part=part) for part in ("test", "train", "valid")]
    assert all(each.recording == each.part for each in split_speaker(spans).stretches)


def test_a_saved_split_reads_back(tmp_path):
    spans = timit(range(5))
    split = split_speaker(spans)
    write_split(tmp_path / "split.csv", split)
    names = [each.recording.name for each in spans]
    assert read_split(tmp_path / "split.csv", spans, names).stretches == split.stretches


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,train\nb,valid\na,test", "a is listed twice"),
        ("a,train\nc,valid", "line 3: no recording is named 'c'"),
        ("a,train\nb,tset", "line 3: part must be"),
        ("a,train\nb,test", "no usable recording is in part valid"),
    ],
)
def test_a_faulty_split_file_names_the_cause(tmp_path, rows, cause):
    (tmp_path / "split.csv").write_text(f"recording,part\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_split(tmp_path / "split.csv", [span("a"), span("b")], ["a", "b"])
