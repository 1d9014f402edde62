from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.errors import InputError, SettingsError
from mri_inv.core.recording import Recording
from mri_inv.corpus.layouts import mocha
from mri_inv.corpus.tracks import read_tracks

SEEDED = settings(derandomize=True, deadline=None, max_examples=40, database=None)
MNGU0 = ["T3_px", "T3_py", "T3_pz", "upperlip_py", "upperlip_pz"]
MNGU0_CM = np.tile([0.1, 5.0, 0.5, -1.0, 0.25], (20, 1))


def read(path, sensors=""):
    return read_tracks(Recording("take", path, sensors=sensors))


def from_csv(folder, text, sensors=""):
    (folder / "take.csv").write_text(text)
    return read(folder / "take.csv", sensors)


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
        ("time,UL_x,LL_x,LL_y\n0,1,1,1", "UL has only the column ul_x"),
        ("time,UL_x,UL_y,UL_x\n0,1,1,1", "two columns are named ul_x"),
        ("time,TM_x,TM_y,TB_x,TB_y\n0,1,1,1,1\n1,1,1,1,1", "TM and TB would both be T2"),
        ("time,a_x,a_y\n0,1,1\n1,1,1", "sensors A, and no known coil.*--sensors A=UL"),
        ("time,a,b\n0,1,1", "no known coil"),
        (ramp([0, 0.01, 0.01]), "time goes from 0.01 to 0.01"),
        (ramp([0, 4, 8]), "unit of time"),
        (ramp([1e9, 1e9 + 0.01]), "hours"),
    ],
)
def test_a_bad_csv_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_csv(tmp_path, text)


def test_an_est_track_that_does_not_mention_breaks_has_no_column_of_them(tmp_path):
    header = est(MNGU0, MNGU0_CM).split(b"End\n")[0].replace(b"BreaksPresent true\n", b"")
    rows = np.c_[np.arange(20) / 200, MNGU0_CM].astype("<f4")
    tracks = from_est(tmp_path, header + b"End\n" + rows.tobytes())
    assert tracks.positions.tolist() == [[10, 2.5, -50, 5]] * 20


def test_other_usual_names_are_read_and_the_rest_are_named(tmp_path):
    header = "t,ulip_x,ulip_y,x_ttip,y_ttip,TD.pos.x,TD.pos.z,nose_x,nose_y,index"
    tracks = from_csv(tmp_path, f"{header}\n0,1,2,3,4,5,6,7,8,9\n0.01,1,2,3,4,5,6,7,8,9")
    assert tracks.channels == ("UL_x", "UL_y", "T1_x", "T1_y", "T3_x", "T3_y")
    assert tracks.positions[0].tolist() == [1, 2, 3, 4, 5, 6]
    assert "left out: NOSE;" in tracks.problems[0].message


@pytest.mark.parametrize(
    ("sensors", "coils", "note"),
    [
        ("TB=T3, ch07=upper lip", ["T1", "T2", "T3", "UL"], "left out: TD;"),
        ("T1=T3,TD=T1,TM=T2", ["T3", "T2", "T1"], "left out: TB, SENSOR_7;"),
        ("TM=T2,9=UL", ["T1", "T2", "T3"], "no sensor 9"),
    ],
)
def test_the_map_of_sensors_overrules_their_names(tmp_path, sensors, coils, note):
    header = ",".join(f"{name}_x,{name}_y" for name in ("TT", "TM", "TB", "TD", "Sensor 7"))
    tracks = from_csv(tmp_path, f"time,{header}\n0{',1' * 10}\n0.01{',1' * 10}", sensors)
    assert [channel[:-2] for channel in tracks.channels[::2]] == coils
    assert note in tracks.problems[-1].message


@pytest.mark.parametrize("sensors", ["7", "7=nose", "=UL", "7=UL,8=UL", "7=UL,07=LL"])
def test_a_bad_map_of_sensors_is_refused(tmp_path, sensors):
    with pytest.raises(SettingsError, match="--sensors"):
        from_csv(tmp_path, ramp([0, 0.01]), sensors)


