from fractions import Fraction

import numpy as np
import pytest

from mri_inv import DataSettings, check, open_speaker
from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording, Tracks
from mri_inv.core.target import CoilTarget
from mri_inv.corpus.tracks import read_tracks
from mri_inv.preprocessing.channels import fill_gaps
from mri_inv.preprocessing.coil_faults import checked_tracks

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


PLACES = {"UL": (10, 4), "LL": (8, -20), "T1": (-16, -8), "T2": (-31, -4), "T3": (-46, -4)}


def speech(seed=0):
    """Three seconds at 100 Hz of the coils in `PLACES`, as `(300, 5, 2)`."""
    rng = np.random.default_rng(seed)
    phases = np.arange(300)[:, None, None] / 100 * rng.uniform(7, 15, (5, 2))
    sway = np.sin(phases + rng.uniform(0, 6, (5, 2))) * np.array([[1], [3], [3], [3], [3]])
    return np.array([*PLACES.values()]) + sway + rng.normal(0, 0.03, sway.shape)


def save(path, positions, coils=PLACES):
    header = ",".join(["time", *(f"{coil}_{axis}" for coil in coils for axis in "xy")])
    table = np.c_[np.arange(len(positions)) / 100, positions.reshape(len(positions), -1)]
    np.savetxt(path, table, "%.9g", ",", header=header, comments="")


def checked(folder, positions, coils=PLACES):
    save(folder / "t.csv", positions, coils)
    tracks = checked_tracks(Recording("t", folder / "t.csv"))
    said = " ".join(problem.message for problem in tracks.problems)
    return tracks.positions.reshape(positions.shape), said


def repaired_as_fitted(folder, takes, coils=PLACES):
    """What `check` says of each take; the second time, so that it comes from the cache."""
    (folder / "ann").mkdir()
    for index, positions in enumerate(takes):
        save(folder / "ann" / f"t{index}.csv", positions, coils)
    found = [check(open_speaker(folder, "ann"), DataSettings()).repaired for _ in range(2)][1]
    said = " | ".join(str(each) for each in found.problems if "no audio" not in each.message)
    return [checked.info.name for checked in found.recordings], said


@pytest.mark.parametrize("rows", [slice(100, 150), slice(0, 40), slice(220, 300), slice(20, 25)])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda part: 0,
        lambda part: -999,
        lambda part: -3.7e28,
        lambda part: part * [0, 1] + [9999, 0],
        lambda part: part + 18,
        lambda part: part[0] + [0.01, 1],
    ],
    ids=["zeros", "-999", "huge", "one axis", "leap", "stuck"],
)
def test_a_dropout_in_any_spelling_becomes_a_gap(tmp_path, spoil, rows):
    positions, expected = speech(), speech()
    positions[rows, 4], expected[rows, 4] = spoil(positions[rows, 4]), np.nan
    found, said = checked(tmp_path, positions)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert "dropouts: T3" in said


def test_a_spike_is_a_gap_of_one_sample(tmp_path):
    positions = speech()
    positions[77, 2, 1] += 5
    assert np.argwhere(np.isnan(checked(tmp_path, positions)[0][..., 0])).tolist() == [[77, 2]]


def test_a_unit_is_found_though_most_of_a_coil_is_lost(tmp_path):
    positions, expected = speech() / 10, speech()
    positions[50:, 0], expected[50:, 0] = -999, np.nan
    np.testing.assert_allclose(checked(tmp_path, positions)[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p / 10, "in cm"),
        (lambda p: p / 1000, "in m,"),
        (lambda p: p * [-100, 100], "in 0.01 mm"),
        (lambda p: p * [-1, 1], "x grew backward"),
        (lambda p: p * [1, -1], "y grew downward"),
        (lambda p: p[..., ::-1], "x and y were exchanged"),
        (lambda p: p[:, [0, 1, 4, 3, 2]], "T1 and T3 were swapped"),
        (lambda p: p[:, [0, 1, 3, 2, 4]] * [-1, 1], "T1 and T2 were swapped"),
        (lambda p: p[:, [1, 0, 2, 3, 4]], "UL and LL were swapped"),
    ],
)
def test_units_axes_and_swaps_are_put_right_and_named(tmp_path, spoil, message):
    found, said = checked(tmp_path, spoil(speech()))
    np.testing.assert_allclose(found, speech(), atol=1e-4)
    assert message in said


