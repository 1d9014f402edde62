import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.metrics import structural_similarity

from mri_inv.core.errors import InputError, RunError
from mri_inv.core.example import Trial
from mri_inv.core.recording import Label
from mri_inv.core.target import CoilTarget, Crop, ImageTarget
from mri_inv.evaluation.bootstrap import interval, resampling_counts
from mri_inv.evaluation.comparison import paired_differences
from mri_inv.evaluation.metrics import score

IMAGE = ImageTarget(Crop(0, 0, 12, 9), Fraction(10))
COILS = CoilTarget(("UL_x", "UL_y", "T1_x"), Fraction(10))
GREY, ORIGIN = np.full(108, 128.0), np.zeros(3)


def trial(predicted, actual, labels=()):
    count = len(actual)
    return Trial("s", "r", predicted, actual, IMAGE.times(count), np.ones(count, bool), labels)


def images(count=6):
    rng = np.random.default_rng(0)
    actual = rng.integers(0, 256, (count, 20, 108), dtype=np.uint8)
    noise = rng.normal(size=actual.shape) * np.linspace(1, 60, 108)
    return [trial(*pair) for pair in zip(np.float32(actual + noise), actual, strict=True)]


def coils(count=6, gain=1.0):
    rng = np.random.default_rng(0)
    actual = rng.normal(size=(count, 40, 3))
    noise = rng.normal(size=actual.shape) * rng.uniform(0.2, 2, (count, 1, 1)) * [1, 2, 3]
    return [trial(*pair) for pair in zip(actual + gain * noise, actual, strict=True)]


def joined(trials):
    return (
        np.concatenate([getattr(t, a) for t in trials], dtype=float)
        for a in ("predicted", "actual")
    )


def test_image_measures_match_their_definitions():
    predicted, actual = joined(images())
    scores = score(images(), IMAGE, GREY)
    squared = (predicted - actual) ** 2
    pairs = zip(predicted.reshape(-1, 9, 12), actual.reshape(-1, 9, 12), strict=True)
    expected = {
        "rmse": squared.mean() ** 0.5,
        "pixel_rmse": np.sqrt(squared.mean(0)).mean(),
        "explained": 1 - squared.mean() / ((actual - 128) ** 2).mean(),
        "ssim": np.mean([structural_similarity(p, a, data_range=255) for p, a in pairs]),
    }
    assert {name: scores.overall[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert scores.error == scores.overall["pixel_rmse"]
    assert scores.rmse_map == pytest.approx(np.sqrt(squared.mean(0)).reshape(9, 12), rel=1e-4)


def test_coil_measures_match_their_definitions():
    predicted, actual = joined(coils())
    scores = score(coils(), COILS, ORIGIN + 5)
    r = [np.corrcoef(p, a)[0, 1] for p, a in zip(predicted.T, actual.T, strict=True)]
    rmse = np.sqrt(((predicted - actual) ** 2).mean(0))
    assert [scores.channels[name]["r"] for name in COILS.channels] == pytest.approx(r)
    assert [scores.channels[name]["rmse"] for name in COILS.channels] == pytest.approx(rmse)
    assert (scores.error, scores.overall["r"]) == pytest.approx((rmse.mean(), np.mean(r)))


def test_blur_lowers_sharpness_and_flicker_raises_jitter():
    actual = images()[0].actual
    blurred = gaussian_filter(actual.reshape(-1, 9, 12) * 1.0, (0, 1, 1)).reshape(20, -1)
    flickering = actual + 80.0 * (-1) ** np.arange(20)[:, None]
    same, soft, shaky = (
        score([trial(each, actual)], IMAGE, GREY).overall for each in (actual, blurred, flickering)
    )
    assert (same["sharpness"], same["jitter"], same["ssim"]) == pytest.approx((1, 1, 1))
    assert soft["sharpness"] < 0.5
    assert shaky["jitter"] > 1.5
    assert shaky["sharpness"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("make", "target", "mean"), [(images, IMAGE, GREY), (coils, COILS, ORIGIN)]
)
def test_masked_frames_count_in_nothing(make, target, mean):
    whole = make()[0]
    mask = np.arange(len(whole.mask)) % 7 != 3
    clean = replace(whole, mask=mask)
    spoilt = replace(clean, predicted=np.where(mask[:, None], whole.predicted, 0))
    empty = replace(whole, mask=np.zeros_like(mask))
    expected = score([clean], target, mean).overall
    assert score([spoilt, empty], target, mean).overall == pytest.approx(expected, rel=1e-4)
    assert expected["frames"] == mask.sum()
    with pytest.raises(InputError, match="no usable frames"):
        score([empty], target, mean)


def test_phones_and_speech_leave_out_pauses():
    labels = (Label(0, 0.2, "a"), Label(0.2, 0.5, ""), Label(0.5, 0.6, "t"), Label(0.6, 0.61, "q"))
    errors = np.array([1.0, 1, 9, 9, 9, 2])[:, None] * np.ones(3)
    scores = score([trial(errors, np.zeros((6, 3)), labels)], COILS, ORIGIN)
    assert {phone: row["rmse"] for phone, row in scores.phones.items()} == {"a": 1, "t": 2}
    assert (scores.speech["frames"], scores.speech["rmse"]) == (3, pytest.approx(2**0.5))
    assert scores.overall["frames"] == 6
    assert score(coils(), COILS, ORIGIN).speech is None


def test_the_training_mean_explains_nothing_and_its_summary_is_strict_json():
    still = [replace(each, predicted=np.full((40, 3), 0.3, np.float32)) for each in coils()]
    summary = score(still, COILS, np.full(3, 0.3)).summary()
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert (summary["explained"], summary["r"]) == (pytest.approx(0, abs=1e-6), None)


def test_a_crop_smaller_than_the_window_has_no_ssim():
    frames = np.arange(16.0).reshape(4, 4)
    target = replace(IMAGE, crop=Crop(0, 0, 2, 2))
    overall = score([trial(frames + 1, frames)], target, np.zeros(4)).overall
    assert (overall["ssim"], overall["rmse"]) == (None, 1)


def test_intervals_are_repeatable_and_need_enough_trials():
    scores = score(coils(), COILS, ORIGIN)
    low, high = scores.intervals["rmse"]
    assert low < scores.error < high
    assert scores.intervals == score(coils(), COILS, ORIGIN).intervals
    assert set(score(coils(4), COILS, ORIGIN).intervals.values()) == {None}


def test_intervals_cover_the_truth_with_few_trials():
    samples = np.random.default_rng(1).normal(size=(600, 8))
    bounds = np.array([interval(row, 8) for row in samples @ resampling_counts(8).T / 8])
    assert 0.92 < np.mean((bounds[:, 0] < 0) & (bounds[:, 1] > 0)) < 0.98


def test_pairing_finds_a_difference_that_separate_intervals_hide():
    worse, better = (score(coils(12, gain), COILS, ORIGIN) for gain in (1.02, 1))
    error, explained = paired_differences({"worse": worse, "better": better})
    assert better.intervals["rmse"][1] > worse.intervals["rmse"][0]
    assert (error.model, error.reference, error.clear) == ("better", "worse", True)
    assert error.value == pytest.approx(better.error - worse.error)
    assert explained.interval[0] > 0
    assert not paired_differences({"a": better, "b": better})[0].clear


def test_models_scored_on_other_frames_are_not_compared():
    with pytest.raises(RunError, match="different frames"):
        paired_differences(
            {"a": score(coils(5), COILS, ORIGIN), "b": score(coils(), COILS, ORIGIN)}
        )
