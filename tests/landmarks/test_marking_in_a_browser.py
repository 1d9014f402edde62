from dataclasses import replace

import pytest

from mri_inv.core.recording import Problem
from mri_inv.landmarks.align import align_heads
from mri_inv.landmarks.file import read_points
from mri_inv.landmarks.tool import make_tool
from mri_inv.web.server import running
from tests.browser import chromium, page  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def shown(heads, head):
    return [heads[0], replace(heads[1], name=MARKUP), head("stranger", anatomy=5)]


@pytest.fixture
def tool(page, shown, file):  # noqa: F811
    faults = [("cut", "no audio"), ("cut", "it ends early"), ("first", "no audio")]
    problems = [Problem(*fault, "skipped") for fault in faults]
    with running(make_tool("f1", shown, file, problems)) as address:
        page.goto(address)
        expect(page.locator("#points g")).to_have_count(5)
        yield page


@pytest.fixture
def saved(tool, shown, file):
    """Presses keys, waits for the save, and gives a recording's marks from the file."""

    def after(keys="", name="first"):
        for key in keys.split():
            tool.keyboard.press(key)
        expect(tool.locator("#status")).to_contain_text("Saved in")
        points = read_points(file, shown)[name].items()
        return {mark: (p.x, p.y) for mark, p in points if p.placed_by == "person"}

    return after


def on_screen(tool, x, y):
    box = tool.locator("#picture").bounding_box()
    return box["x"] + (x + 0.5) / 68 * box["width"], box["y"] + (y + 0.5) / 68 * box["height"]


def test_clicks_drags_nudges_and_undo_reach_the_file(tool, saved):
    assert saved("2") == {}
    tool.mouse.click(*on_screen(tool, 30, 40))
    x, y = clicked = saved()["nose_tip"]
    assert clicked == pytest.approx((30, 40), abs=0.1)
    assert saved("ArrowRight Shift+ArrowUp")["nose_tip"] == pytest.approx((x + 0.1, y - 1))

    tool.keyboard.press("5")
    tool.mouse.move(*on_screen(tool, x + 0.1, y - 1))
    tool.mouse.down()
    tool.mouse.move(*on_screen(tool, 20, 50), steps=3)
    tool.mouse.up()
    assert saved() == {"nose_tip": pytest.approx((20, 50), abs=0.1)}
    assert saved("Control+z z z") == {"nose_tip": clicked}
    assert saved("z") == {}
    assert saved("y") == {"nose_tip": clicked}
    assert saved("Delete") == {}


def test_a_click_within_a_ring_places_its_point(tool, saved):
    x, y = saved("Enter")["spine"]
    for shift in (0.6, 1.2):  # first another landmark is selected, and then this one
        tool.mouse.click(*on_screen(tool, x + shift, y))
        assert saved()["spine"] == pytest.approx((x + shift, y), abs=0.1)
    assert saved("z z")["spine"] == (x, y)


def test_keys_that_change_nothing_leave_redo_alone(tool, saved):
    accepted = saved("Enter")
    assert saved("z Delete a Delete y") == accepted
    nudged = saved("ArrowLeft")
    assert saved("z Enter y") == nudged != accepted


def test_recordings_that_are_left_out_are_named(tool):
    expect(tool.locator("#left-out p")).to_have_text(["cut: it ends early"])


@pytest.mark.parametrize(("width", "height"), [(360, 640), (760, 600), (1100, 500)])
def test_a_small_window_shows_a_whole_picture_that_holds_still(tool, saved, width, height):
    tool.set_viewport_size({"width": width, "height": height})
    box = tool.locator("#picture").bounding_box()
    assert tool.evaluate("document.documentElement.scrollWidth") == width
    assert min(box["width"], box["height"]) > 300
    assert box["y"] + box["height"] <= height
    tool.mouse.click(*on_screen(tool, 30, 40))
    assert tool.locator("#picture").bounding_box() == box
    assert saved()["nose_bridge"] == pytest.approx((30, 40), abs=0.25)


def test_the_worst_file_is_found_and_mended(tool, saved, shown, file):
    assert len(saved("Enter n")) == 5
    expect(tool.locator("#name")).to_have_text(MARKUP)
    expect(tool.locator("img")).to_have_count(0)
    assert float(tool.locator("#degrees").inner_text()) == pytest.approx(-3, abs=0.3)
    saved("Shift+ArrowDown")
    assert float(tool.locator("#residual").inner_text()) > 0.2

    tool.keyboard.press("w")
    expect(tool.locator("#files button").first).to_contain_text("stranger")
    expect(tool.locator("#advice")).to_contain_text("does not match first")
    assert len(saved("a Shift+ArrowLeft Shift+ArrowLeft", "stranger")) == 5
    expect(tool.locator("#shift")).to_have_text("2.00")
    assert align_heads(shown, file).placements["stranger"].shift == pytest.approx(2)
    expect(tool.locator("#advice.warn")).to_contain_text("matches first at only")


def test_contrast_overlay_and_flicker_change_the_picture(tool):
    def pixel():
        return tool.locator("#picture").evaluate(
            "c => [...c.getContext('2d').getImageData(c.width * 0.6, c.height * 0.2, 1, 1).data]"
        )

    tool.keyboard.press("w")
    plain = pixel()
    tool.locator("#white").fill("1.5")
    assert pixel()[0] < plain[0]
    tool.keyboard.press("o")
    assert pixel()[0] != pixel()[1]
    tool.keyboard.press("f")
    tool.locator("#showing", has_text="Reference, fitted").wait_for()


def test_tables_go_in_and_out(tool, saved):
    def upload(row):
        table = f"recording;landmark;x;y\r\n{row}\r\n".encode()
        tool.locator("#table").set_input_files({"name": "a.csv", "mimeType": "", "buffer": table})

    upload("first;chin;1;2")
    expect(tool.locator("#status")).to_contain_text("line 2: unknown landmark")
    upload("first;spine;50,5;30")
    expect(tool.locator("#status")).to_contain_text("Imported")
    with tool.expect_download() as download:
        tool.get_by_text("Export CSV").click()
    assert "first,spine,50.5,30.0,person" in download.value.path().read_text()
    assert saved("z") == {}


def test_a_failed_save_is_shown_and_made_good(tool, saved):
    tool.route("**/marks", lambda route: route.abort())
    tool.keyboard.press("Enter")
    expect(tool.locator("#status")).to_contain_text("Not saved")
    tool.unroute("**/marks")
    assert len(saved()) == 5


def test_marks_from_a_page_of_other_recordings_are_refused(tool, saved):
    edit = {"name": "first", "digest": "other", "landmark": "spine", "point": {"x": 1, "y": 2}}
    answer = tool.request.post(f"{tool.url}marks", data=[edit | {"replaces": [None]}])
    assert answer.json()["outcomes"] == ["unknown"]
    for body in ([edit], {"not": "marks"}):
        assert tool.request.post(f"{tool.url}marks", data=body).status == 400
    assert saved() == {}
