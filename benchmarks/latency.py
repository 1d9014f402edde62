"""From a sound to the painting of its frame on the page, in Chromium with a WAV as microphone.

Run `python -m benchmarks latency RUN_OR_PAGE [--seconds N] [--audio WAV] [--slow 4]` on an idle
machine. It reads the page's own measurement, which `docs/live.md` defines, and compares the first
tenth of the time with the last.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import soundfile
from playwright.sync_api import Page, sync_playwright

from mri_inv.phantom.take import simulate_take
from tests.browser import launch_with_microphone

COLLECT = """
  window.painted = [];
  addEventListener("painted", ({ detail }) => painted.push(detail));
  const watch = setInterval(() => {
    if (document.querySelector("#sources")?.disabled !== false) return;
    window.ready = performance.now();
    clearInterval(watch);
  }, 10);
"""
TURN_SECONDS = 0.002


class Second(NamedTuple):
    latencies: np.ndarray
    pictures: int
    memory: int
    """Resident bytes of the page's process, and of the server if there is one."""


@contextmanager
def slowed(process: psutil.Process, factor: float) -> Iterator[None]:
    """Stop it for all but a share of the time. Chromium's own throttle would spare the worker."""
    done = threading.Event()

    def take_turns() -> None:
        while not done.is_set():
            began = time.perf_counter()
            time.sleep(TURN_SECONDS)
            process.suspend()
            time.sleep((factor - 1) * (time.perf_counter() - began))
            process.resume()

    (thread := threading.Thread(target=take_turns)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def watch(page: Page, servers: list[psutil.Process], seconds: int, slow: float) -> list[Second]:
    page.click("#listen")
    page.wait_for_function("() => painted.length > 50")
    processes = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    pages = [psutil.Process(p["id"]) for p in processes["processInfo"] if p["type"] == "renderer"]
    renderer, watched = max(pages, key=lambda each: each.cpu_times().user), []
    with slowed(renderer, slow) if slow > 1 else nullcontext():
        page.evaluate("painted.length = 0")
        for _ in range(seconds):
            time.sleep(1)
            if not (painted := page.evaluate("painted.splice(0)")):
                sys.exit(f"A second passed without a picture: {page.inner_text('#status')}")
            memory = sum(each.memory_info().rss for each in (renderer, *servers))
            watched.append(Second(np.concatenate(painted), len(painted), memory))
    return watched


def describe(name: str, seconds: list[Second]) -> str:
    latencies = np.concatenate([each.latencies for each in seconds])
    median, p95 = np.percentile(latencies, [50, 95])
    return (
        f"{name}: median {median:.1f} ms, p95 {p95:.1f} ms ({len(latencies)} frames in "
        f"{sum(each.pictures for each in seconds)} pictures); "
        f"{np.median([each.memory for each in seconds]) / 2**20:.0f} MiB"
    )


@contextmanager
def opened(run: Path) -> Iterator[tuple[str, list[psutil.Process]]]:
    """The address of an exported page, or of a run's live page with its server."""
    if run.suffix == ".html":
        yield run.absolute().as_uri(), []
        return
    command = [sys.executable, "-m", "mri_inv", "live", str(run), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (address := re.search(r"http://\S+", server.stdout.readline())):
                sys.exit("The live page did not start.")
            yield address[0], [psutil.Process(server.pid)]
        finally:
            server.terminate()


def measure(run: Path, audio: Path, seconds: int, slow: float = 1) -> list[Second]:
    with opened(run) as (address, servers), sync_playwright() as playwright:
        page = launch_with_microphone(playwright, audio).new_page(permissions=["microphone"])
        page.add_init_script(COLLECT)
        time.sleep(2)  # for the browser itself to finish starting
        page.goto(address)
        print(f"ready after {page.wait_for_function('() => window.ready').json_value():.0f} ms")
        return watch(page, servers, seconds, slow)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--audio", type=Path, help="played in a loop; by default, the phantom")
    parser.add_argument("--slow", type=float, default=1, help="how many times to slow the page")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        audio = options.audio or Path(folder, "speech.wav")
        if not options.audio:
            speech = simulate_take(50, sentences=2).sound
            soundfile.write(audio, speech.samples, speech.sample_rate)
        seconds = measure(options.run, audio, options.seconds, options.slow)
    print(describe(f"{options.run}, {options.seconds} s", seconds))
    tenth = max(options.seconds // 10, 1)
    print(describe("first tenth", seconds[:tenth]))
    print(describe("last tenth", seconds[-tenth:]))


if __name__ == "__main__":
    main()
