"""Gaussian mixtures by expectation-maximisation, and their minimum-MSE mapping."""

import math
from typing import NamedTuple

import numpy as np
import torch

from mri_inv.features.hardware import product_dtype
from mri_inv.models.training import Job, Stage

_BLOCK = 256
NEGLIGIBLE = 1e-5
"""Responsibilities below this are left out of the sums, which is nearly all of them."""
_ROUGHNESS = 4.0
"""How far a log-density from bfloat16 products may be off."""


class Mixture(NamedTuple):
    """`(K,)` weights, `(K, D)` means and `(K, D, D)` covariances."""

    weights: torch.Tensor
    means: torch.Tensor
    covariances: torch.Tensor

    def marginal(self, columns: int) -> Mixture:
        """The mixture over the first `columns` alone."""
        return Mixture(
            self.weights, self.means[:, :columns], self.covariances[:, :columns, :columns]
        )


class Density:
    """A mixture's weighted log-densities, with every component's whitening in one matrix."""

    def __init__(self, mixture: Mixture) -> None:
        count, size = mixture.means.shape
        lower = torch.linalg.cholesky(mixture.covariances.double())
        identity = torch.eye(size).to(lower)
        whiten = torch.linalg.solve_triangular(lower, identity, upper=False).float()
        self._whiten = whiten.reshape(count * size, size).T.contiguous()
        self._shift = -(whiten @ mixture.means[:, :, None]).flatten()
        log_determinant = lower.diagonal(dim1=1, dim2=2).log().sum(1).float()
        self._constant = mixture.weights.log() - log_determinant - size / 2 * math.log(2 * math.pi)

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        """`(T, K)`: log w_k + log N(x_t; mean_k, covariance_k), with products in `x`'s dtype."""
        count, whiten, shift = len(self._constant), self._whiten.to(x), self._shift.to(x)
        distances = x.new_empty(len(x), count)
        for block, result in zip(x.split(_BLOCK), distances.split(_BLOCK), strict=True):
            whitened = torch.addmm(shift, block, whiten).view(len(block), count, -1)
            torch.linalg.vector_norm(whitened, dim=2, out=result)
        return self._constant - distances.float().square_() / 2

    def screened(self, x: torch.Tensor) -> torch.Tensor:
        """The same from fast, rough products, computed again exactly where a component matters."""
        joint = self(rough := x.to(product_dtype(str(x.device))))
        if rough is x:
            return joint
        near = joint > joint.amax(1, keepdim=True) + math.log(NEGLIGIBLE) - _ROUGHNESS
        size = x.shape[1]
        parts = self._whiten.split(size, 1), self._shift.split(size), near.T.contiguous()
        for component, (whiten, shift, matters) in enumerate(zip(*parts, strict=True)):
            rows = matters.nonzero()[:, 0]
            distances = torch.addmm(shift, x[rows], whiten).square_().sum(1)
            joint[rows, component] = self._constant[component] - distances / 2
        return joint


def maximise(
    x: torch.Tensor, responsibilities: torch.Tensor, *, floor: float, prior: float, diagonal: bool
) -> Mixture:
    """The M-step. `floor` is added to each variance.

    Each covariance is drawn towards that of all the data as by `prior` extra frames, so a
    component with fewer frames than dimensions is still a sound regression.
    """
    size = x.shape[1]
    counts = responsibilities.sum(0) + 1e-6
    means = responsibilities.T @ x / counts[:, None]
    scatter = x.new_empty(len(counts), size, size)
    for component, shares in enumerate(responsibilities.T.contiguous()):
        rows = (shares > NEGLIGIBLE).nonzero()[:, 0]
        centred = x[rows].sub_(means[component]).mul_(shares[rows, None].sqrt())
        torch.mm(centred.T, centred, out=scatter[component])
    spread = means - counts @ means / len(x)
    overall = (scatter.sum(0) + spread.T * counts @ spread) / len(x)
    covariances = (scatter + prior * overall) / (counts + prior)[:, None, None]
    identity = torch.eye(size).to(x)
    if diagonal:
        covariances *= identity
    return Mixture(counts / counts.sum(), means, covariances + floor * identity)


def fit_mixture(
    x: torch.Tensor,
    components: int,
    job: Job,
    *,
    floor: float = 1e-3,
    prior: float = 0.0,
    diagonal: bool = False,
    steps: int = 100,
    tolerance: float = 1e-3,
    source: object = None,
) -> Mixture:
    """Fit `(T, D)` data from a k-means start, until the mean log-likelihood gains < `tolerance`."""

    def maximised(responsibilities: torch.Tensor) -> Mixture:
        return maximise(x, responsibilities, floor=floor, prior=prior, diagonal=diagonal)

    clusters = torch.from_numpy(_k_means(x.numpy(force=True), components, job.seed)).long()
    mixture = maximised(torch.nn.functional.one_hot(clusters, components).to(x))

    def step(_: int) -> dict[str, float]:
        joint = Density(mixture).screened(x)
        likelihood = joint.logsumexp(1, keepdim=True)
        for tensor, value in zip(mixture, maximised(_shares(joint, NEGLIGIBLE)), strict=True):
            tensor.copy_(value)
        return {"train": -float(likelihood.double().mean())}

    def settled(curves: dict[str, list[float]]) -> bool:
        return len(curves["train"]) > 1 and curves["train"][-2] - curves["train"][-1] < tolerance

    name, recipe = f"GMM of {components}", (source, floor, prior, diagonal, steps, tolerance)
    job.run(Stage(name, recipe, mixture._asdict(), step, steps, settled=settled))
    return mixture


class ConditionalMean:
    """E[y | x] under a joint mixture over (x, y) (Wu et al. 2014, Eq. 3-5)."""

    def __init__(self, mixture: Mixture, inputs: int, negligible: float = NEGLIGIBLE) -> None:
        marginal, self._negligible = mixture.marginal(inputs), negligible
        self._density = Density(marginal)
        cross = mixture.covariances[:, :inputs, inputs:]
        self._slopes = torch.linalg.solve(marginal.covariances.double(), cross.double()).float()
        self._intercepts = (
            mixture.means[:, inputs:] - (marginal.means[:, None] @ self._slopes)[:, 0]
        )

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        posteriors = _shares(self._density(x), self._negligible)  # Eq. 5
        y = posteriors @ self._intercepts
        for slope, shares in zip(self._slopes, posteriors.T.contiguous(), strict=True):
            rows = (shares > self._negligible).nonzero()[:, 0]
            y.index_add_(0, rows, (x[rows] @ slope).mul_(shares[rows, None]))  # Eq. 3-4
        return y


def _shares(joint: torch.Tensor, negligible: float) -> torch.Tensor:
    """Responsibilities from log-densities. The negligible become 0: denormals are very slow."""
    relative = (joint - joint.amax(1, keepdim=True)).clamp_(min=-30).exp_()
    relative.masked_fill_(relative < negligible, 0)
    return relative.div_(relative.sum(1, keepdim=True))


def _k_means(x: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(clusters, n_init=1, max_iter=20, random_state=seed).fit_predict(x)
