"""Timers stand still in these tabs, so each learns of changes only when the test lets it."""

from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from mri_inv.landmarks.file import only_marks, read_points
from mri_inv.landmarks.tool import import_csv, make_tool
from mri_inv.web.server import running
from tests.browser import chromium, page  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect


class Server(ExitStack):
    """The tool, which keeps its port when it is started again."""

    def __init__(self, file):
        super().__init__()
        self.file, self.port = file, 0

    def start(self, heads, speaker="f1"):
        self.close()
        app = make_tool(speaker, heads, self.file)
        self.address = self.enter_context(running(app, port=self.port))
        self.port = urlsplit(self.address).port
        return self


@pytest.fixture
def server(heads, file):
    with Server(file) as started:
        yield started.start(heads)


@pytest.fixture
def open_tab(page, server):  # noqa: F811
    page.context.clock.install(time=0)
    page.context.clock.pause_at(10**6)

    def opened(address=server.address):
        tab = page.context.new_page()
        tab.goto(address)
        expect(tab.locator("#points g")).to_have_count(5)
        return tab

    return opened


@pytest.fixture
def marks(file, heads):
    def saved(head=heads[0]):
        points = only_marks(read_points(file, [head])[head.name])
        return {landmark: (point.x, point.y) for landmark, point in points.items()}

    return saved


def press(tab, keys, status="Saved in"):
    for key in keys.split():
        tab.keyboard.press(key)
    expect(tab.locator("#status")).to_contain_text(status)


def click(tab, label, status="Saved in"):
    tab.get_by_role("button", name=label).click()
    press(tab, "", status)


def poll(tab):
    tab.evaluate("dispatchEvent(new Event('focus'))")


def test_two_tools_merge_their_points_and_a_conflict_is_chosen(open_tab, marks, heads, file):
    with Server(file) as other:
        one, two = open_tab(), open_tab(other.start(heads).address)
        press(one, "1 ArrowLeft 2 ArrowLeft")
        before = marks()
        press(two, "2 ArrowRight", "Not saved: 1 change")
        press(two, "3 ArrowRight", "Not saved: 1 change")
        expect(two.locator("#conflicts")).to_contain_text("first, nose tip")
        assert marks() == before | {"nose_base": marks()["nose_base"]}

        click(two, "Use mine")
        assert marks()["nose_tip"][0] == pytest.approx(before["nose_tip"][0] + 0.2)
        poll(one)
        expect(one.locator("#points .person")).to_have_count(3)


def test_accept_in_a_stale_tab_and_its_undo_keep_the_other_tabs_marks(open_tab, marks):
    stale, other = open_tab(), open_tab()
    press(other, "Enter 1 ArrowLeft 2 Delete")
    theirs = marks()
    press(stale, "Enter", "Not saved: 1 change")
    assert marks() == theirs | {"nose_tip": marks()["nose_tip"]}
    click(stale, "Keep saved")
    press(stale, "z")
    assert marks() == theirs


@pytest.mark.parametrize("knows", [False, True])
def test_undoing_an_import_keeps_what_another_tab_changed_since(open_tab, marks, knows):
    stale, table = open_tab(), b"recording,landmark,x,y\nfirst,spine,50,30\nfirst,nose_tip,9,9\n"
    stale.locator("#table").set_input_files({"name": "a.csv", "mimeType": "", "buffer": table})
    press(stale, "", "Imported 2 marks")
    press(open_tab(), "5 Shift+ArrowLeft 1 ArrowLeft")
    theirs = {"nose_bridge": marks()["nose_bridge"], "spine": (49, 30)}
    if knows:
        poll(stale)
        expect(stale.locator("#points .person")).to_have_count(3)
    press(stale, "z", "Not saved: 1 change")
    assert marks() == theirs


def test_a_lost_answer_is_no_conflict(open_tab, marks):
    tab, lost = open_tab(), []

    def lose_the_first(route):
        """Playwright's own `times=1` may let the request go on before it is aborted."""
        if lost:
            return route.continue_()
        lost.append(route.fetch())
        return route.abort()

    tab.route("**/marks", lose_the_first)
    press(tab, "ArrowLeft", "Not saved")
    x, y = marks()["nose_bridge"]
    press(tab, "Shift+ArrowLeft", "Not saved")
    poll(tab)
    press(tab, "")
    assert marks() == {"nose_bridge": pytest.approx((x - 1, y))}


def test_marks_follow_their_recording_through_restarts(open_tab, server, marks, heads, head):
    tab, added = open_tab(), head("added", 1, 1)
    server.close()
    press(tab, "n 1 ArrowLeft n 2 ArrowLeft", "Not saved")

    server.start([added, *heads[:2]])
    poll(tab)
    press(tab, "", "Not saved: 1 change")
    expect(tab.locator("#undelivered")).to_contain_text("1 change to third")
    expect(tab.locator("#files button")).to_contain_text(["added", "first", "second"])
    expect(tab.locator("#gone")).to_contain_text("without third")
    press(tab, "Enter", "Not saved: 1 change")
    assert [list(marks(each)) for each in (added, *heads)] == [[], [], ["nose_bridge"], []]

    namesake = replace(heads[2], digest="other")
    server.start([namesake], "m1")
    tab.reload()
    press(tab, "", "Not saved: 1 change")
    assert marks(namesake) == {}

    server.start(heads)
    poll(tab)
    press(tab, "")
    assert list(marks(heads[2])) == ["nose_tip"]


def test_marks_of_tabs_closed_while_the_tool_was_stopped_arrive(open_tab, server, marks, heads):
    one, two = open_tab(), open_tab()
    server.close()
    press(one, "1 ArrowLeft 2 ArrowLeft", "Not saved")
    press(two, "2 ArrowRight 3 ArrowRight", "Not saved")
    one.close()
    two.close()
    server.start(heads)
    tab = open_tab()
    press(tab, "", "Not saved: 1 change")
    click(tab, "Keep saved")
    assert list(marks()) == ["nose_bridge", "nose_tip", "nose_base"]
    assert tab.evaluate("[localStorage.length, document.cookie]") == [0, ""]


def test_at_another_address_waiting_marks_are_named_and_can_be_carried_over(
    open_tab, server, marks, heads, file
):
    tab = open_tab()
    with Server(file) as moved:
        moved.start(heads)
        server.close()
        press(tab, "Enter", "Not saved")
        expect(open_tab(moved.address).locator("#notices")).to_contain_text(f"--port {server.port}")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download as CSV").click()
    import_csv(download.value.path(), heads, file)
    assert len(marks()) == 5
