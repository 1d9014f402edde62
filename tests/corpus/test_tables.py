import csv
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.errors import InputError
from mri_inv.corpus.tables import read_table, write_table

SEEDED = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def table(folder, text, columns=("name", "audio_offset"), **options):
    path = folder / "table.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(path, columns, **options)


@pytest.mark.parametrize(
    "text",
    [
        "name,audio_offset\né,1.234\nb,-0.5\n",
        "\ufeffName;Audio Offset\r\né;1,234\r\n;\r\nb;-0,5\r\n",
        "name;audio_offset\né;1.234\nb;-0.5",
        "name\taudio_offset\t\né\t1,234\t\nb\t\u22120,5\t\n",
        'Offsets, by hand\n\n"NAME", "audio_offset"\n é ,"1,234"\n\nb,"-0,5"\n',
        "sep=;\raudio_offset;note;name\r1,234;;é\r-5E-01;x;b\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    rows = [(row.text("name"), row.number("audio_offset")) for row in table(tmp_path, text)]
    assert rows == [("é", 1.234), ("b", -0.5)]


def test_rows_know_their_place_and_their_blanks(tmp_path):
    (row,) = table(tmp_path, "title\nName,Audio Offset,Note\n\na\n")
    assert row.place == f"{tmp_path / 'table.csv'}, line 4"
    assert row.columns == ("name", "audio_offset", "note")
    assert math.isnan(row.number("audio_offset"))
    assert row.text("note") == row.text("absent") == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;audio_offset\na;1.234\nb;0,5", "line 2.*'1.234'.*thousands"),
        ('name,audio_offset\na,"1,234"', "line 2.*'1,234'.*thousands"),
        ("name;audio_offset\na;1.234.567", "line 2.*'1.234.567'"),
        ("name,audio_offset\na,0,5", "line 2: 3 values under 2 headers"),
        ("name,audio_offset\na,1e999", "line 2.*must be a number"),
        ("name,offset\na,1", "no column named audio_offset"),
        ("name,audio_offset (ms)\na,1", "no column named audio_offset"),
        ("name,Name,audio_offset\na,b,1", "two columns are named name"),
        ("name,audio_offset\né,1".encode("cp1252"), "CSV UTF-8"),
        ("", "empty"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        [row.number("audio_offset") for row in table(tmp_path, text)]


@pytest.mark.parametrize("header", ["time (ms)", "Time [ms]", "time_ms", "time\nms"])
def test_a_stated_unit_scales_its_column(tmp_path, header):
    (row,) = table(tmp_path, f'{header}\n"1,250.0"', ["time"], units={"ms": 0.001})
    assert row.number("time") == 1.25


@SEEDED
@given(
    st.text("=+-@'\" ,;\t\n1aé").map(str.strip),
    st.floats(-1e30, 1e30) | st.sampled_from([1.234, -12.345]),
)
def test_written_cells_come_back_and_are_never_formulas(tmp_path_factory, text, number):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(path, ["name", "value"], [(text, number), ("blank", math.nan)])
    row, blank = read_table(path, ["name", "value"])
    assert (row.text("name"), row.number("value"), blank.text("value")) == (text, number, "")
    with path.open(encoding="utf-8-sig", newline="") as file:
        cell = list(csv.reader(file))[1][0]
    assert not cell.startswith(tuple("=+-@")) or math.isfinite(float(cell.replace(",", ".")))


@SEEDED
@given(st.text('0123.,;\t"\n -e'))
def test_any_body_gives_numbers_or_one_line(tmp_path_factory, body):
    try:
        rows = table(tmp_path_factory.getbasetemp(), f"a,b\n{body}", ["a", "b"])
        outcome = not any(math.isinf(row.number(column)) for row in rows for column in "ab")
    except InputError as error:
        outcome = "\n" not in str(error)
    assert outcome


def test_a_column_goes_by_the_best_of_its_names(tmp_path):
    aliases = {"start": ("begin", "onset")}
    (row,) = table(tmp_path, "Onset,Begin\n1,2", ["start"], aliases=aliases)
    assert (row.columns, row.number("start")) == (("onset", "start"), 2)
