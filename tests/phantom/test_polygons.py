import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

from mri_inv.phantom.polygons import filled_changes


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10_000), st.integers(1, 20))
def test_polygons_cover_each_other_in_order_as_scikit_image_fills_them(seed, count):
    rng = np.random.default_rng(seed)
    still, levels = rng.integers(256, size=(20, 30)), rng.integers(2, 255, count).tolist()
    corners = rng.uniform(-8, 38, (2, count, 4, 2)).astype(np.float32)
    corners[:, 0, :2, 1] = -1, 9  # so that something is in view
    right = np.array([still, still])
    for frame, index in np.ndindex(2, count):
        right[frame][grid_points_in_poly(still.shape, corners[frame, index, :, ::-1])] = levels[
            index
        ]
    changes = filled_changes(still, torch.tensor(corners).flatten(1, 2), [4] * count, levels)
    assert (changes.cumsum(2).numpy() != right).sum() <= 1
