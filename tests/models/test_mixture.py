import numpy as np
import pytest
import scipy.stats
import torch
from sklearn.mixture import GaussianMixture

from mri_inv.models.gmm import GmmMapping
from mri_inv.models.mixture import ConditionalMean, Density, fit_mixture
from mri_inv.models.training import Job


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    clusters = [rng.normal(size=(400, 5)) @ rng.normal(size=(5, 5)) + 4 * k for k in range(3)]
    return np.concatenate(clusters).astype(np.float32)


def fitted(data, components=3, **options):
    return fit_mixture(torch.from_numpy(data), components, Job(target=None), **options)


@pytest.mark.parametrize("diagonal", [False, True])
def test_em_steps_agree_with_scikit_learn(data, diagonal):
    weights, means, covariances = (
        t.double().numpy() for t in fitted(data, diagonal=diagonal, steps=0)
    )
    precisions = np.linalg.inv(covariances)
    theirs = GaussianMixture(
        3,
        covariance_type="diag" if diagonal else "full",
        reg_covar=1e-3,
        tol=1e-12,
        max_iter=5,
        weights_init=weights / weights.sum(),
        means_init=means,
        precisions_init=precisions.diagonal(0, 1, 2)
        if diagonal
        else (precisions + precisions.mT) / 2,
    )
    with pytest.warns(UserWarning, match="converge"):
        theirs.fit(data.astype(float))
    ours = fitted(data, diagonal=diagonal, steps=5, tolerance=-1)
    np.testing.assert_allclose(ours.weights, theirs.weights_, atol=1e-3)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=1e-2)
    covariances = ours.covariances.diagonal(0, 1, 2) if diagonal else ours.covariances
    np.testing.assert_allclose(covariances, theirs.covariances_, atol=2e-2)
    likelihood = Density(ours)(torch.from_numpy(data)).logsumexp(1).mean()
    assert likelihood == pytest.approx(theirs.score(data), abs=1e-3)


def test_the_mapping_is_the_conditional_mean(data):
    mixture, x = fitted(data), data[::50, :3]
    total, weights = 0, 0
    for weight, mean, covariance in zip(*(t.double().numpy() for t in mixture), strict=True):
        density = weight * scipy.stats.multivariate_normal(mean[:3], covariance[:3, :3]).pdf(x)
        slope = np.linalg.solve(covariance[:3, :3], covariance[:3, 3:])
        total += density[:, None] * (mean[3:] + (x - mean[:3]) @ slope)
        weights += density[:, None]
    np.testing.assert_allclose(
        ConditionalMean(mixture, 3)(torch.from_numpy(x)), total / weights, atol=1e-3
    )


def test_more_components_than_the_data_can_hold_stay_finite(data):
    mapping = ConditionalMean(fitted(data[:40], 30), 3)
    assert mapping(torch.from_numpy(data[:, :3] * 100)).isfinite().all()


def test_little_data_is_offered_fewer_components():
    assert GmmMapping().sizes(41_000) == [32, 64, 128]
    assert GmmMapping().sizes(1_000) == [1, 2, 4]


def test_screening_in_bfloat16_leaves_the_responsibilities_as_they_are(data, monkeypatch):
    monkeypatch.setattr("mri_inv.models.mixture.product_dtype", lambda device: torch.bfloat16)
    density, x = Density(fitted(data, 12, steps=3)), torch.from_numpy(data)
    np.testing.assert_allclose(density.screened(x).softmax(1), density(x).softmax(1), atol=1e-4)
