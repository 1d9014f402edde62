"""Each use of a run on a word and on an hour, by command and in Python.

A command's time is its whole process's. In Python the run is loaded and warm. The long sound goes
by command if there is one, since that is the Python call after a start of a few seconds.
"""

import argparse
import math
import shutil
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import mri_inv
from benchmarks import work
from benchmarks.contest import command, in_seconds, peak_memory, timed
from benchmarks.results import show
from mri_inv.features.alignment import MAX_ALIGNED_SECONDS
from mri_inv.run.contrast import MAX_SECONDS

_OUT = work.WORK / "out" / "lengths"
_BLOCK_SECONDS = 0.1


class Use(NamedTuple):
    title: str
    model: str
    words: Callable | None
    """From the run's folder and the seconds of sound to a command."""
    in_python: Callable
    """It takes the run and the seconds."""
    longest: float = math.inf


def _saved(suffix):
    out = _OUT / f"x{suffix}"
    return (
        lambda folder, seconds: ["predict", folder, work.speech(seconds), "-o", out],
        lambda run, seconds: run.predict(work.speech(seconds)).save(out),
    )


def _guided():
    """The text is not what is said, which takes no longer to time."""
    out = _OUT / "x.TextGrid"

    def text(seconds):
        return " ".join(np.resize(["a", "red", "bag"], 2 * seconds - 1))

    def words(folder, seconds):
        return ["predict", folder, work.speech(seconds), "--text", text(seconds), "-o", out]

    return words, lambda run, s: run.predict(work.speech(s), text=text(s)).save(out)


def _tabled():
    def words(folder, seconds):
        tables = "--table", _OUT / "rows.csv", "--tokens", _OUT / "tokens.csv"
        return ["predict", folder, work.speech(seconds), *tables, "--praat", _OUT]

    def in_python(run, seconds):
        prediction = run.predict(work.speech(seconds))
        files = [prediction.save(_OUT / f"x{each}") for each in (".TextGrid", ".Collection")]
        return prediction.to_frame(), prediction.tokens(), files

    return words, in_python


def _contrasted(suffix):
    out = _OUT / f"x{suffix}"
    return (
        lambda folder, seconds: ["contrast", folder, *[work.speech(seconds)] * 3, "-o", out],
        lambda run, seconds: mri_inv.contrast(run, [work.speech(seconds)] * 3).save(out),
    )


def _exported(suffix):
    out = _OUT / f"x{suffix}"
    return lambda run, _: ["export", run, "-o", out], lambda run, _: mri_inv.export_run(run, out)


def _streamed(run, seconds):
    sound = mri_inv.read_audio(work.speech(seconds))
    stream, size = mri_inv.Stream(run, sound.sample_rate), int(_BLOCK_SECONDS * sound.sample_rate)
    for block in np.split(sound.samples, range(size, len(sound.samples), size)):
        stream.push(block)


USES = {
    "video": Use("MRI video", "builtin", *_saved(".mp4")),
    "tables": Use("Both tables and Praat's files", "builtin", *_tabled()),
    "text": Use("A TextGrid with `--text`", "builtin", *_guided(), MAX_ALIGNED_SECONDS),
    "coils": Use("Coil tracks", "builtin-avatar", *_saved(".csv")),
    "avatar": Use("Avatar video", "builtin-avatar", *_saved(".mp4")),
    "sharp": Use("Mean and sharp frames", "sequence", *_saved(".npz")),
    "stream": Use("A stream, 0.1 s at a time", "causal", None, _streamed),
    "sheet": Use("`contrast` of three, as a picture", "builtin", *_contrasted(".png"), MAX_SECONDS),
    "words": Use("`contrast` of three, as a video", "builtin", *_contrasted(".mp4"), MAX_SECONDS),
    "page": Use("`export` of a page", "builtin", *_exported(".html"), longest=0),
    "zip": Use("`export` to pass on", "sequence", *_exported(".zip"), longest=0),
}


def _afresh(action, *arguments):
    shutil.rmtree(_OUT, ignore_errors=True)
    _OUT.mkdir(parents=True)
    return in_seconds(timed(lambda: action(*arguments))[0])


def _row(use, seconds):
    run = mri_inv.load_run(use.model) if "builtin" in use.model else work.run(use.model, "mri", 12)
    _afresh(use.in_python, run, 1)
    word = _afresh(command, *use.words(run.folder, 1)) if use.words else ""
    cells = [f"{use.title}, `{use.model}`", word, _afresh(use.in_python, run, 1)]
    if not (seconds := int(min(seconds, use.longest))):
        return [*cells, "", "", ""]
    work.speech(seconds)
    action = [use.in_python, run, seconds]
    if use.words:
        action = [command, *use.words(run.folder, seconds)]
    peak, taken = peak_memory(lambda: _afresh(*action), 0.1)
    return [*cells, f"{seconds} s", taken, f"{peak / 1e9:.1f} GB"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uses", nargs="*", choices=list(USES))
    parser.add_argument("--seconds", type=int, default=3600, help="of the long sound")
    options = parser.parse_args()
    header = ["Use", "A word, by command", "In Python", "Long sound", "Its time", "Peak memory"]
    show("Lengths", header, (_row(USES[name], options.seconds) for name in options.uses or USES))
