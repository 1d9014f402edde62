from fractions import Fraction

import numpy as np

from mri_inv import DataSettings, check, open_speaker
from mri_inv.core.recording import Tracks
from mri_inv.core.target import CoilTarget
from mri_inv.preprocessing.coils import fill_gaps

CHANNELS = ("UL_x", "UL_y")


def test_short_gaps_are_filled_and_long_ones_masked():
    positions = np.arange(200, dtype=np.float32).repeat(2).reshape(200, 2)
    positions[10:13, 0] = positions[100:130, 1] = np.nan
    arrays = fill_gaps(
        Tracks(positions, CHANNELS, Fraction(100)), CoilTarget(CHANNELS, Fraction(100))
    )
    np.testing.assert_allclose(arrays["values"][:, 0], np.arange(200), atol=1e-4)
    assert np.flatnonzero(~arrays["mask"]).tolist() == list(range(100, 130))


def test_a_file_at_another_rate_is_put_on_the_speakers_clock():
    positions = (np.arange(975, dtype=np.float32) / 97.5).repeat(2).reshape(-1, 2)
    tracks = Tracks(positions, CHANNELS, Fraction(195, 2))
    arrays = fill_gaps(tracks, CoilTarget(CHANNELS, Fraction(100)))
    np.testing.assert_allclose(arrays["values"][:-1, 0], np.arange(999) / 100, atol=1e-4)


def test_check_reports_dropouts_and_a_coil_that_jumps(tmp_path):
    (tmp_path / "ann").mkdir()
    times = np.arange(300) / 100
    for index in range(4):
        table = np.column_stack([times, np.sin(9 * times) + 12 * (index == 3), np.cos(9 * times)])
        table[50 : 50 + 40 * (index == 1), 1:] = np.nan
        path = tmp_path / "ann" / f"t{index}.csv"
        np.savetxt(path, table, "%.4f", ",", header="time,UL_x,UL_y", comments="")
    rows = check(open_speaker(tmp_path, "ann"), DataSettings()).recordings()
    problems = [" ".join(set(row["problems"]) - {"no audio"}) for row in rows]
    assert problems[0] == problems[2] == ""
    assert "long dropouts masked: UL 0.40 s" in problems[1]
    assert "UL_x +12.0 mm" in problems[3]
