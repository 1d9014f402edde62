import csv as csv_format
import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mri_inv.core.errors import InputError, RunError
from mri_inv.core.recording import Problem
from mri_inv.landmarks.align import align_heads
from mri_inv.landmarks.file import (
    Edit,
    Point,
    default_path,
    only_marks,
    read_points,
    save_edits,
    save_points,
)
from mri_inv.landmarks.head import LANDMARKS
from mri_inv.landmarks.tool import export_csv, import_csv, make_tool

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


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.wav", b"RIFF\xff"),
        ("a.json", b"[1]"),
        ("a.json", b""),
        ("a.CSV", b"x,y"),
        ("a.csv", None),
    ],
)
def test_a_file_of_another_kind_is_refused_and_nothing_is_written(heads, tmp_path, name, content):
    (folder := tmp_path / "mine").mkdir()
    (table := tmp_path / "marks.csv").write_text(f"{HEADER}first,nose_tip,13,17\n")
    file = folder / name
    if content is not None:
        file.write_bytes(content)
    for use in (
        lambda: make_tool("f1", heads, file),
        lambda: import_csv(table, heads, file),
        lambda: export_csv(folder / "out.csv", heads, file),
        lambda: save_points(file, heads, {"first": {"spine": TIP}}),
    ):
        with pytest.raises(InputError, match=f"{name}: .*landmark file"):
            use()
    assert [each.read_bytes() for each in folder.iterdir()] == [content] * (content is not None)


def test_saving_keeps_a_link_a_users_notes_and_the_files_beside_it(heads, tmp_path):
    content = json.loads(FIXTURE.read_text()) | {"by": "Ana"}
    content["recordings"][0]["note"] = "dark"
    (file := tmp_path / "f1.json").write_text(json.dumps(content))
    (link := tmp_path / "link.json").symlink_to(file)
    beside = [tmp_path / name for name in (".f1.json.lock", "f1.json.lock", "f1.json.bak")]
    for each in beside:
        each.write_text("mine")
    save_points(link, heads, {"first": {"spine": TIP}})
    saved = json.loads(file.read_text())
    assert (saved["by"], saved["recordings"][0]["note"]) == ("Ana", "dark")
    assert read_points(file, heads)["first"] == {"nose_tip": TIP, "spine": TIP}
    assert [each.read_text() for each in beside] == ["mine"] * 3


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


def test_of_writers_to_one_point_one_wins_and_the_others_are_told(heads, file):
    spot = {"name": "first", "digest": heads[0].digest, "landmark": "spine", "replaces": [None]}
    edits = [Edit(**spot, point=Point(x=x, y=0)) for x in range(5)]
    with ThreadPoolExecutor(5) as pool:
        outcomes = list(pool.map(lambda edit: save_edits(file, heads, [edit])[0], edits))
    assert sorted(outcomes) == ["conflict"] * 4 + ["saved"]
    assert read_points(file, heads)["first"] == {"spine": edits[outcomes.index("saved")].point}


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


def rewrite(csv, change, columns=None):
    with csv.open() as opened:
        rows = list(csv_format.DictReader(opened))
    with csv.open("w") as opened:
        writer = csv_format.DictWriter(opened, list(rows[0])[:columns], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row | change(row) for row in rows)


def marked(file, heads):
    points = read_points(file, heads).items()
    return {
        (name, mark): (p.x, p.y) for name, each in points for mark, p in only_marks(each).items()
    }


@pytest.mark.parametrize("columns", [5, None])
def test_an_edited_proposal_becomes_a_mark_and_a_rounded_one_does_not(
    heads, true_points, file, mark, tmp_path, columns
):
    def change(row):
        if (row["recording"], row["landmark"]) == ("second", "spine"):
            return {"x": 50, "y": 33.5}
        return {axis: f"{float(row[axis]):.1f}" for axis in "xy"}

    csv = tmp_path / "marks.csv"
    export_csv(csv, heads, file)
    rewrite(csv, change, columns)
    placements = align_heads(heads, csv).placements
    assert [each.placed_by for each in placements.values()] == ["proposal", "mixed", "proposal"]
    mark(heads[0], [(20, 9)])  # so the proposals are no longer those of the table
    import_csv(csv, heads, file)
    assert marked(file, heads) == {
        ("first", "nose_bridge"): (20, 9),
        ("second", "spine"): (50, 33.5),
    }


@pytest.mark.parametrize("columns", [5, None])
def test_editing_the_references_mark_makes_no_marks_of_its_proposals(
    heads, file, mark, tmp_path, columns
):
    csv = tmp_path / "marks.csv"
    mark(heads[0], [(20, 9)])
    export_csv(csv, heads, file)
    rewrite(csv, lambda row: {"x": 23} if row["placed_by"] == "person" else {}, columns)
    import_csv(csv, heads, file if columns else (file := tmp_path / "new.json"))
    assert marked(file, heads) == {("first", "nose_bridge"): (23, 9)}


def test_points_outside_the_frame_come_back_but_not_to_other_frames(
    head, heads, file, mark, tmp_path
):
    csv, copy = tmp_path / "marks.csv", tmp_path / "copy.json"
    mark(heads[0], [(-40.5, 9), (13, 200)])
    export_csv(csv, heads, file)
    import_csv(csv, heads, copy)
    assert marked(copy, heads) == marked(file, heads) != {}
    with pytest.raises(InputError, match=r"line 2: .*frames of 68x68.* are 136x136"):
        import_csv(csv, [head("first", zoom=2)], copy)


def test_an_export_names_the_recordings_that_it_lacks(heads, file, tmp_path, caplog):
    problems = [Problem("cut", "it ends early", "skipped"), Problem("first", "no audio", "skipped")]
    export_csv(tmp_path / "marks.csv", heads, file, problems=problems)
    assert "Left out cut: it ends early" in caplog.text
    assert "no audio" not in caplog.text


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
