import json

import numpy as np
import pytest

from mri_inv.core.example import Trial
from mri_inv.core.recording import Label
from mri_inv.evaluation.closures import score_closures
from mri_inv.evaluation.telling import delays, telling_moments
from mri_inv.features.phones import PHONES

SPOKEN = ["aa", "p", "aa", "m", "aa", "t", "aa", "k", "aa"]
TIMES = (np.arange(10 * len(SPOKEN)) + 0.5) / 50
OPEN = 8.0


def widths(**closed):
    """Open but for each place's phones, by their number in `SPOKEN`. The velum is shut."""
    values = np.tile([OPEN] * 4 + [0.0], (len(TIMES), 1))
    for place, numbers in enumerate(closed.values()):
        for number in numbers:
            values[10 * number + 2 : 10 * number + 8, place] = 0
    return values


ACTUAL = widths(lips=[1, 3], tip=[5], body=[7])
ACTUAL[30:40, 4] = 6


def scored(predicted, actual=ACTUAL, mask=True):
    phones = tuple(Label(n / 5, (n + 1) / 5, each) for n, each in enumerate(SPOKEN))
    trial = Trial(
        "a", "a", predicted, actual, TIMES, np.ones(len(TIMES), bool) & mask, phones=phones
    )
    return score_closures([trial], [np.stack([predicted, actual], 1)], "mm")


def test_closures_are_counted_as_hit_missed_and_invented_beside_the_actual_ones():
    scores = scored(widths(lips=[1, 7], tip=[], body=[7, 0]))
    assert scores.predicted.closures == {
        "lips": (2, 1, 4, 1),
        "tongue_tip": (1, 0, 6, 0),
        "tongue_body": (1, 1, 6, 1),
    }
    assert [each.hit for each in scores.actual.closures.values()] == [2, 1, 1]
    assert list(scores.contacts.values()) == [(2, 1, 1), (1, 0, 0), (1, 1, 1)]


def test_a_prediction_that_never_closes_correlates_perfectly_and_hits_nothing():
    scores = scored(ACTUAL / 2 + OPEN / 2)
    assert not any(each.hit for each in scores.predicted.closures.values())
    assert scores.predicted.ranges["lips"] == scores.actual.ranges["lips"] / 2
    assert scores.errors["p b m"]["tokens"] == 2
    assert scores.errors["p b m"]["lips"] == pytest.approx(0.6 * OPEN / 2)


def test_a_still_velum_is_at_chance():
    scores = scored(widths())
    assert scores.predicted.nasality == (1, 3, 0, 0, 0.5)
    assert scores.actual.nasality == (1, 3, 6, 0, 1)


def test_masked_phones_and_unmeasured_regions_are_left_out():
    partial = np.where([1, 0, 1, 0, 0], ACTUAL, np.nan)
    scores = scored(partial, partial, mask=np.arange(len(TIMES)) != 15)
    summary = json.loads(json.dumps(scores.summary(), allow_nan=False))
    assert summary["predicted"]["closures"].keys() == {"lips", "tongue_body"}
    assert summary["predicted"]["closures"]["lips"]["due"] == 1
    assert summary["actual"]["nasality"] is None


def word(phones, rows=6):
    return np.eye(len(PHONES), dtype=np.float32)[[PHONES.index(e) for e in phones.split()]].repeat(
        rows, 0
    )


@pytest.mark.parametrize(
    ("first", "second", "place"),
    [
        ("p iy", "k iy", 0),
        ("m ae d", "b ae d", 0),
        ("hh iy d", "hh uw d", 1),
        ("k ae p", "k ae t", 2),
    ],
)
def test_the_telling_moment_lies_in_the_phone_that_differs(first, second, place):
    words = [word(f"sil {first} sil"), word(f"sil sil sil {second} sil")]
    assert delays(words) == pytest.approx([0, 0.24], abs=0.021)
    assert [int(each / 0.12) for each in telling_moments(words)] == [1 + place, 3 + place]
