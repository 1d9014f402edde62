"""Each use of a run on a word and on a long sound, by command and in Python.

A command's time is its whole process's. In Python the run is loaded and warm.
"""

import argparse
import shutil
from functools import partial

import numpy as np

import mri_inv
from benchmarks import work
from benchmarks.contest import command, peak_memory, timed
from benchmarks.results import show
from mri_inv.features.alignment import MAX_ALIGNED_SECONDS

_OUT = work.WORK / "out" / "lengths"
_BLOCK_SECONDS = 0.1


def _saved(suffix, **options):
    return (
        ["-o", _OUT / f"x{suffix}", *(word for k, v in options.items() for word in (f"--{k}", v))],
        lambda run, audio: run.predict(audio, **options).save(_OUT / f"x{suffix}"),
    )


def _tables(run, audio):
    prediction = run.predict(audio)
    return prediction.to_frame(), prediction.tokens()


def _praat(run, audio):
    prediction = run.predict(audio)
    return [prediction.save(_OUT / f"x{suffix}") for suffix in (".TextGrid", ".Collection")]


def _streamed(run, audio):
    sound = mri_inv.read_audio(audio)
    stream, size = mri_inv.Stream(run, sound.sample_rate), int(_BLOCK_SECONDS * sound.sample_rate)
    for block in np.split(sound.samples, range(size, len(sound.samples), size)):
        stream.push(block)


def _text(seconds):
    """Not what is said, which takes no longer to time."""
    return " ".join(np.resize(["a", "red", "bag"], 2 * min(seconds, MAX_ALIGNED_SECONDS) - 1))


def uses(seconds):
    """By name: the run, the options of `predict` if a command does it, and the same in Python."""
    tables = ["--table", _OUT / "rows.csv", "--tokens", _OUT / "tokens.csv"]
    return {
        "video": ("builtin", *_saved(".mp4")),
        "tables": ("builtin", tables, _tables),
        "praat": ("builtin", ["--praat", _OUT], _praat),
        "text": ("builtin", *_saved(".TextGrid", text=_text(seconds))),
        "coils": ("builtin-avatar", *_saved(".csv")),
        "avatar": ("builtin-avatar", *_saved(".mp4")),
        "sharp": ("sequence", *_saved(".npz")),
        "stream": ("causal", None, _streamed),
    }


def _cells(name, seconds):
    model, options, in_python = uses(seconds)[name]
    seconds = min(seconds, MAX_ALIGNED_SECONDS) if name == "text" else seconds
    run = mri_inv.load_run(model) if "builtin" in model else work.run(model, sentences=12)

    def afresh(action):
        shutil.rmtree(_OUT, ignore_errors=True)
        _OUT.mkdir(parents=True)
        return timed(action)[0]

    audio, by_command = work.speech(seconds), ["", ""]
    if options:
        whole = partial(afresh, lambda: command("predict", run.folder, audio, *options))
        peak, taken = peak_memory(whole, 0.1)
        by_command = [f"{taken:.1f} s", f"{peak / 1e9:.1f} GB"]
    afresh(lambda: uses(1)[name][2](run, work.speech(1)))
    return [*by_command, f"{afresh(lambda: in_python(run, audio)):.2f} s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uses", nargs="*", choices=list(uses(1)))
    parser.add_argument("--seconds", type=int, nargs="+", default=[1, 3600])
    options = parser.parse_args()
    for seconds in options.seconds:
        rows = ([name, *_cells(name, seconds)] for name in options.uses or uses(1))
        show(f"{seconds} s", ["Use", "Command", "Its peak memory", "Python"], rows)
