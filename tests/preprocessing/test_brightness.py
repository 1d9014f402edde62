from fractions import Fraction

import numpy as np
import pytest
from scipy import ndimage

from mri_inv.core.time import frame_times
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.brightness import match_brightness, settling_frames

UNCHANGED = [1, 0]


@pytest.fixture(scope="module")
def movie():
    return simulate_take(sentences=1).movie


def statistics(*files):
    return np.array([each.mean(0) for each in files]), np.array([each.std(0) for each in files])


def starting_up(movie):
    """Twice as bright at first, and within 3% of its level after 1.75 s."""
    gain = 1 + np.exp(-frame_times(len(movie.frames), movie.fps) / 0.5)
    return np.minimum(movie.frames * gain[:, None, None], 255).astype(np.uint8)


def real_movies(corpus, name):
    return [read_movie(each) for each in open_speaker(corpus, name).recordings]


def test_a_planted_transient_is_measured(movie):
    assert settling_frames(movie.frames, movie.fps) == 0
    seconds = float(settling_frames(starting_up(movie), movie.fps) / movie.fps)
    assert seconds == pytest.approx(1.75, abs=0.4)


def test_a_file_of_little_but_transient_loses_nearly_all(movie):
    assert settling_frames(starting_up(movie)[:20], movie.fps) >= 16


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("count", "level"), [(0, 9), (1, 9), (50, 0), (50, 9)])
def test_a_blank_or_tiny_movie_has_no_transient(count, level):
    assert settling_frames(np.full((count, 8, 8), level, np.uint8), Fraction(25)) == 0


def test_gain_and_offset_are_undone_towards_the_typical_file(movie):
    frames = movie.frames.astype(float)
    found = match_brightness(*statistics(0.7 * frames + 12, frames, 1.25 * frames - 5, frames))
    assert found[0] == pytest.approx([1 / 0.7, -12 / 0.7])
    assert found[2] == pytest.approx([1 / 1.25, 5 / 1.25])
    assert found[[1, 3]].tolist() == [UNCHANGED] * 2


def test_a_reference_takes_the_typical_files_place(movie):
    found = match_brightness(*statistics(0.5 * movie.frames), reference=movie.frames.mean(0))
    assert found[0] == pytest.approx([2, 0])


def test_other_speech_misalignment_and_a_strip_are_not_brightness(movie):
    shifted = ndimage.shift(movie.frames, (0, 0.4, -0.4), mode="nearest")
    striped = movie.frames.copy()
    striped[:, 65:] = 250
    files = statistics(movie.frames, movie.frames[30:60], shifted, striped, 1.01 * movie.frames)
    assert match_brightness(*files).tolist() == [UNCHANGED] * 5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gain", [0, 0.02])
def test_a_black_file_is_neither_amplified_nor_followed(movie, gain):
    black = gain * movie.frames
    assert match_brightness(*statistics(black, movie.frames)).tolist() == [UNCHANGED] * 2
    assert match_brightness(*statistics(black)).tolist() == [UNCHANGED]


def test_the_real_transient_is_found_only_at_the_start(real_data):
    (movie,) = real_movies(real_data / "usc75", "sub001")
    assert 2 <= settling_frames(movie.frames, movie.fps) / movie.fps <= 3
    for count in (42, 100, 333):
        assert settling_frames(movie.frames[:count], movie.fps) > count / 2
        for start in range(250, 2800, 150):
            assert settling_frames(movie.frames[start : start + count], movie.fps) == 0


@pytest.mark.parametrize("name", ["F1", "M1", "M3"])
def test_real_flicker_is_no_transient(real_data, name):
    for movie in real_movies(real_data / "usc-timit-silent", name):
        for start in range(0, len(movie.frames), 6):
            assert settling_frames(movie.frames[start : start + 24], movie.fps) == 0


def test_the_two_real_grey_scales_of_f1_are_brought_together(real_data):
    movies = real_movies(real_data / "usc-timit-silent", "F1")
    means, deviations = statistics(*(each.frames for each in movies))
    gain, offset = match_brightness(means, deviations).T
    skull_and_spine = means[:, :, 52:64].mean((1, 2))
    assert np.std(gain * skull_and_spine + offset) < np.std(skull_and_spine) / 4
