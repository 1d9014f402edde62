import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from mri_inv.viz import avatar
from mri_inv.viz.avatar.raster import paint
from mri_inv.viz.avatar.render import avatar_pictures
from mri_inv.viz.avatar.rig import fit_rig
from mri_inv.web.server import make_app, running
from tests.browser import chromium, page  # noqa: F401

CHANNELS = ["LL_x", "LL_y", "T1_x", "T1_y"]
SHUT, OPEN = np.array([(6.0, -16, -12, -2), (2, -30, -22, -16)])
START = """async (rig) => {
  const { getContext } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.getContext = function (kind, options) {
    return kind === "2d" ? getContext.call(this, kind, options) : null;
  };
  const { Avatar } = await import("./avatar.js");
  window.avatar = new Avatar(document.querySelector("canvas"), JSON.parse(rig));
}"""


@pytest.fixture(scope="module")
def rig():
    return fit_rig(np.linspace(SHUT, OPEN, 50), CHANNELS)


@pytest.fixture
def show(page, rig, tmp_path):  # noqa: F811
    """Starts the avatar in a Chromium that has no WebGL, and gives its canvas."""
    folder = shutil.copytree(Path(avatar.__file__).with_name("static"), tmp_path / "page")
    (folder / "index.html").write_text("<!doctype html><canvas></canvas>")

    def start(*, side=544):
        page.goto(address)
        canvas = page.locator("canvas")
        canvas.evaluate("(c, side) => { c.style.width = c.style.height = `${side}px`; }", side)
        canvas.evaluate("c => { c.style.outline = 'none'; }")
        page.evaluate(START, json.dumps(rig.export()))
        return canvas

    with running(make_app(folder, [])) as address:
        yield start


def pose(canvas, rig, frame):
    canvas.evaluate(
        "(_, pose) => avatar.setPose(Float32Array.from(pose))", rig.pose(frame).tolist()
    )


def seen(canvas):
    shot = canvas.screenshot()
    return cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR_RGB)


def share_changed(one, other):
    return (cv2.absdiff(one, other).max(axis=-1) > 48).mean()


def test_the_nearest_front_facing_triangle_wins_with_blended_colours():
    corners = np.array([(0, 0), (0, 8), (8, 0)])
    near = np.c_[corners, [2] * 3, [0, 0, 160], [0] * 3, [0] * 3]
    far, averted = (np.c_[corners, [[z, 0, 255, 0]] * 3] for z in (1, 3))
    vertices = np.vstack([near, far, averted[::-1]]).astype(np.float32)
    pixels, depth = np.full((8, 8), 7, np.uint32), np.zeros((8, 8), np.float32)

    paint(vertices, np.arange(9).reshape(3, 3), pixels, depth)

    y, x = np.mgrid[:8, :8]
    np.testing.assert_array_equal(pixels, np.where(x + y < 8, 20 * x, 7))


def test_a_picture_depends_on_its_own_frame_alone(rig):
    first, opened, again = avatar_pictures(rig, np.array([SHUT, OPEN, SHUT]))
    assert (first.shape, first.dtype) == ((576, 1024, 3), np.uint8)
    np.testing.assert_array_equal(first, again)
    for panel in (np.s_[:, :480], np.s_[:, 480:]):
        assert share_changed(first[panel], opened[panel]) > 0.005


def test_pictures_keep_their_order_and_content_whichever_thread_paints_them(rig, monkeypatch):
    frames = np.linspace(SHUT, OPEN, 30)

    def painted(threads):
        monkeypatch.setattr("torch.get_num_threads", lambda: threads)
        return list(avatar_pictures(rig, frames))

    np.testing.assert_array_equal(painted(4), painted(1))


def test_a_simulated_speaker_is_marked_below_the_picture(rig):
    real, simulated = (
        next(avatar_pictures(rig, SHUT[None], view="face", simulated=flag))
        for flag in (False, True)
    )
    rows = np.flatnonzero((real != simulated).any(axis=(1, 2)))
    assert rows.min() >= 544


@pytest.mark.parametrize("view", ["cutaway", "face"])
def test_the_browser_paints_what_the_video_shows(show, page, rig, view):  # noqa: F811
    canvas = show()
    page.evaluate("view => avatar.setView(view)", view)
    pose(canvas, rig, SHUT)
    pose(canvas, rig, OPEN)
    shut, opened = (each[:544] for each in avatar_pictures(rig, np.array([SHUT, OPEN]), view=view))
    margin = (544 - shut.shape[1]) // 2
    picture = seen(canvas)[:, margin : 544 - margin]
    assert share_changed(picture, opened) < 0.003  # They smooth edges differently.
    assert cv2.absdiff(picture, opened).mean() < 1.5
    assert share_changed(picture, shut) > 0.8 * share_changed(opened, shut) > 0.01


@pytest.mark.parametrize("view", ["cutaway", "face", "see-through"])
def test_a_new_pose_leaves_no_trace_of_the_last(show, page, rig, view):  # noqa: F811
    canvas = show(side=200)
    page.evaluate("view => avatar.setView(view)", view)
    pose(canvas, rig, OPEN)
    pose(canvas, rig, SHUT)
    patched = seen(canvas)
    canvas.press("Home")  # This paints the whole canvas.
    assert cv2.absdiff(seen(canvas), patched).max() <= 1


def test_pointer_keys_and_views_move_the_camera(show, page):  # noqa: F811
    canvas = show(side=200)
    pictures = [seen(canvas)]
    canvas.drag_to(canvas, target_position={"x": 180, "y": 120})
    pictures.append(seen(canvas))
    canvas.press("-")
    pictures.append(seen(canvas))
    canvas.press("Home")
    np.testing.assert_array_equal(seen(canvas), pictures[0])
    for view in ("face", "see-through"):
        page.evaluate("view => avatar.setView(view)", view)
        pictures.append(seen(canvas))
    assert min(map(share_changed, pictures, pictures[1:], strict=False)) > 0.03
