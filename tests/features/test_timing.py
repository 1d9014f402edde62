import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.features.phones import PHONES
from mri_inv.features.timing import Timing
from mri_inv.models.sharp import Sharpening
from mri_inv.phantom.following import REACH_ROWS, follow


def certain(phones, rows):
    return torch.eye(len(PHONES))[
        [PHONES.index(each) for each in phones.split()]
    ].repeat_interleave(rows, 0)


def doubtful(seed, rows=120):
    values = np.random.default_rng(seed).normal(size=(rows // 20, len(PHONES)))
    return torch.softmax(4 * torch.tensor(values.repeat(20, 0), dtype=torch.float32), 1)


def names(rows):
    return [PHONES[each] for each in rows.argmax(1)]


@pytest.mark.parametrize("rows", [6, 14])
def test_a_diphthong_glides_however_long_it_is(rows):
    staged = names(Timing().staged(certain("s ay s", rows))[rows:-rows])
    assert set(staged[: rows // 2]) == {"aa"}
    assert set(staged[-rows // 4 :]) == {"ih"}


def test_a_first_stop_closes_in_silence_and_opens_before_its_vowel():
    staged = names(Timing().staged(certain("sil p iy", 6)))
    assert staged[:12] == ["sil"] * 2 + ["p"] * 5 + ["hh"] * 5


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 999), st.booleans())
def test_staging_keeps_probabilities(seed, causal):
    staged = Timing(causal).staged(doubtful(seed))
    assert staged.min() >= 0
    np.testing.assert_allclose(staged.sum(1), 1, atol=1e-5)


def test_the_likelier_of_two_places_closes_alone():
    assert Timing().decided(torch.tensor([[0.6, 0.15, 0.05]])).tolist() == [[1, 0, 0]]


@pytest.mark.parametrize("causal", [False, True])
def test_nothing_beyond_the_stated_reach_is_read(causal):
    timing, phones, middle = Timing(causal), certain("ay", 120) / 2 + doubtful(0) / 2, 60

    def within(past, ahead):
        return torch.cat(
            [
                doubtful(1)[: middle - past],
                phones[middle - past : middle + ahead + 1],
                doubtful(2)[middle + ahead + 1 :],
            ]
        )

    sharpening = Sharpening(timing)
    changed = within(*(round(50 * each) - 1 for each in sharpening.reach))
    assert sharpening.tracks(changed)[middle] == pytest.approx(sharpening.tracks(phones)[middle])
    changed = within(REACH_ROWS - 1, 0 if causal else REACH_ROWS - 1)
    first, second = (follow(each, torch.tensor([60.0]), timing) for each in (phones, changed))
    for name, track in vars(first).items():
        np.testing.assert_allclose(track, vars(second)[name], atol=1e-5, err_msg=name)
