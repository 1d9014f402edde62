import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from mri_inv.core.recording import Recording, Sound
from mri_inv.core.target import CoilTarget, Crop, ImageTarget
from mri_inv.corpus.mview import read_signals
from mri_inv.corpus.tracks import read_tracks
from mri_inv.viz.export import write_csv, write_mat, write_npz

IMAGE = ImageTarget(Crop(16, 20, 40, 30), Fraction(1159, 50))
CHANNELS = ("UL_x", "UL_y", "LL_x", "LL_y", "T3_x", "T3_y")
POSITIONS = np.float32(np.random.default_rng(0).normal([9, 4, 8, -20, -45, 2], size=(300, 6)))


def test_npz_says_what_its_frames_are(tmp_path):
    frames = np.arange(2400, dtype=np.float32).reshape(2, -1)
    pieces = [{"frames": each, "sharp": -each} for each in (frames[:1], frames[1:])]
    write_npz(tmp_path / "a.npz", pieces, IMAGE.times(2), IMAGE, simulated=True)
    assert [each.name for each in tmp_path.iterdir()] == ["a.npz"]
    with np.load(tmp_path / "a.npz") as file:
        assert (file["sharp"] == -file["frames"]).all()
        assert (file["frames"] == frames.reshape(2, 30, 40)).all()
        assert file["times"] == pytest.approx([0.5 / 23.18, 1.5 / 23.18])
        assert file["crop"].tolist() == [16, 20, 40, 30]
        assert (file["fps"], file["unit"], file["simulated"]) == (23.18, "grey levels", True)


def test_npz_takes_extra_arrays_and_other_times(tmp_path):
    target, times = CoilTarget(CHANNELS, Fraction(200)), np.arange(300) + 7.0
    write_npz(
        tmp_path / "a.npz",
        [{"frames": POSITIONS}],
        times,
        target,
        simulated=False,
        actual=POSITIONS,
    )
    with np.load(tmp_path / "a.npz") as file:
        assert tuple(file["channels"]) == CHANNELS
        assert (file["times"] == times).all()
        assert (file["actual"] == file["frames"]).all()


def test_npz_never_holds_all_its_frames(tmp_path):
    pieces = (dict.fromkeys("ab", np.zeros((100, 1200), np.float32)) for _ in range(50))
    tracemalloc.start()
    write_npz(tmp_path / "a.npz", pieces, IMAGE.times(5000), IMAGE, simulated=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "a.npz").stat().st_size / 10


@pytest.mark.parametrize("fps", [Fraction(200), Fraction(10008, 100)])
@pytest.mark.parametrize("name", ["a.csv", "a.mat"])
def test_coils_read_back_the_right_way_round(tmp_path, name, fps):
    write_csv(tmp_path / "a.csv", POSITIONS, CHANNELS, "mm", CoilTarget(CHANNELS, fps).times(300))
    write_mat(tmp_path / "a.mat", POSITIONS, CHANNELS, fps, None)
    tracks = read_tracks(Recording("a", tmp_path / name))
    assert (tracks.channels, tracks.fps) == (CHANNELS, fps)
    assert tracks.positions == pytest.approx(POSITIONS, abs=1e-4)


def test_csv_carries_names_and_units(tmp_path):
    values = np.float32([[1.1, np.nan]])
    write_csv(tmp_path / "a.csv", values, ["lips", "velum"], "pixels", np.array([0.025]))
    assert (tmp_path / "a.csv").read_text() == "time (s),lips (pixels),velum (pixels)\n0.025,1.1,\n"


def test_mat_puts_sound_first_and_traces_on_its_clock(tmp_path):
    times, sound = IMAGE.times(20), Sound(np.float32([0, 0.5, -0.5]), 16_000)
    write_mat(tmp_path / "a.mat", times[:, None], ["lips"], IMAGE.fps, sound, times=times)
    signals = read_signals(tmp_path / "a.mat")
    assert {name: each.rate for name, each in signals.items()} == {"AUDIO": 16_000, "LIPS": 23.18}
    assert next(iter(signals.values())).values[:, 0].tolist() == [0, 0.5, -0.5]
    assert signals["LIPS"].values[1:, 0] == pytest.approx(np.arange(1, 20) / 23.18)
