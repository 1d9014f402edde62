"""From a sound to the painting of its frame on the live page, in Chromium with a WAV as microphone.

Run `python -m benchmarks latency RUN [--seconds N] [--audio WAV]` on an idle machine. It reads
the page's own measurement, which `docs/live.md` defines. From two minutes on, it also compares the
first minute with the last.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import soundfile
from playwright.sync_api import Page, sync_playwright

from mri_inv.phantom.take import simulate_take
from tests.browser import launch

COLLECT = """() => {
  window.painted = [];
  addEventListener("painted", ({ detail }) => painted.push(detail));
}"""


class Second(NamedTuple):
    latencies: np.ndarray
    pictures: int
    memory: tuple[int, int, int]
    """Resident bytes of the server and of the page's process, and the bytes of its script heap."""


def watch(page: Page, server: psutil.Process, seconds: int) -> list[Second]:
    page.evaluate(COLLECT)
    page.click("#listen")
    page.locator("#median", has_text=re.compile(r"\d")).wait_for()
    tools = page.context.new_cdp_session(page)
    processes = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    pages = [psutil.Process(p["id"]) for p in processes["processInfo"] if p["type"] == "renderer"]
    renderer = max(pages, key=lambda each: each.cpu_times().user)
    watched = []
    for _ in range(seconds):
        page.wait_for_timeout(1000)
        if not (painted := page.evaluate("painted.splice(0)")):
            sys.exit(f"A second passed without a picture: {page.inner_text('#status')}")
        heap = tools.send("Runtime.getHeapUsage")["usedSize"]
        memory = server.memory_info().rss, renderer.memory_info().rss, heap
        watched.append(Second(np.concatenate(painted), len(painted), memory))
    return watched


def describe(name: str, seconds: list[Second]) -> str:
    latencies = np.concatenate([each.latencies for each in seconds])
    median, p95 = np.percentile(latencies, [50, 95])
    server, page, heap = np.median([each.memory for each in seconds], axis=0) / 2**20
    return (
        f"{name}: median {median:.1f} ms, p95 {p95:.1f} ms ({len(latencies)} frames in "
        f"{sum(each.pictures for each in seconds)} pictures); "
        f"server {server:.0f} MiB, page {page:.0f} MiB (scripts {heap:.1f})"
    )


def measure(run: Path, audio: Path, seconds: int) -> list[Second]:
    command = [sys.executable, "-m", "mri_inv", "live", str(run), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (address := re.search(r"http://\S+", server.stdout.readline())):
                sys.exit("The live page did not start.")
            with sync_playwright() as playwright:
                browser = launch(
                    playwright,
                    "--use-fake-device-for-media-stream",
                    f"--use-file-for-fake-audio-capture={audio.absolute()}",
                )
                page = browser.new_page(permissions=["microphone"])
                page.goto(address[0])
                page.get_by_text("Start the microphone").wait_for()
                return watch(page, psutil.Process(server.pid), seconds)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--audio", type=Path, help="played in a loop; by default, the phantom")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        audio = options.audio or Path(folder, "speech.wav")
        if not options.audio:
            speech = simulate_take(50, sentences=2).sound
            soundfile.write(audio, speech.samples, speech.sample_rate)
        seconds = measure(options.run, audio, options.seconds)
    print(describe(f"{options.run}, {options.seconds} s", seconds))
    if options.seconds >= 120:
        print(describe("first minute", seconds[:60]))
        print(describe("last minute", seconds[-60:]))


if __name__ == "__main__":
    main()
