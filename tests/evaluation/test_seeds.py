from fractions import Fraction

import numpy as np
import pytest

from mri_inv.core.example import Trial
from mri_inv.core.target import CoilTarget
from mri_inv.evaluation.metrics import score
from mri_inv.evaluation.seeds import over_seeds

TARGET = CoilTarget(("T1_x", "T1_y"), Fraction(100))
ACTUAL = np.random.default_rng(0).normal(size=(30, 50, 2))


def scores(error, means=(None,) * 30):
    times, mask = TARGET.times(50), np.ones(50, bool)
    trials = [
        Trial(f"s{at}", "take", each + error, each, times, mask, training_mean=mean)
        for at, (each, mean) in enumerate(zip(ACTUAL, means, strict=True))
    ]
    return score(trials, TARGET, np.zeros(2))


def test_the_spread_between_seeds_is_the_standard_error_of_their_mean():
    errors = [1.0, 2.0, 4.0, 5.0]
    mean = over_seeds([scores(each) for each in errors])
    assert mean.error == mean.trials[3]["rmse"] == pytest.approx(3)
    assert mean.replicates["rmse"].std() == pytest.approx(np.std(errors, ddof=1) / 2, rel=0.05)
    assert mean.intervals["rmse"][0] < 2 < 4 < mean.intervals["rmse"][1]


def test_equal_seeds_change_nothing():
    one = scores(ACTUAL[0])
    assert over_seeds([one] * 3).intervals["r"] == pytest.approx(one.intervals["r"])


def test_each_trial_has_to_beat_its_own_folds_mean():
    means = np.linspace([-1, 0], [1, 3], 30)
    expected = 1 - 0.25 / np.square(ACTUAL - means[:, None]).mean()
    assert scores(0.5, means).overall["explained"] == pytest.approx(expected)
