"""Where the articulators' names stand in a picture."""

import numpy as np

_FACING_LEFT = np.array([(0.03, 0.2), (0.2, 0.07), (0.58, 0.07), (0.97, 0.9), (0.97, 0.2)])


def name_places(places: np.ndarray) -> np.ndarray:
    """`(5, 2)` shares of a picture's width and height, for `REGIONS` that lie at these x, y."""
    faces_right = np.isfinite(places[0, 0]) and places[0, 0] >= np.nanmean(places[:, 0])
    return np.abs(_FACING_LEFT - (faces_right, 0))


def spoken(region: str) -> str:
    return region.replace("_", " ")
