import numpy as np
import pytest

from mri_inv.models.linear import Linear
from mri_inv.models.trajectories import Trajectories, most_likely_track

WINDOWS = Trajectories.deltas


def smoother_of(variances, fps):
    return Trajectories(Linear()).stream_smoother({"error_variances": variances}, fps)


def test_the_banded_solve_equals_dense_least_squares():
    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(12, 6)), rng.uniform(0.01, 1, 6)
    track = most_likely_track(means, variances, WINDOWS)
    for channel in range(2):
        rows, wanted = [], []
        for index, window in enumerate(WINDOWS):
            kept = slice(1, -1) if index else slice(None)
            matrix = sum(weight * np.eye(12, k=k) for k, weight in enumerate(window, -1))
            deviation = np.sqrt(variances[2 * index + channel])
            rows.append(matrix[kept] / deviation)
            wanted.append(means[kept, 2 * index + channel] / deviation)
        expected = np.linalg.lstsq(np.vstack(rows), np.concatenate(wanted))[0]
        np.testing.assert_allclose(track[:, channel], expected, atol=1e-5)


def test_good_deltas_clean_up_noisy_positions():
    truth = np.sin(np.arange(500) / 10)
    deltas = [np.correlate(truth, window, "same") for window in WINDOWS]
    deviations = np.array([0.5, 0.02, 0.02])
    means = np.column_stack(deltas) + np.random.default_rng(0).normal(size=(500, 3)) * deviations
    assert np.std(most_likely_track(means, deviations**2, WINDOWS)[:, 0] - truth) < 0.15


@pytest.mark.parametrize("fps", [25, 100, 250])
def test_a_stream_gives_each_frame_of_the_most_likely_track_heard_by_then(fps):
    rng, variances = np.random.default_rng(0), np.array([4, 1, 0.2, 0.1, 0.01, 0.05])
    means = rng.normal([100, -50, 0, 0, 0, 0], np.sqrt(variances), (3 * fps, 6))
    smoother = smoother_of(variances, fps)
    chunks = np.split(means, np.unique(rng.integers(1, len(means), fps)))
    track = np.concatenate([*map(smoother.push, chunks), smoother.finish()])
    assert len(track) == len(means)
    for frame in [*range(2 * fps, 3 * fps, 11), 3 * fps - 1]:
        heard = most_likely_track(means[: frame + 1 + smoother.lag], variances, WINDOWS)
        np.testing.assert_allclose(track[frame], heard[frame], atol=0.01)


@pytest.mark.parametrize("count", [0, 1, 3, 4, 5, 300])
def test_still_coils_stay_where_they_are_from_the_first_frame_to_the_last(count):
    smoother = smoother_of(np.array([4, 1e-2, 1e-4]), 250)
    parts = [smoother.push(np.array([[80.0, 0, 0]])) for _ in range(count)]
    np.testing.assert_allclose(
        np.concatenate([*parts, smoother.finish()]), np.full((count, 1), 80), atol=1e-3
    )