def solid(count=40):
    """UL, LL and T1 as `(count, 3, 3)`: forward, sideways and up."""
    sway = np.sin(np.arange(count) / 3)[:, None, None] * [1, 0.25, 1]
    return (np.array([(9, 1, 4), (6, 2, -22), (-15, 1, -8)]) + sway).astype("<f4")


def midsagittal(positions):
    return positions[..., [0, 2]].reshape(len(positions), -1)


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1), (1, 0, 2)])
def test_of_three_axes_the_coils_places_choose_two(tmp_path, order):
    header = ",".join(f"{coil}_{axis}" for coil in ("UL", "LL", "T1") for axis in "xyz")
    table = np.c_[np.arange(40) / 100, solid()[..., order].reshape(40, -1)]
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header=f"time,{header}")
    tracks = read(tmp_path / "a.csv")
    np.testing.assert_allclose(tracks.positions, midsagittal(solid()), atol=1e-4)
    assert bool(tracks.problems) == (order != (0, 1, 2))


def sweep(folder, version, length, channels, rate):
    values = np.zeros((40, channels, 7), "<f4")
    values[:, [6, 7, 2], :3] = solid()
    header = (
        f"AG50xDATA_{version}\n{length:08}\nNumberOfChannels={channels}\n"
        f"SamplingFrequencyHz={rate}\n"
    )
    (folder / "a.pos").write_bytes(header.encode().ljust(length, b"\0")[:length] + values.tobytes())
    return folder / "a.pos"


@pytest.mark.parametrize(
    "form", [("", 0, 12, 200), ("V002", 70, 16, 250), ("V003", 4096, 24, 1250)]
)
def test_a_carstens_sweep_is_read_with_a_map_of_its_sensors(tmp_path, form):
    path = sweep(tmp_path, *form)
    tracks = read(path, "3=T1,7=UL,8=LL")
    assert (tracks.channels[::2], tracks.fps) == (("UL_x", "LL_x", "T1_x"), form[-1])
    np.testing.assert_array_equal(tracks.positions, midsagittal(solid()))
    with pytest.raises(InputError, match=r"Carstens .* sensors 3, 7, 8,.*--sensors 3=UL,7=LL"):
        read(path)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="cut short"):
        read(path, "7=UL")


@pytest.mark.parametrize(
    ("time", "sensor", "cells", "good", "bad"),
    [
        ("# AudioTime[s]", "Sensor {0} Id;Sensor {0} Status;X[mm];Y[mm];Z[mm];Qx", "{};0", 55, 119),
        ("AudioTime[s]", "Sensor {0} Id;Sensor {0} Status;X[mm];Y[mm];Z[mm]", "{}", 0, 1),
        ("Wav Time", "Sensor {0};State;Qx;Qy;Qz;Tx;Ty;Tz", "0;0;0;{}", "OK", "Bad fit"),
    ],
)
def test_an_ndi_table_is_read_by_its_status(tmp_path, time, sensor, cells, good, bad):
    lines = [";".join([time, *(sensor.format(number) for number in (4, 5, 6))])]
    for row, sample in enumerate(solid()):
        statuses = [good, bad if 10 <= row < 15 else good, good]
        places = (cells.format(";".join(map(str, place))) for place in sample)
        lines.append(
            f"{row / 400}" + "".join(map(";0;{};{}".format, statuses, places, strict=False))
        )
    text, expected = "\n".join(lines).replace(";", "\t"), midsagittal(solid())
    expected[10:15, 2:4] = np.nan
    tracks = from_csv(tmp_path, text, "4=UL,5=LL,6=T1")
    np.testing.assert_allclose(tracks.positions, expected, atol=1e-4)
    assert tracks.fps == 400
    with pytest.raises(InputError, match=r"NDI Wave .* sensors 4, 5, 6,.*--sensors 4=UL"):
        from_csv(tmp_path, text)
