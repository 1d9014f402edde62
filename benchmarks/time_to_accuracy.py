"""How soon `sequence` is as accurate as the peer's LSTM is at the end of its training.

Times are of the features and the learning, summed over the folds. Real speakers need
MRI_INV_TEST_DATA, and their peers' runs are left for `results`.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import mri_inv
from benchmarks import peer, real, work
from benchmarks.contest import DISAGREE, timed
from benchmarks.results import show
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.prepare import prepare

_SENTENCES = 30
_GOAL = 10
_SCHEDULES = {
    "short": {"variants": 0, "members": 1, "network.steps": 50},
    "default": {},
}


def _folds(name):
    if name in real.MRI_SPEAKERS:
        return real.mri_folds(name), peer.TUNED_LSTM
    return [prepare(work.speaker(sentences=_SENTENCES), mri_inv.DataSettings(), Cache())], peer.LSTM


def _fitted(folds, model, settings=None, label="default"):
    """Its seconds, and the variance that it explains."""
    fits = list(real.assessments(folds, model, settings, label))
    seconds = sum(each.run.manifest.fit_seconds for each in fits)
    for dataset, each in zip(folds, fits, strict=True):
        seconds += _feature_seconds(dataset, each.run.model.front_end)
    return seconds, real.pooled(fits).overall["explained"]


def _feature_seconds(dataset, front_end):
    """With a cache that holds only the repaired frames."""
    with tempfile.TemporaryDirectory() as folder:
        repaired = replace(dataset.repaired, cache=Cache(Path(folder)))
        for each in repaired.with_sound:
            repaired.placed(each)
        return timed(lambda: replace(dataset, repaired=repaired).examples(front_end))[0]


def _row(name):
    if name in real.MRI_SPEAKERS and not os.environ.get("MRI_INV_TEST_DATA"):
        return [name, "not run: set MRI_INV_TEST_DATA", *["", ""] * len(_SCHEDULES)]
    folds, rival = _folds(name)
    theirs, goal = _fitted(folds, rival)
    cells = [name, f"{theirs:.0f} s, {goal:.3f}"]
    for label, settings in _SCHEDULES.items():
        ours, explained = _fitted(folds, "sequence", settings, label)
        ratio = f"{theirs / ours:.1f}x" + ", **missed**" * (theirs / ours < _GOAL)
        cells += [f"{ours:.1f} s, {explained:.3f}", ratio if explained >= goal else DISAGREE]
    return cells


def main():
    names = [*real.MRI_SPEAKERS, "phantom"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speakers", nargs="*", choices=names)
    header = [cell for each in _SCHEDULES for cell in (f"`sequence`, {each}", "Speed-up")]
    rows = map(_row, parser.parse_args().speakers or names)
    show("Time to accuracy", ["Speaker", "The LSTM", *header], rows)
