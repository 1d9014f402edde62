"""What `simulate` writes, read back through the corpus readers."""

import csv

import numpy as np
import pytest
from scipy.io import loadmat

from mri_inv.core.errors import MriInvError, RunError, SettingsError
from mri_inv.core.mview import write_mview
from mri_inv.core.outputs import MARK
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.labels import read_labels
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker
from mri_inv.corpus.tracks import read_tracks
from mri_inv.phantom import simulate as module
from mri_inv.phantom.simulate import simulate
from mri_inv.phantom.take import simulate_take
from tests.killing import leave_drafts

STEM = "usctimit_mri_f1_001_005"


def test_the_mri_speaker_reads_back_as_simulated(corpus, take):
    speaker = open_speaker(corpus, "f1", kind="mri")
    assert (speaker.layout, speaker.simulated, speaker.problems) == ("usc-timit", True, ())
    assert [each.name for each in speaker.recordings] == [STEM, "usctimit_mri_f1_006_006"]
    first = speaker.recordings[0]
    movie, sound = read_movie(first), read_audio(first.audio)
    assert (movie.fps, sound.sample_rate) == (take.movie.fps, 20_000)
    np.testing.assert_array_equal(movie.frames, take.movie.frames)
    np.testing.assert_allclose(sound.samples, take.sound.samples, atol=2**-14)
    assert sound.seconds == pytest.approx(len(movie.frames) / movie.fps, abs=1e-4)
    phones = [label for label in read_labels(first.labels) if label.phone]
    assert phones == [label for label in take.labels if label.phone]
    assert {label.sentence for label in phones} == {1, 2, 3, 4, 5}


def test_the_ema_speaker_reads_back(corpus, take):
    speaker = open_speaker(corpus, "f1", kind="ema")
    tracks = read_tracks(speaker.recordings[0])
    assert speaker.simulated
    assert (tracks.channels, tracks.fps) == (take.tracks.channels, 100)
    np.testing.assert_allclose(tracks.positions, take.tracks.positions, atol=1e-4)


def test_truth_and_landmarks_are_those_of_the_take(corpus, take):
    speaker = corpus / "MRI/Data/F1"
    with np.load(speaker / "truth" / f"{STEM}.npz") as truth:
        assert tuple(truth["names"]) == take.truth.names
        for name in ("times", "constrictions", "inner", "outer"):
            np.testing.assert_allclose(truth[name], getattr(take.truth, name), atol=1 / 60)
    rows = list(csv.DictReader((speaker / "landmarks.csv").read_text().splitlines()))
    assert len(rows) == 10
    for row in rows[:5]:
        assert row["recording"] == STEM
        point = float(row["x"]), float(row["y"])
        assert point == pytest.approx(take.landmarks[row["landmark"]], abs=1e-3)


def test_a_file_has_the_same_bytes_however_many_sentences_follow(corpus, tmp_path):
    files = list(simulate(tmp_path, sentences=5).rglob("usctimit_*"))
    assert len(files) == 7
    for file in files:
        assert file.read_bytes() == (corpus / file.relative_to(tmp_path)).read_bytes()


def test_seeds_and_files_differ_in_text_and_pose():
    takes = [simulate_take(i, sentences=1, seed=seed) for i, seed in [(0, 0), (0, 1), (1, 0)]]
    assert len({each.pose for each in takes}) == 3
    assert len({tuple(label.phone for label in each.labels) for each in takes}) == 3


@pytest.mark.parametrize("name", ["", "notes.txt"])
def test_nothing_is_written_over(tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(RunError, match="new or empty folder"):
        simulate(tmp_path / name, sentences=1)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("settings", [{"sentences": 0}, {"seed": -1}])
def test_bad_settings_are_refused(tmp_path, settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        simulate(tmp_path, **settings)


def test_an_unfinished_corpus_is_never_found(tmp_path, monkeypatch, take):
    def interrupt_the_second(index, **_):
        if index == 0:
            return take
        assert list(tmp_path.rglob("*.avi"))
        with pytest.raises(MriInvError):
            open_speaker(tmp_path, "f1")
        raise KeyboardInterrupt

    monkeypatch.setattr(module, "simulate_take", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, sentences=10)
    assert not list(tmp_path.iterdir())


def test_what_a_kill_left_is_cleared_by_the_next_call(tmp_path):
    leave_drafts(tmp_path)
    simulate(tmp_path, sentences=1)
    assert sorted(each.name for each in tmp_path.iterdir()) == [MARK, "EMA", "MRI"]


def test_an_mview_struct_has_a_name_that_matlab_accepts(tmp_path):
    path = tmp_path / "1 café.mat"
    write_mview(path, {"AUDIO": (8000, np.arange(4.0)), "UL": (100, np.ones((2, 3)))})
    audio, lip = loadmat(path)["x1_caf_"][0]
    assert (audio["NAME"].item(), audio["SRATE"].item()) == ("AUDIO", 8000)
    assert (audio["SIGNAL"].shape, lip["SIGNAL"].shape) == ((4, 1), (2, 3))
