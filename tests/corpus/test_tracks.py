from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording
from mri_inv.corpus.layouts import mocha
from mri_inv.corpus.tracks import read_tracks

SEEDED = settings(derandomize=True, deadline=None, max_examples=40, database=None)
MNGU0 = ["T3_px", "T3_py", "T3_pz", "upperlip_py", "upperlip_pz"]
MNGU0_CM = np.tile([0.1, 5.0, 0.5, -1.0, 0.25], (20, 1))


def read(path):
    return read_tracks(Recording("take", path))


def from_csv(folder, text):
    (folder / "take.csv").write_text(text)
    return read(folder / "take.csv")


def ramp(times):
    return "time,UL_x,UL_y\n" + "".join(f"{time:.4f},{100 * time:.4f},1\n" for time in times)


def est(names, values, *, rate=200, order="01", data_type="binary"):
    count = len(values)
    rows = np.c_[np.arange(count) / rate, np.ones(count), values]
    header = (
        f"EST_File Track\nDataType {data_type} \nByteOrder {order}\nNumFrames {count}\n\n"
        f"NumChannels {len(names)} \nBreaksPresent true\nCommentChar ;\n\n"
        + "".join(f"Channel_{place} {name} \n" for place, name in enumerate(names))
        + "EST_Header_End\n"
    )
    if data_type == "ascii":
        return (header + "\n".join("\t".join(map(str, row)) for row in rows)).encode()
    return header.encode() + rows.astype("<f4" if order == "01" else ">f4").tobytes()


def from_est(folder, data):
    (folder / "take.ema").write_bytes(data)
    return read(folder / "take.ema")


@pytest.mark.parametrize("form", [{}, {"order": "10"}, {"data_type": "ascii"}])
def test_mngu0_comes_out_in_mm_with_x_forward(tmp_path, form):
    values = MNGU0_CM.copy()
    values[3, 1] = np.nan
    tracks = from_est(tmp_path, est(MNGU0, values, **form))
    assert (tracks.channels, tracks.fps) == (("UL_x", "UL_y", "T3_x", "T3_y"), 200)
    assert tracks.positions[0].tolist() == [10, 2.5, -50, 5]
    assert np.argwhere(np.isnan(tracks.positions)).tolist() == [[3, 2]]


def test_mocha_comes_out_in_mm_with_x_forward(tmp_path):
    tracks = from_est(tmp_path, est(mocha.CHANNELS, np.tile(np.arange(20) * 100, (9, 1)), rate=500))
    assert tracks.fps == 500
    assert tracks.positions[0].tolist() == [-2, 7, -3, 8, -1, 6, -4, 9, -10, 15, -11, 16, -12, 17]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (est(MNGU0, MNGU0_CM)[:-30], "20 samples but it holds 18.*truncated"),
        (est(MNGU0, MNGU0_CM).replace(b"Frames 20", b"Frames 9999999999"), "truncated"),
        (est(MNGU0, MNGU0_CM)[:40], "cut short"),
        (est([f"track_{i}" for i in range(36)], np.zeros((5, 36))), "unit is unknown.*basic"),
        (b"0 1 2\n0.1 1 2", "units are unknown"),
    ],
    ids=["body cut", "header lies", "header cut", "normalised", "no header"],
)
def test_a_bad_est_track_names_the_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        from_est(tmp_path, data)


@SEEDED
@given(st.integers(0, 780), st.integers(0, 8), st.binary(max_size=8))
def test_any_damage_gives_a_track_or_one_line(tmp_path_factory, at, removed, added):
    data = est(MNGU0, MNGU0_CM)
    try:
        tracks = from_est(tmp_path_factory.getbasetemp(), data[:at] + added + data[at + removed :])
        outcome = tracks.positions.shape[1] == len(tracks.channels)
    except InputError as error:
        outcome = "\n" not in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("name", "columns", "forward"),
    [
        ("usctimit_ema_f1_001_005.mat", [0, 2, 1], 1),
        ("renamed.mat", [0, 2, 1], -1),
        ("F01_B01_S01_R01_N.mat", [0, 1, 2, 1, 1, 1], 1),
    ],
)
def test_mview_sensors_are_found_by_name(tmp_path, write_mview, name, columns, forward):
    places = {"TT": (-15, 1, -8), "ML": (0, 30, -9), "LL": (6, 1, -22), "UL": (9, 1, 4)}
    entries = {
        sensor: (100.08, np.tile([forward * x, side, up], (7, 1))[:, columns])
        for sensor, (x, side, up) in places.items()
    }
    tracks = read(write_mview(tmp_path / name, entries))
    assert tracks.channels == ("UL_x", "UL_y", "LL_x", "LL_y", "T1_x", "T1_y")
    assert tracks.positions.tolist() == [[9, 4, 6, -22, -15, -8]] * 7
    assert tracks.fps == Fraction("100.08")


@SEEDED
@given(
    st.sampled_from(["23.18", "50", "97.5", "100.08", "250", "300", "1250"]), st.integers(50, 400)
)
def test_times_with_four_decimals_give_the_exact_rate(tmp_path_factory, rate, count):
    tracks = from_csv(tmp_path_factory.getbasetemp(), ramp(np.arange(count) / float(rate)))
    assert (tracks.fps, len(tracks.positions)) == (Fraction(rate), count)


@pytest.mark.parametrize("start", [0, 0.5, -0.1, 0.0525])
def test_a_late_start_and_missing_rows_stay_on_the_audio_clock(tmp_path, start):
    tracks = from_csv(tmp_path, ramp(np.delete(start + np.arange(60) / 100, [30, 31, 32])))
    x = tracks.positions[:-1, 0]
    known = np.flatnonzero(~np.isnan(x))
    np.testing.assert_allclose(x[known], known, atol=1e-3)
    assert known[0] == max(np.ceil(start * 100), 0)
    assert np.isnan(x[round(start * 100) + 31])
    assert len(known) >= 46


def test_a_table_keeps_its_order_with_aliases_and_units_in_the_header(tmp_path):
    text = "Time (ms);tt_x (cm);TT_y_cm;LI x;LI y;note\n0;-1,5;1;2;;a\n4;-1,5;1;2;3;b\n"
    tracks = from_csv(tmp_path, text)
    assert (tracks.channels, tracks.fps) == (("T1_x", "T1_y", "JAW_x", "JAW_y"), 250)
    np.testing.assert_array_equal(tracks.positions, [[-15, 10, 2, np.nan], [-15, 10, 2, 3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,UL_x (in),UL_y\n0,1,1\n0.01,1,1", "unknown unit 'in'"),
        ("time,UL_x,UL_y\n0,1,1\n0.01,1,1\n0.02,1", "line 4.*truncated"),
        ("time,UL_x,UL_y,UL_z\n0,1,1,1", "just UL_x"),
        ("time,TM_x,TM_y,TB_x,TB_y\n0,1,1,1,1", "TM and TB would both be T2"),
        ("time,a,b\n0,1,1", "no known coil"),
        (ramp([0, 0.01, 0.01]), "time goes from 0.01 to 0.01"),
        (ramp([0, 4, 8]), "unit of time"),
        (ramp([1e9, 1e9 + 0.01]), "hours"),
    ],
)
def test_a_bad_csv_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_csv(tmp_path, text)


def test_centimetres_without_a_unit_are_noticed(tmp_path, caplog):
    from_csv(tmp_path, "time,UL_x,UL_y,T3_x,T3_y\n0,1,0,-5,0\n0.01,1,0,-5,0")
    assert "lips lie 6 in front" in caplog.text
