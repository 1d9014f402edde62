import numpy as np
import pytest

from mri_inv import Sound
from mri_inv.core.time import frame_times, sample_times
from mri_inv.preprocessing.fingerprints import find_overlaps, fingerprint, from_arrays, to_arrays


def of(movie, sound, first=0):
    frames = movie.frames[first:]
    samples = sound.samples[round(first / movie.fps * sound.sample_rate) :]
    return fingerprint(
        frames, frame_times(len(frames), movie.fps), Sound(samples, sound.sample_rate)
    )


def test_a_part_is_found_in_its_whole_and_in_no_other(long_takes):
    prints = [of(each.movie, each.sound) for each in long_takes]
    part = of(long_takes[1].movie, long_takes[1].sound, 203)
    ((earlier, later, offset),) = find_overlaps(from_arrays(to_arrays([*prints, part])))
    assert (earlier, later, offset) == (1, 3, pytest.approx(-203 / 23.18, abs=0.02))


def test_the_same_noise_under_other_movements_is_no_copy(long_takes):
    a, b, _ = long_takes
    noise = Sound(np.random.default_rng(0).normal(size=300_000).astype("f"), 20_000)
    assert find_overlaps([of(a.movie, noise), of(b.movie, noise, 0)]) == []


def test_the_same_coil_tracks_with_another_sound_are_a_copy(long_takes):
    a, b, _ = long_takes
    positions, times = a.tracks.positions, sample_times(len(a.tracks.positions), a.tracks.fps)
    prints = [
        fingerprint(positions, times, a.sound),
        fingerprint(positions.round(1), times, b.sound),
    ]
    assert find_overlaps(prints) == [(0, 1, 0)]
