import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mri_inv.core.errors import InputError, RunError
from mri_inv.landmarks.align import align_heads
from mri_inv.landmarks.file import Point, default_path, read_points, save_points
from mri_inv.landmarks.head import LANDMARKS
from mri_inv.landmarks.tool import export_csv, import_csv

FIXTURE = Path(__file__).with_name("fixtures") / "version-1.json"
TIP = Point(x=13.25, y=17.5)
HEADER = "recording,landmark,x,y\n"


def test_version_1_always_loads(heads):
    spine = Point(x=52, y=31, placed_by="proposal")
    assert read_points(FIXTURE, heads)["first"] == {"nose_tip": TIP, "spine": spine}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "mri-inv landmarks", "version": 2, "other": 1}', "version 2 is newer"),
        (FIXTURE.read_text()[:120], "Invalid JSON"),
        (FIXTURE.read_text().replace("13.25", "NaN"), "nose_tip x"),
        ('{"version": 1}', "format"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left_alone(heads, tmp_path, text, cause):
    file = tmp_path / "f1.json"
    file.write_text(text)
    with pytest.raises(InputError, match=f"f1.json.*{cause}"):
        save_points(file, heads, {"first": {"nose_tip": TIP}})
    assert file.read_text() == text


def test_each_speaker_has_one_file_in_the_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("MRI_INV_DATA", str(tmp_path))
    assert default_path("F1") == default_path("f1") == tmp_path / "landmarks" / "f1.json"
    assert default_path("../f1").parent == tmp_path / "landmarks"


def test_marks_belong_to_content(heads, file, mark, caplog):
    caplog.set_level(logging.INFO, "mri_inv")
    first, namesake = heads[0], replace(heads[0], digest="other")
    mark(first, [(13.25, 17.5)])
    assert align_heads([namesake], file).placements["first"].placed_by == "proposal"
    assert "made on other pictures" in caplog.text
    mark(namesake, [(1, 2)])
    assert read_points(file, [first]) == {"first": {"nose_bridge": TIP}}
    assert read_points(file, [replace(first, name="new")]) == {"new": {"nose_bridge": TIP}}


def test_a_proposal_never_replaces_a_mark(heads, file):
    proposal = Point(x=1, y=1, placed_by="proposal")
    for point, kept in [(proposal, proposal), (TIP, TIP), (proposal, TIP), (None, None)]:
        save_points(file, heads, {"first": {"spine": point}})
        assert read_points(file, heads)["first"].get("spine") == kept


def test_writers_at_the_same_time_lose_nothing(heads, file):
    changes = [{head.name: {name: TIP}} for head in heads for name in LANDMARKS]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda change: save_points(file, heads, change), changes))
    assert [len(points) for points in read_points(file, heads).values()] == [5, 5, 5]


def test_a_full_disk_leaves_the_old_file(heads, file, mark, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    mark(heads[0], [(1, 2)])
    before = file.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match="No space left"):
        mark(heads[0], [(3, 4)])
    assert file.read_bytes() == before


def test_an_export_imports_to_the_same_alignment(heads, true_points, file, mark, tmp_path):
    heads = [heads[0], replace(heads[1], name="=1+1, é"), heads[2]]
    mark(heads[0], true_points())
    mark(heads[1], true_points(1, 1, 1)[:3])
    csv, copy = tmp_path / "marks.CSV", tmp_path / "copy.json"
    export_csv(csv, heads, file)
    import_csv(csv, heads, copy)
    assert "'=1+1" in csv.read_text(encoding="utf-8-sig")
    for source in (csv, copy):
        placements = align_heads(heads, source).placements
        assert [each.placed_by for each in placements.values()] == ["person", "mixed", "proposal"]
        for name, expected in align_heads(heads, file).placements.items():
            np.testing.assert_allclose(placements[name].matrix, expected.matrix)


def test_a_table_from_excel_reads_like_a_clean_one(heads, file, tmp_path, caplog):
    csv = tmp_path / "marks.csv"
    lines = ["My marks;;;", "Recording;Landmark;X;Y", "FIRST.avi;Nose tip;13,25;17,5", ";;;"]
    lines += ["second;spine;;", "fourth;spine;1;2"]
    csv.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    import_csv(csv, heads, file)
    assert read_points(file, heads) == {"first": {"nose_tip": TIP}, "second": {}, "third": {}}
    assert "fourth" in caplog.text


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("first,chin,1,2", "unknown landmark 'chin'"),
        ("first,spine,1,", "give both x and y"),
        ("first,spine,410,250", "not in the 68 x 68 frame"),
        ("first,nose_tip,1,2", "a second nose_tip"),
        (",spine,1,2", "recording is blank"),
    ],
)
def test_a_wrong_row_is_named_and_nothing_is_imported(heads, file, tmp_path, row, cause):
    csv = tmp_path / "marks.csv"
    csv.write_text(f"{HEADER}first,nose_tip,13,17\n{row}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        import_csv(csv, heads, file)
    assert not file.exists()


def test_a_table_of_another_speaker_is_refused(heads, tmp_path):
    csv = tmp_path / "marks.csv"
    csv.write_text(f"{HEADER}m1_001,nose_tip,13,17\n")
    with pytest.raises(InputError, match="name recordings like first"):
        align_heads(heads, csv)
