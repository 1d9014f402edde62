"""Plant a jump or a wrong frame rate in the real speaker lac, and see what a fit still explains.

    MRI_INV_TEST_DATA=<real recordings> python -m benchmarks clocks [--model arch2]

Every row tests on the same frames, in the three folds of docs/results.md.
"""

import argparse
import os
import shutil
from fractions import Fraction
from pathlib import Path

import mri_inv
from benchmarks import real
from benchmarks.results import show
from benchmarks.work import WORK
from mri_inv.corpus.movie import read_movie
from tests.planting import with_jump, write_take

FAULTS = {
    "None": (0, 1),
    "Sound 0.4 s later from mid-file": (0.4, 1),
    "Sound 0.4 s earlier from mid-file": (-0.4, 1),
    "Rate labelled 1.5% high": (0, Fraction("1.015")),
    "Rate labelled 8% high": (0, Fraction("1.08")),
}


def planted(jump, rate):
    """The speaker with this fault in both its files."""
    folder = WORK / "planted" / "lac"
    shutil.rmtree(folder, ignore_errors=True)
    lac = mri_inv.open_speaker(Path(os.environ["MRI_INV_TEST_DATA"], "span"), "lac")
    for each in lac.recordings:
        movie, sound = read_movie(each), mri_inv.read_audio(each.audio)
        samples = with_jump(sound, sound.seconds / 2, jump)
        write_take(folder / each.name, movie, sound, fps=movie.fps * rate, samples=samples)
    return mri_inv.open_speaker(folder, "lac")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="arch2")
    model, scores = parser.parse_args().model, {}
    for number, (fault, values) in enumerate(FAULTS.items()):
        speaker = planted(*values)
        for sync in ("auto", "none"):
            folds = real.folds_of(speaker, mri_inv.DataSettings(sync=sync))
            fitted = real.assessments(folds, model, label=f"planted-{number}-{sync}")
            scores[fault, sync] = real.pooled(list(fitted)).overall["explained"]
    rows = []
    for fault in FAULTS:
        left, repaired, clean = scores[fault, "none"], scores[fault, "auto"], scores["None", "auto"]
        rows.append([fault, f"{left:.3f}", f"{repaired:.3f}", f"{repaired / clean:.0%}"])
    show(
        f"Variance explained by {model}", ["Planted", "--sync none", "Repaired", "Recovered"], rows
    )
