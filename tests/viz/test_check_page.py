from dataclasses import replace

import numpy as np

from mri_inv.core.recording import Problem
from mri_inv.core.target import Crop
from mri_inv.viz.check_page import CheckPage, CheckRow, write_check_page
from tests.browser import chromium, page  # noqa: F401

CROP = Crop(2, 3, 10, 8)
HEAD = np.add.outer(np.arange(16.0), np.arange(16.0))
POINTS = np.full((5, 2), 4.0)


def test_the_check_page_shows_each_kind_of_fault(page, tmp_path):  # noqa: F811
    clean = CheckRow("clean", 230, 23.0, 10.0, 0.0, 0.3, 0.0, 0.0, 0.0, HEAD, POINTS)
    rows = [
        clean,
        replace(clean, name="<b>late", audio_offset=0.44, retimed="0.42 s late", head_shift=2.4),
        replace(clean, name="odd", fps=30.0, image=HEAD[:8], points=None, audio_offset=None),
        replace(clean, name="silent", audio_seconds=None),
        CheckRow("unseen", audio_seconds=3.0),
    ]
    problems = [Problem("silent", "has no audio", "skipped")]
    check = CheckPage("f1", False, rows, problems, CROP, 0.89, HEAD, HEAD, HEAD, HEAD / 2)
    page.goto(write_check_page(tmp_path / "check.html", check).as_uri())
    _, fine, late, odd, silent, unseen = page.locator(".recordings tr").all_inner_texts()
    assert "+0.00" in fine
    assert "undetermined" not in fine
    assert all(part in late for part in ("<b>late", "+0.44", "corrected 0.42 s late", "2.40"))
    assert "undetermined" in odd
    assert page.locator("td.odd").all_inner_texts() == ["30.00", "16 \N{MULTIPLICATION SIGN} 8"]
    assert all(part in silent for part in ("no sound", "skipped"))
    assert "no picture" in unseen
    assert "89% of the motion" in page.inner_text("#figure-crop")
    assert [page.locator(tag).count() for tag in ("img", "svg", "circle", "b")] == [2, 4, 15, 0]


def test_the_check_page_of_coil_tracks_has_no_head(tmp_path):
    check = CheckPage("f1", True, [CheckRow("x", 400, 200.0, 2.0)])
    text = write_check_page(tmp_path / "check.html", check).read_text("utf-8")
    assert "Simulated speaker" in text
    assert not any(part in text for part in ("Head shift", "Mean images", "<img"))
