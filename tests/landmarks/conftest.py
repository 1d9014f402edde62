import numpy as np
import pytest
from skimage.transform import EuclideanTransform

from mri_inv.landmarks.align import MeanHead
from mri_inv.landmarks.file import Point, save_points
from mri_inv.landmarks.head import LANDMARKS

POINTS = np.array([[22, 8], [13, 17], [18, 21], [38, 23], [52, 31]], float)


def motion_of(x, y, degrees):
    centre = np.array([33.5, 33.5])
    turn = EuclideanTransform(rotation=np.radians(degrees), translation=np.add(centre, [x, y]))
    return EuclideanTransform(translation=-centre) + turn


def waves(points, seed):
    rng = np.random.default_rng(seed)
    return np.cos(points @ rng.normal(0, 0.4, (2, 30)) + rng.uniform(0, 7, 30)).sum(1) / 4


def draw_head(name, x=0, y=0, degrees=0, *, tongue=0, anatomy=0, zoom=1):
    """A head computed at its moved position, so that no resampling blurs the truth."""
    side = 68 * zoom
    pixels = (np.argwhere(np.ones((side, side)))[:, ::-1] + 0.5) / zoom - 0.5
    own = motion_of(x, y, degrees).inverse(pixels)
    tissue = 1 / (1 + np.exp(np.linalg.norm((own - [38, 30]) / [1, 1.1], axis=1) - 25))
    mouth = 1 / (1 + np.exp(np.linalg.norm(own - [33, 38], axis=1) - 11))
    texture = (1 - mouth) * waves(own, anatomy) + 2 * mouth * waves(own + tongue, 99)
    shading = 1.3 - pixels[:, 0] / 80
    image, deviation = tissue * shading * (120 + 25 * texture), 3 + 30 * mouth
    planes = (plane.reshape(side, side).astype(np.float32) for plane in (image, deviation))
    return MeanHead(name, f"digest of {name}", *planes)


@pytest.fixture(scope="session")
def head():
    return draw_head


@pytest.fixture(scope="session")
def true_points():
    """The landmarks of a head drawn with the same motion."""
    return lambda x=0, y=0, degrees=0: motion_of(x, y, degrees)(POINTS)


@pytest.fixture(scope="session")
def heads():
    return [draw_head("first"), draw_head("second", 2, -1, 3), draw_head("third", -1, 1.5, -2)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "données" / "f1.json"


@pytest.fixture
def mark(file):
    """Saves points as a person's."""

    def save(head, points):
        placed = {name: Point(x=x, y=y) for name, (x, y) in zip(LANDMARKS, points, strict=False)}
        save_points(file, [head], {head.name: placed})

    return save
