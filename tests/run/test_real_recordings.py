import pytest

from mri_inv import check, fit, open_speaker


def rows(real_data, folder, name):
    return check(open_speaker(real_data / folder, name)).recordings()


def test_only_the_late_file_of_lac_is_corrected(real_data):
    late, clean = rows(real_data, "span", "lac")
    assert late["audio_offset"] - clean["audio_offset"] == pytest.approx(0.44, abs=0.05)
    assert (late["offset_correction"] > 0.35, clean["offset_correction"]) == (True, 0)


def test_video_without_sound_is_checked_too(real_data):
    found = rows(real_data, "usc-timit-silent", "f1")
    assert all(row["audio_offset"] is None and "no audio" in row["problems"] for row in found)
    assert 1.5 < max(row["head_shift"] for row in found) < 3.5


def test_one_unlabelled_file_is_enough_to_beat_the_mean(real_data, tmp_path):
    run = fit(open_speaker(real_data / "usc75", "sub001"), "linear", out=tmp_path)
    (take,) = run.manifest.takes
    assert (take.correction, 1.5 < take.settling_frames / take.fps < 3.5) == (0, True)
    assert run.metrics["test"]["explained"] > 0.1
