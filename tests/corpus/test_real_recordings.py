from fractions import Fraction

import numpy as np
import pytest

from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker
from mri_inv.corpus.tracks import read_tracks


@pytest.mark.parametrize(
    ("corpus", "name", "layout", "shape", "fps"),
    [
        ("span", "lac", "folder", (645, 68, 68), "23.18"),
        ("span", "s2", "folder", (673, 68, 68), "22.41"),
        ("usc75", "sub001", "usc75", (3216, 84, 84), "65040/781"),
    ],
)
def test_real_videos_are_as_long_as_their_sound(real_data, corpus, name, layout, shape, fps):
    speaker = open_speaker(real_data / corpus, name)
    movie = read_movie(speaker.recordings[0])
    assert (speaker.layout, movie.frames.shape, movie.fps) == (layout, shape, Fraction(fps))
    assert (movie.missing, movie.problems, speaker.problems) == ((), (), ())
    assert np.median(movie.frames.max((1, 2))) > 100
    seconds = read_audio(speaker.recordings[0].audio).seconds
    assert seconds == pytest.approx(shape[0] / movie.fps, abs=0.15)


def test_recut_clips_are_a_plain_folder_without_sound(real_data):
    speaker = open_speaker(real_data / "usc-timit-silent", "f1")
    assert (speaker.layout, [each.audio for each in speaker.recordings]) == ("folder", [None] * 17)


@pytest.mark.parametrize("name", ["f01", "fsew0", "msak0"])
def test_real_coils_lie_where_anatomy_puts_them(real_data, name):
    tracks = read_tracks(open_speaker(real_data / "ema", name).recordings[0])
    at = dict(zip(tracks.channels, tracks.positions.T, strict=True))
    assert (np.diff([at[f"{coil}_x"] for coil in ("T3", "T2", "T1", "LL")], axis=0) > 0).all()
    assert 15 < np.mean(at["UL_y"] - at["LL_y"]) < 35
    assert 45 < np.mean(at["UL_x"] - at["T3_x"]) < 70
