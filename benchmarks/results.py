"""The tables of `docs/results.md`. Runs that this very code has made are reused.

Real MRI needs MRI_INV_TEST_DATA, with `span/lac` and `usc75/sub001` in it.
"""

import argparse
import os
from itertools import chain
from pathlib import Path

import numpy as np

import mri_inv
from benchmarks import peer, real, robustness, work
from mri_inv.evaluation.comparison import paired_differences
from mri_inv.live.stream import without_smoothing
from mri_inv.run.evaluate import assess

TEMPORAL = ("causal", "sequence", "pretrained")
MRI_MODELS = ("linear", "gmm", "arch1", "arch2", peer.FC_DNN, peer.LSTM, *TEMPORAL)
EMA_MODELS = ("linear", "gmm", "ann", "dnn", *TEMPORAL)
CLOSURE_HEADER = (
    "p b m",
    "t d n ch jh",
    "k g ng",
    "Invented",
    "Actual closures shown",
    "Others shown",
    "Range",
)


def show(title, header, rows):
    print(f"\n## {title}\n", flush=True)
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)


def name_of(model):
    return getattr(model, "name", model)


def chosen(models, names):
    return [model for model in models if not names or name_of(model) in names]


def real_mri(names):
    models = chosen((*MRI_MODELS, peer.TUNED_DNN, peer.TUNED_LSTM), names and [*names, "gmm"])
    columns, robust, closed = [], [], []
    for speaker in real.MRI_SPEAKERS:
        folds = real.mri_folds(speaker)
        fitted = {name_of(model): list(real.assessments(folds, model)) for model in models}
        scores = {name: real.pooled(each) for name, each in fitted.items()}
        columns.append([_mri_cells(scores, name) for name in scores])
        closed += _closure_rows(
            speaker, {n: fitted[n] for n in chosen(("arch2", *TEMPORAL), names)}
        )
        robust += [
            [f"`{name}`", f"`{speaker}`", *robustness.cells(folds, fitted[name])]
            for name in chosen(("arch2", *TEMPORAL), names)
        ]
    header = [
        f"`{speaker}` {measure}"
        for speaker in real.MRI_SPEAKERS
        for measure in ("explained", "RMSE", "against `gmm`")
    ]
    rows = [
        [f"`{name_of(model)}`", *first, *second]
        for model, first, second in zip(models, *columns, strict=True)
    ]
    show("Real MRI", ["Model", *header], rows)
    show("Real MRI, other audio", ["Model", "Speaker", *robustness.HEADER], robust)
    show("Real MRI, consonants", ["Frames", "Speaker", *CLOSURE_HEADER], closed)


def _closure_rows(speaker, fitted):
    """Counts over all folds. The last row is that of the actual frames."""

    def row(name, scores, side):
        counts = np.sum([list(getattr(each, side).closures.values()) for each in scores], 0)
        cells = [f"{hit} of {due}" for due, hit, *_ in counts]
        cells.append(f"{counts[:, 3].sum()} of {counts[:, 2].sum()}")
        actual, hit, invented = np.sum([list(each.contacts.values()) for each in scores], (0, 1))
        ratios = [
            each.predicted.ranges[region] / real
            for each in scores
            for region, real in each.actual.ranges.items()
        ]
        own = [f"{hit} of {actual}", str(invented), f"{np.mean(ratios):.2f}"]
        return [name, f"`{speaker}`", *cells, *(own if side == "predicted" else [""] * len(own))]

    scores = {name: [e.closures for e in folds if e.closures] for name, folds in fitted.items()}
    rows = [row(f"`{name}`", each, "predicted") for name, each in scores.items()]
    return rows + [row("Actual", each, "actual") for each in list(scores.values())[:1]]


def _mri_cells(scores, name):
    overall = scores[name].overall
    change = overall["rmse"] / scores["gmm"].overall["rmse"] - 1
    clear = name != "gmm" and _difference(scores, name, "gmm").clear
    against = "" if name == "gmm" else f"{change:+.1%}" + ("" if clear else " (unclear)")
    return [f"{overall['explained']:.3f}", f"{overall['rmse']:.2f}", against]


def _difference(scores, name, other):
    """In explained variance, of the better model over the worse."""
    return paired_differences({each: scores[each] for each in (name, other)})[-1]


def real_ema(stem, names):
    folds, rows = real.ema_folds(stem), []
    for model in chosen(EMA_MODELS, names):
        (fitted,) = real.assessments(folds, model)
        row = [f"`{model}`", *_ema_cells(fitted), f"{real.other_voice(fitted.run, stem):.3f}"]
        if model in TEMPORAL:
            rows.append([*row, "", "", ""])
        else:
            rows.append([*row, *_ema_cells(assess(without_smoothing(fitted.run), *folds))])
    measures = ["RMSE (mm)", "r", "Jitter"]
    show(
        "Real EMA",
        ["Model", *measures, "r, another voice", *(f"Unsmoothed {each}" for each in measures)],
        rows,
    )


def _ema_cells(fitted):
    overall = fitted.scores.overall
    return [f"{overall['rmse']:.2f}", f"{overall['r']:.3f}", f"{overall['jitter']:.1f}"]


def simulated(names):
    rows = []
    for model in chosen(MRI_MODELS, names):
        run, name = work.run(model), name_of(model)
        scores = mri_inv.evaluate(run).scores[name]
        measures = (scores.overall[key] for key in ("explained", "ssim", "sharpness"))
        capped = " (capped)" * (run.manifest.choices.get("stopped by the clock") == "yes")
        refitted = " (refitted)" * run.manifest.refitted
        cells = [f"{scores.error:.2f}", *(f"{each:.3f}" for each in measures)]
        rows.append([f"`{name}`{capped}{refitted}", *cells])
    show("Simulated MRI", ["Model", "Pixel RMSE", "Explained", "SSIM", "Sharpness"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stem", type=Path, help="a copy of the STEM-E2VA sample, for real EMA")
    parser.add_argument("--no-phantom", action="store_true", help="leave out the simulated table")
    parser.add_argument("--models", nargs="+", help="only these rows")
    options = parser.parse_args()
    if os.environ.get("MRI_INV_TEST_DATA"):
        real_mri(options.models)
    if options.stem:
        real_ema(options.stem, options.models)
    if not options.no_phantom:
        simulated(options.models)
