"""`fixtures/version-1.json` is as release 0.1.0 wrote it, and is never made anew."""

import json
from dataclasses import replace
from pathlib import Path

from mri_inv.landmarks.file import Point, read_points, save_points

FIXTURE = Path(__file__).with_name("fixtures") / "version-1.json"
ENTRIES = json.loads(FIXTURE.read_bytes())["recordings"]


def heads_like(head):
    return [replace(head, name=each["name"], digest=each["digest"]) for each in ENTRIES]


def test_every_point_is_read_with_its_placer(heads):
    assert sum(len(entry["points"]) for entry in ENTRIES) == 17
    for head, entry in zip(heads_like(heads[0]), ENTRIES, strict=True):
        points = read_points(FIXTURE, [head])[head.name]
        assert {name: point.model_dump() for name, point in points.items()} == entry["points"]


def test_the_same_marks_are_saved_as_the_same_file_today(heads, tmp_path):
    """When this fails, the format has changed, and needs a new version and a fixture of its own."""
    file = tmp_path / "f1.json"
    for head, entry in zip(heads_like(heads[0]), ENTRIES, strict=True):
        points = {name: Point(**point) for name, point in entry["points"].items()}
        save_points(file, [head], {head.name: points})
    assert file.read_text("utf-8") == FIXTURE.read_text("utf-8")
