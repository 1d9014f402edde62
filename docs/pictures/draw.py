"""Make the manual's pictures from the phantom: `make pictures`. It needs Chromium and flite."""

import io
import shutil
import subprocess
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

import mri_inv
from mri_inv.landmarks.tool import make_tool
from mri_inv.live.page import make_live
from mri_inv.run.check import heads
from mri_inv.viz.figures import render
from mri_inv.web.server import running

HERE = Path(__file__).absolute().parent


def keep(name, png):
    """With few colours, so that it is small."""
    picture = Image.open(io.BytesIO(png)).convert("RGB")
    picture.thumbnail((1200, 1200))
    picture.quantize(256, dither=Image.Dither.NONE).save(HERE / f"{name}.png", optimize=True)


def said(text, path):
    subprocess.run(["flite", "-voice", "slt", "-t", text, "-o", path], check=True)
    return path


def draw_builtin(folder, page):
    builtin, words = mri_inv.load_run("builtin"), folder / "words"
    words.mkdir()
    sounds = [said(f"a {word}", words / f"{word}.wav") for word in ("pea", "tea", "key")]
    keep("words", *render(mri_inv.contrast(builtin, sounds).figure(), "png"))

    spoken = builtin.predict(said("pack my bag", folder / "bag.wav"), text="pack my bag")
    with Image.open(spoken.save(folder / "head.gif")) as film:
        guided = (film.width // 2, 0, film.width, film.height)
        frames = [
            film.seek(at) or film.convert("L").crop(guided) for at in range(0, film.n_frames, 2)
        ]
    first, *others = (each.resize((280, 280 * each.height // each.width)) for each in frames)
    first.save(HERE / "head.gif", save_all=True, append_images=others, duration=80, loop=0)

    with running(make_live(builtin, examples=words)) as address:
        page.goto(address)
        page.get_by_text("Start the microphone").wait_for()
        page.set_input_files("#file", folder / "bag.wav")
        expect(page.locator("#status")).to_contain_text("Replaying", timeout=30_000)
        page.locator("#position").fill("0.44")
        page.wait_for_timeout(500)
        keep("live", page.screenshot())


def draw_phantom(folder, page):
    speaker = mri_inv.open_speaker(mri_inv.simulate(folder / "phantom", sentences=10), "f1")
    papers = mri_inv.compare(speaker, folds=3, out=folder / "li")
    keep("frames", *render(papers.figure("frames"), "png"))
    page.goto((folder / "li/report.html").as_uri())
    keep("report", page.screenshot())

    run = mri_inv.fit(speaker, "sequence", out=folder / "mine")
    keep("traces", *render(mri_inv.evaluate(run).figure("constrictions"), "png"))

    shown, problems = heads(speaker)
    with running(make_tool("F1 (simulated)", shown, Path("f1.json"), problems)) as address:
        page.set_viewport_size({"width": 1400, "height": 860})
        page.goto(address)
        page.wait_for_timeout(2000)
        keep("marking", page.screenshot())


with tempfile.TemporaryDirectory() as name, chdir(name), sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for draw in (draw_builtin, draw_phantom):
        draw(Path(name), browser.new_page(viewport={"width": 1100, "height": 760}))
