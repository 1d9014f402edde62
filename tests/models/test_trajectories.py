import numpy as np

from mri_inv.models.trajectories import WINDOWS, most_likely_track


def test_the_banded_solve_equals_dense_least_squares():
    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(12, 6)), rng.uniform(0.01, 1, 6)
    track = most_likely_track(means, variances)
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
    assert np.std(most_likely_track(means, deviations**2)[:, 0] - truth) < 0.15
