import numpy as np
import pytest
from sklearn.linear_model import Ridge

from mri_inv.core.ridge import ridge_path


@pytest.mark.parametrize("rows", [20, 5000])
@pytest.mark.parametrize("penalty", [0.1, 35])
def test_eq_6_agrees_with_scikit_learn(rows, penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, (rows, 30))
    y = x @ rng.normal(size=(30, 4)) + 100 + rng.normal(size=(rows, 4))
    weight, bias = ridge_path(x, y).solve(penalty)
    expected = Ridge(alpha=penalty).fit(x, y)
    np.testing.assert_allclose(weight, expected.coef_.T, atol=1e-5)
    np.testing.assert_allclose(bias, expected.intercept_, rtol=1e-5)