@pytest.mark.parametrize(
    ("positions", "coils", "message"),
    [
        (speech() / 25.4, PLACES, "unit is unknown"),
        (speech()[:, [4, 2]], ("T1", "T3"), "T1 lies behind T3.*--sensors T3=T1,T1=T3"),
        (speech()[:, [1, 0]], ("UL", "LL"), "UL lies below LL.*--sensors UL=LL,LL=UL"),
        (speech()[:, [0, 4, 2, 3, 1]], PLACES, "--sensors"),
        (np.ones((9, 5, 2)), PLACES, "no coil ever moves"),
    ],
)
def test_what_is_wrong_but_uncertain_is_refused_with_its_cure(tmp_path, positions, coils, message):
    with pytest.raises(InputError, match=message):
        checked(tmp_path, positions, coils)


def with_rest():
    """The movement slows to a second of rest, which rounding makes exactly still."""
    pace = np.clip(np.abs(np.arange(300) - 150) / 20 - 2.5, 0, 1)
    return speech()[pace.cumsum().astype(int)].round(1)


@pytest.mark.parametrize(
    "positions",
    [
        speech().round(),
        with_rest(),
        speech() - speech().mean(0),
        (speech() - speech().mean(0)) / speech().std(0),
        speech() + np.outer([0, 0, 1, 0, 0], (-17, 12)),
        speech() @ [[0.87, -0.5], [0.5, 0.87]] + [120, -70],
    ],
    ids=["rounded", "resting", "centred", "standardised", "retroflex", "tilted"],
)
def test_sound_tracks_are_left_alone(tmp_path, positions):
    found, said = checked(tmp_path, positions)
    np.testing.assert_allclose(found, positions, atol=1e-4)
    assert not said


@pytest.mark.parametrize("name", ["f01", "fsew0", "msak0"])
def test_real_coils_lose_no_sample(real_data, name):
    for recording in open_speaker(real_data / "ema", name).recordings:
        found, given = checked_tracks(recording), read_tracks(recording)
        np.testing.assert_array_equal(found.positions, given.positions)
        assert found.problems == given.problems


def test_a_file_with_a_dead_coil_or_another_origin_is_left_out(tmp_path):
    takes = [speech(seed) for seed in range(7)]
    takes[1][:, 2] = takes[1][0, 2]
    takes[2][:, 3] = PLACES["T2"] + np.random.default_rng(0).normal(0, 0.03, (300, 2))
    takes[3] += 30
    takes[4] /= 10
    used, said = repaired_as_fitted(tmp_path, takes)
    assert used == ["t0", "t4", "t5", "t6"]
    for part in ("t1: stuck or lost", "t2: T2 hardly", "t3: coils jump", "t4: positions are in"):
        assert part in said


def test_a_swap_that_only_the_other_files_show_is_left_out(tmp_path):
    takes = [speech(seed)[:, :2] for seed in range(4)]
    used, said = repaired_as_fitted(tmp_path, [*takes[:3], takes[3][:, ::-1]], ("UL", "JAW"))
    assert used == ["t0", "t1", "t2"]
    assert "t3: UL and JAW lie in each other's usual place" in said


def test_one_coil_in_centimetres_is_refused_by_its_movement(tmp_path):
    with pytest.raises(InputError, match="convert the positions to mm"):
        repaired_as_fitted(tmp_path, [speech()[:, 2] / 10], ["T1"])


def test_standardised_coils_are_used_and_said_to_be_so(tmp_path):
    used, said = repaired_as_fitted(tmp_path, [(speech() - speech().mean(0)) / speech().std(0)])
    assert used == ["t0"]
    assert "standard deviations, not in mm" in said


def test_a_coil_that_is_a_copy_of_another_is_refused(tmp_path):
    positions = speech()
    positions[:, 3] = positions[:, 2]
    with pytest.raises(InputError, match="T1 and T2 hold the same positions"):
        checked(tmp_path, positions)


def test_times_that_count_rows_are_refused_unless_a_rate_is_given(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("time,UL_x,UL_y\n0,1,2\n1,2,3\n2,3,1\n")
    with pytest.raises(InputError, match="a rate of 1 a second"):
        read_tracks(Recording("t", path))
    assert read_tracks(Recording("t", path, fps=Fraction(250))).fps == 250
