import numpy as np
import pytest
from scipy import ndimage

from mri_inv.core.target import Crop
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.brightness import settling_frames
from mri_inv.preprocessing.crop import automatic_crop, motion_share

# Front of the lips, back wall of the pharynx, top of the velum and foot of the larynx,
# model-labelled on each speaker's mean and deviation images.
TRACTS = {
    ("span", "lac"): (13, 47, 20, 53),
    ("span", "s2"): (15, 47, 21, 54),
    ("usc75", "sub001"): (22, 60, 26, 68),
    ("usc-timit-silent", "F1"): (15, 49, 25, 54),
    ("usc-timit-silent", "M1"): (15, 54, 16, 52),
    ("usc-timit-silent", "M3"): (14, 51, 15, 51),
}


@pytest.fixture(scope="module")
def take():
    return simulate_take(sentences=1)


@pytest.fixture
def images(take):
    return take.movie.frames.mean(0), take.movie.frames.std(0)


def holds(crop, left, right, top, bottom):
    across = crop.x <= left and right < crop.x + crop.width
    return across and crop.y <= top and bottom < crop.y + crop.height


def test_it_holds_the_phantoms_whole_tract(take, images):
    crop = automatic_crop(*images, 2.9)
    x, y = np.concatenate([take.truth.inner, take.truth.outer]).T
    assert holds(crop, x.min(), x.max(), y.min(), y.max())
    assert motion_share(images[1], crop) > 0.95


@pytest.mark.parametrize(("pixel_mm", "side"), [(2.9, 40), (2.4, 48), (None, 40), (1.0, 68)])
def test_its_side_is_116_mm_or_all_there_is(images, pixel_mm, side):
    crop = automatic_crop(*images, pixel_mm)
    assert crop.of(images[0]).shape == (crop.height, crop.width) == (side, side)


def test_it_follows_a_moved_mirrored_or_enlarged_head(images):
    x, y, *_ = automatic_crop(*images, 2.9)
    moved = automatic_crop(*np.roll(images, (-5, 7), (1, 2)), 2.9)
    mirrored = automatic_crop(*np.flip(images, 2), 2.9)
    enlarged = automatic_crop(*ndimage.zoom(images, (1, 3, 3), order=0), None)
    assert moved == pytest.approx((x + 7, y - 5, 40, 40), abs=1)
    assert mirrored == pytest.approx((28 - x, y, 40, 40), abs=1)
    assert enlarged == pytest.approx((3 * x, 3 * y, 120, 120), abs=3)


@pytest.mark.parametrize("strip", [np.s_[65:], np.s_[60:64], np.s_[:, :6], np.s_[:3, 20:40]])
def test_a_flickering_strip_changes_nothing(images, strip):
    mean, deviation = images
    crop = automatic_crop(mean, deviation, 2.9)
    share = motion_share(deviation, crop)
    mean[strip], deviation[strip] = 130, 80
    assert automatic_crop(mean, deviation, 2.9) == pytest.approx(crop, abs=1)
    assert motion_share(deviation, crop) == pytest.approx(share, abs=0.01)


def test_the_share_counts_motion_and_not_noise():
    deviation = np.full((68, 68), 5.0)
    deviation[20:25, 10:25] = deviation[40:45, 50:55] = 40
    assert motion_share(deviation, Crop(0, 0, 30, 30)) == pytest.approx(0.75)


def test_a_blank_movie_gets_the_centre():
    blank = np.zeros((68, 80))
    assert automatic_crop(blank, blank, None) == Crop(20, 14, 40, 40)


@pytest.mark.parametrize(("corpus", "name"), TRACTS)
def test_it_holds_every_real_speakers_tract(real_data, corpus, name):
    speaker = open_speaker(real_data / corpus, name)
    movies = [read_movie(each) for each in speaker.recordings]
    settled = [each.frames[settling_frames(each.frames, each.fps) :] for each in movies]
    mean = np.mean([each.mean(0) for each in settled], axis=0)
    deviation = np.sqrt(np.mean([each.var(0) for each in settled], axis=0))
    crop = automatic_crop(mean, deviation, speaker.pixel_mm)
    assert holds(crop, *TRACTS[corpus, name])
    assert motion_share(deviation, crop) > 0.93
