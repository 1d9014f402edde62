"""Ridge regression with an unpenalised bias (Li et al. 2015, Eq. 6)."""

from dataclasses import dataclass

import numpy as np

from mri_inv.core.blocks import blocks


@dataclass(frozen=True)
class RidgePath:
    """One regression problem, diagonalised so that any penalty is solved by one product."""

    x_mean: np.ndarray
    y_mean: np.ndarray
    eigenvalues: np.ndarray
    eigenvectors: np.ndarray
    projected: np.ndarray

    def solve(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The `(F, D)` weights and `(D,)` bias for lambda = `penalty`, in float32."""
        spectrum = np.maximum(self.eigenvalues + penalty, 1e-9)
        weight = self.eigenvectors @ (self.projected / spectrum[:, None])
        return weight.astype(np.float32), (self.y_mean - self.x_mean @ weight).astype(np.float32)


def ridge_path(x: np.ndarray, y: np.ndarray) -> RidgePath:
    """Set up the regression of `(T, D)` targets `y` on `(T, F)` inputs `x`.

    Centring both sides is the same as leaving the bias out of the penalty. The sums run over
    blocks of rows, so memory does not grow with `T`.
    """
    x_mean, y_mean = x.mean(0, dtype=np.float64), y.mean(0, dtype=np.float64)
    gram, cross = np.zeros((x.shape[1], x.shape[1])), np.zeros((x.shape[1], y.shape[1]))
    for rows in blocks(len(x), x.shape[1]):
        inputs = x[rows] - x_mean
        gram += inputs.T @ inputs
        for columns in blocks(y.shape[1], len(inputs)):
            cross[:, columns] += inputs.T @ (y[rows, columns] - y_mean[columns])
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    return RidgePath(x_mean, y_mean, eigenvalues, eigenvectors, eigenvectors.T @ cross)
