import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.features.interpolation import at_rows, interpolate


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.integers(1, 9))
def test_both_are_numpys_interp_inside_and_beyond_the_knots(seed, count):
    rng = np.random.default_rng(seed)
    knots, values, at = (
        np.sort(rng.normal(size=count)),
        rng.normal(size=count),
        rng.normal(0, 5, 20),
    )
    found = interpolate(*map(torch.tensor, (at, knots, values)))
    np.testing.assert_allclose(found, np.interp(at, knots, values), atol=1e-12)
    found = at_rows(torch.tensor(values[:, None]), torch.tensor(at))[:, 0]
    np.testing.assert_allclose(found, np.interp(at, np.arange(count), values), atol=1e-12)
