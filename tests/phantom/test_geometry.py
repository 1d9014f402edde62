"""Labels, truth, pictures and coils all tell of the same vocal tract."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from skimage.transform import EuclideanTransform

from mri_inv.core.target import Crop
from mri_inv.phantom.take import simulate_take


def widths(take, place, *phones):
    """The narrowest that a place becomes in each token of these phones."""
    times, trace = take.truth.times, take.truth.constrictions[:, take.truth.names.index(place)]
    tokens = [each for each in take.labels if each.phone in phones]
    return np.array([trace[(times > t.start) & (times < t.end)].min(initial=99) for t in tokens])


def brightness(frames, points):
    """Each frame at its own `(N, 2)` points."""
    index = np.broadcast_to(np.arange(len(frames))[:, None], points.shape[:2])
    return map_coordinates(frames.astype(float), [index, points[..., 1], points[..., 0]], order=1)


@pytest.mark.parametrize(
    ("place", "phones"), [("lips", "pbm"), ("tongue_tip", "tdn"), ("tongue_body", "kg")]
)
def test_stops_close_at_their_place_and_open_vowels_do_not(take, place, phones):
    assert np.median(widths(take, place, *phones)) < 0.2
    assert np.median(widths(take, place, "aa", "ae", "ah")) > 4


def test_the_velum_opens_for_nasals_alone(take):
    assert np.median(widths(take, "velum", "m", "n")) > 3
    assert np.median(widths(take, "velum", "s", "t", "k")) == 0


def test_the_tongue_is_free_while_the_lips_are_shut(take):
    assert widths(take, "tongue_body", "p", "b", "m").std() > 1.5


def test_the_true_wall_lies_on_the_edge_in_the_picture(take):
    inner, outer = take.truth.inner[:, 10:20], take.truth.outer[:, 10:20]
    gap = np.linalg.norm(outer - inner, axis=-1)
    step = 1.5 * (outer - inner) / np.maximum(gap, 1e-6)[..., None]
    tongue, edge, air = (
        brightness(take.movie.frames, inner + side * step)[gap > 3].mean() for side in (-1, 0, 1)
    )
    assert air < 0.25 * tongue
    assert edge / tongue == pytest.approx(0.5, abs=0.07)


def test_pictures_are_centred_on_the_true_times(take):
    lips = (take.truth.inner[:, 1] + take.truth.outer[:, 1]).mean(0) / 2
    seen = -brightness(take.movie.frames, np.tile(lips, (len(take.truth.times), 1, 1)))[:, 0]
    true = take.truth.constrictions[:, 0]
    early, level, late = (np.corrcoef(seen, np.roll(true, lag))[0, 1] for lag in (-1, 0, 1))
    assert level > max(early, late) + 0.1
    assert early == pytest.approx(late, abs=0.05)


def test_the_papers_crop_holds_the_movement(take):
    variance = take.movie.frames.var(0)
    moving = np.where(variance > 15**2, variance, 0)
    assert Crop(16, 20, 40, 40).of(moving).sum() > 0.85 * moving.sum()


def test_landmarks_carry_one_files_head_onto_anothers(take):
    other = simulate_take(1, sentences=1)
    marks = [np.array(list(each.landmarks.values())) for each in (take, other)]
    motion = EuclideanTransform.from_estimate(*marks)
    nose = np.mgrid[14:40, 8:21].reshape(2, -1).T

    def mismatch(points):
        images = (each.movie.frames.mean(0, keepdims=True) for each in (take, other))
        here, there = (brightness(i, p[None]) for i, p in zip(images, (nose, points), strict=True))
        return 1 - np.corrcoef(here, there)[0, 1]

    assert motion.residuals(*marks).max() < 1e-9
    assert mismatch(motion(nose)) < 0.2 * mismatch(nose)


def test_coils_lie_in_anatomical_order_and_follow_the_truth(take):
    coil = dict(zip(take.tracks.channels, take.tracks.positions.T, strict=True))
    for ahead, behind in [("LL", "JAW"), ("JAW", "T1"), ("T1", "T2"), ("T2", "T3")]:
        assert (coil[f"{ahead}_x"] > coil[f"{behind}_x"]).all()
    aperture = coil["UL_y"] - coil["LL_y"]
    assert aperture.min() > 0
    at_frames = np.interp(take.truth.times, np.arange(len(aperture)) / 100, aperture)
    assert np.corrcoef(at_frames, take.truth.constrictions[:, 0])[0, 1] > 0.97
