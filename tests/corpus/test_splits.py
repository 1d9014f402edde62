from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Recording
from mri_inv.corpus.split_rules import split_speaker
from mri_inv.corpus.splits import Span, Stretch, read_split, without, write_split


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
    first = split_speaker(timit(range(4)), guard=0).stretches[:3]
    assert [(each.start, each.end) for each in first] == [(0, 5), (5, 10), (10, 15)]


def gaps(split):
    """The seconds between any two stretches of one recording that lie in different parts."""
    return [
        max(a.start - b.end, b.start - a.end)
        for a, b in combinations(split.stretches, 2)
        if a.recording == b.recording and a.part != b.part
    ]


def seconds(split, part):
    return sum(each.end - each.start for each in split.of(part))


seeded = settings(derandomize=True, deadline=None, max_examples=40)


@seeded
@given(st.lists(st.floats(4, 90), min_size=1, max_size=15), st.sampled_from([0, 0.11, 0.3]))
def test_any_unlabelled_recordings_fill_all_parts_a_second_apart(lengths, fraction):
    spans = [span(f"take{index}", length) for index, length in enumerate(lengths)]
    split = split_speaker(spans, fraction)
    assert bool(split.of("test")) == bool(fraction)
    assert split.of("train")
    assert split.of("valid")
    assert min(gaps(split), default=1) > 1 - 1e-5
    assert {each.recording for each in split.stretches} == {each.recording.name for each in spans}


def test_held_out_sentences_stay_whole_and_their_neighbours_give_way():
    split = split_speaker(timit(range(92)))
    assert min(gaps(split)) == pytest.approx(1)
    assert {each.end - each.start for each in split.of("test")} == {5}


def test_long_recordings_give_the_shares_asked_for_and_more_trials_for_a_larger_one():
    spans = [span("a", 32), span("b", 70)]
    splits = [split_speaker(spans, fraction) for fraction in (0.1, 0.2, 0.4)]
    assert [seconds(each, "test") for each in splits] == pytest.approx([10.2, 20.4, 40.8])
    assert seconds(splits[0], "valid") == pytest.approx(102 * 0.9 * 47 / 410)
    counts = [len(each.of("test")) for each in splits]
    assert counts[0] < counts[1] < counts[2]


@seeded
@given(st.lists(st.floats(1, 60), min_size=1, max_size=14), st.data())
def test_dropping_a_recording_moves_no_other(lengths, data):
    spans = [span("long", 12), *(span(f"take{i}", length) for i, length in enumerate(lengths))]
    dropped = data.draw(st.sampled_from(spans[1:]))
    before = split_speaker(spans).stretches
    after = split_speaker([each for each in spans if each is not dropped]).stretches
    assert after == tuple(each for each in before if each.recording != dropped.recording.name)


@pytest.mark.parametrize("name", ["take{}", "anna_{:03}_read", "{}"])
def test_many_short_recordings_are_held_out_whole_and_in_proportion(name):
    spans = [span(name.format(number), 3) for number in range(100)]
    parts = {each.recording: each.part for each in split_speaker(spans).stretches}
    assert Counter(parts.values()) == pytest.approx({"train": 79, "valid": 10, "test": 11}, abs=2)
    for kept in (spans[:20], spans[37:], spans[1:]):
        assert all(parts[each.recording] == each.part for each in split_speaker(kept).stretches)


def test_an_empty_part_takes_one_recording_and_moves_no_more():
    spans = [span(f"take{number}", 3) for number in range(10)]
    before = split_speaker(spans)
    rest = [each for each in spans if not before.of("test", recording=each.recording.name)]
    (moved,) = set(split_speaker(rest).stretches) - set(before.stretches)
    assert moved.part == "test"


def test_ranges_are_cut_out_of_a_stretch():
    left = without(Stretch("a", "train", 1, 9), [(8, 12), (0, 2), (4, 6), (5, 5.5)])
    assert [(each.start, each.end) for each in left] == [(2, 4), (6, 8)]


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
    again = read_split(tmp_path / "split.csv", spans, names)
    assert again.stretches == again.guarded(split.guard).stretches == split.stretches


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
