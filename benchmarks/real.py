"""Real speakers, each as folds that hold out stretches or texts which no tuning has scored."""

import math
import os
import shutil
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import scipy.io
import scipy.stats

import mri_inv
from benchmarks.work import RUNS, WORK
from mri_inv.corpus.split_rules import split_speaker
from mri_inv.corpus.splits import GUARD_SECONDS, Span, Split, pieces
from mri_inv.evaluation.metrics import score
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.prepare import labelled_spans, prepare
from mri_inv.run.evaluate import assess
from mri_inv.run.fit import choose, fit_dataset

MRI_SPEAKERS = {"lac": "span", "sub001": "usc75"}
TESTING = ([(0.2, 0.4)], [(0.5, 0.7)], [(0.8, 1.0)])
TUNING = ([(0.1, 0.2), (0.4, 0.5), (0.7, 0.8)],)
"""What each fold holds out, as shares of the recordings laid end to end."""
_STEM_SENSORS = {"UL": 0, "LL": 1, "T1": 6, "T2": 5, "T3": 4}


def mri_folds(name, cache=None, seconds=math.inf, held_out=TESTING):
    speaker = mri_inv.open_speaker(Path(os.environ["MRI_INV_TEST_DATA"], MRI_SPEAKERS[name]), name)
    return folds_of(speaker, mri_inv.DataSettings(), cache, seconds, held_out)


def folds_of(speaker, settings, cache=None, seconds=math.inf, held_out=TESTING):
    """A dataset for each fold, which learns from at most the `seconds` before its test part."""
    dataset = prepare(speaker, settings, cache or Cache())
    _, spans = labelled_spans(dataset.repaired)
    takes = [checked.info for checked in dataset.repaired.with_sound]
    lengths = [take.seconds for take in takes]

    def between(first, last):
        for span, take, begins in zip(spans, takes, np.cumsum([0, *lengths]), strict=False):
            edges = take.clock.to_sound(np.array([first, last]) * sum(lengths) - begins)
            start, end = np.clip(edges, span.start, span.end)
            if end - start > 0.5:
                yield Span(span.recording, float(start), float(end))

    def fold(tested):
        edges = [0, *chain(*tested), 1]
        *earlier, last = zip(edges[::2], edges[1::2], strict=True)
        learnt = [span for each in (last, *earlier) for span in between(*each)]
        tested = [span for each in tested for span in between(*each)]
        return _with_split(dataset, learnt, tested, seconds)

    return list(map(fold, held_out))


def ema_folds(stem, name="CXYF", seconds=math.inf):
    """A speaker of STEM-E2VA, testing on every fourth of its 16 texts in all their readings."""
    folder = WORK / "stem" / name
    folder.mkdir(parents=True, exist_ok=True)
    header = ",".join(["time", *(f"{coil}_{axis}" for coil in _STEM_SENSORS for axis in "xy")])
    for path, tracks in _stem_tracks(stem, name):
        table = np.column_stack([np.arange(len(tracks)) / 250, tracks])
        np.savetxt(folder / f"{path.stem}.csv", table, "%.4f", ",", header=header, comments="")
        shutil.copyfile(stem / "wavfiles" / f"{path.stem}.wav", folder / f"{path.stem}.wav")
    dataset = prepare(mri_inv.open_speaker(folder, name), mri_inv.DataSettings(), Cache())
    _, spans = labelled_spans(dataset.repaired)
    tested = [span for span in spans if int(span.recording.name[-2:]) % 4 == 0]
    return [_with_split(dataset, [span for span in spans if span not in tested], tested, seconds)]


def other_voice(run, stem):
    """The mean r with the coils of JJWM, another real speaker, in the test texts."""
    names = [f"{coil}_{axis}" for coil in _STEM_SENSORS for axis in "xy"]
    order, pairs = [run.target.channels.index(name) for name in names], []
    for path, tracks in _stem_tracks(stem, "JJWM"):
        if int(path.stem[-2:]) % 4 == 0:
            frames = run.predict(stem / "wavfiles" / f"{path.stem}.wav").frames[
                : len(tracks), order
            ]
            pairs.append((frames, tracks[: len(frames)]))
    predicted, actual = (np.concatenate(each) for each in zip(*pairs, strict=True))
    return scipy.stats.pearsonr(predicted, actual).statistic.mean()


def _stem_tracks(stem, speaker):
    columns = [6 * sensor + axis for sensor in _STEM_SENSORS.values() for axis in (0, 2)]
    for path in sorted(stem.glob(f"matfiles/{speaker}*.mat")):
        (matrix,) = (v for k, v in scipy.io.loadmat(path).items() if not k.startswith("_"))
        yield path, matrix[:, columns]


def assessments(folds, model, settings=None, label="default"):
    """Fit `model` on each fold, or open the run from before, and predict the fold's test part."""
    speaker = folds[0].repaired.speaker
    _, (model,) = choose(speaker, [model], None, settings)
    for number, dataset in enumerate(folds):
        folder = RUNS / f"{speaker.name}-{model.name}-{label}-{number}"
        if not (folder / "run.json").exists():
            fit_dataset(dataset, model, folder, seed=0, device="cpu", may_refit=False, report=False)
        yield assess(mri_inv.load_run(folder, model=model, device="cpu"), dataset)


def pooled(fitted):
    """The scores of all folds' trials together, each against its own fold's training mean."""
    trials, run = [trial for each in fitted for trial in each.trials], fitted[0].run
    return score(trials, run.target, run.profile.arrays["mean"])


def _with_split(dataset, learnt, tested, seconds):
    kept = []
    for span in reversed(learnt):
        if (length := min(seconds, span.end - span.start)) > 0.5:
            kept.append(replace(span, start=max(span.end - seconds, span.start)))
            seconds -= length
    kept.sort(key=lambda span: (span.recording.name, span.start))
    stretches = [*split_speaker(kept, 0).stretches]
    stretches += [stretch for span in tested for stretch in pieces(span, "test")]
    return replace(dataset, split=Split("a fold", tuple(stretches)).guarded(GUARD_SECONDS))
