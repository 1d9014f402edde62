"""What a real speaker's `sequence` gains by starting from other speakers.

Run `python -m benchmarks adapting [--stem STEM-E2VA] [--speakers NAME...] [--seconds N...]`. MRI
needs MRI_INV_TEST_DATA. Both fits of a pair have the same data, in the folds of `results`.
"""

import argparse
import math
import os
import shutil
from pathlib import Path

import numpy as np
import scipy.stats

import mri_inv
from benchmarks import real
from benchmarks.results import show
from benchmarks.work import WORK
from mri_inv.models.temporal.trunk import in_speech
from mri_inv.preprocessing.dataset import cut
from mri_inv.run.fit import choose, fit_dataset, profile_of
from mri_inv.run.starting import open_start, starting_point

TEACHERS = {"sub001": ["lac", "s2"], "lac": ["sub001", "s2"], "JJWM": ["CXYF"]}
RUNS = WORK / "runs" / "adapting"


def start_for(name, stem):
    shutil.rmtree(folder := RUNS / name / "start", ignore_errors=True)
    if name == "JJWM":
        (dataset,) = real.ema_folds(stem)
        return fitted(dataset, None, folder)
    corpus, data = Path(os.environ["MRI_INV_TEST_DATA"]), mri_inv.DataSettings(test_fraction=0)
    return open_start(mri_inv.fit_joint(corpus, TEACHERS[name], out=folder, data=data).folder)


def fitted(dataset, start, folder):
    shutil.rmtree(folder, ignore_errors=True)
    _, (model,) = choose(dataset.repaired.speaker, ["sequence"], None, None)
    model, state = starting_point(start, model, dataset) if start else (model, None)
    return fit_dataset(dataset, model, folder, seed=0, device="cpu", start=state, report=False)[0]


def traces(run, dataset, profile):
    """Predicted and actual, in the speech of the test part."""
    for checked in dataset.recordings("test"):
        whole = dataset.whole(checked, run.model.front_end)
        for stretch in dataset.split.of("test", recording=whole.recording):
            test = cut(whole, stretch)
            if (rows := in_speech(test)).any():
                piece = run.predictor.from_features(whole.features, test.times[rows])
                shown = piece.frames if run.target.kind == "ema" else piece.sharp
                yield profile.traces(shown), profile.traces(test.targets[rows].astype(np.float32))


def curve(name, stem, sizes):
    def folds(seconds):
        if name == "JJWM":
            return real.ema_folds(stem, name, seconds)
        return real.mri_folds(name, seconds=seconds)

    start, (whole, *_) = start_for(name, stem), folds(math.inf)
    # One way of measuring for all sizes, placed from all that the speaker recorded.
    profile = profile_of(whole, whole.examples(start.model.front_end)[0])
    for seconds in (each for each in sizes if name == "JJWM" or not 30 < each < math.inf):
        cells, used = [], 0
        for begun in (None, start):
            pairs = []
            for dataset in folds(seconds):
                run = fitted(dataset, begun, RUNS / name / "fit")
                pairs += traces(run, dataset, profile)
                used += run.manifest.choices.get("trunk") == "used"
            predicted, actual = map(np.concatenate, zip(*pairs, strict=True))
            cells.append(scipy.stats.pearsonr(predicted, actual).statistic.mean())
        size = f"{seconds:g} s" if seconds < math.inf else "All"
        row = [f"`{name}`", size, *(f"{each:.3f}" for each in cells), f"{np.diff(cells)[0]:+.3f}"]
        print(*(row := [*row, f"{used} of {len(folds(seconds))}"]), flush=True)
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stem", type=Path, help="a copy of the STEM-E2VA sample, for real EMA")
    parser.add_argument("--speakers", nargs="+", choices=TEACHERS, default=list(TEACHERS))
    parser.add_argument("--seconds", nargs="+", type=float, default=[5, 10, 20, 60, math.inf])
    options = parser.parse_args()
    names = [name for name in options.speakers if options.stem or name != "JJWM"]
    rows = [row for name in names for row in curve(name, options.stem, options.seconds)]
    show("Adapting", ["Speaker", "Learnt", "Afresh", "Started", "Gain", "Trunk used"], rows)
