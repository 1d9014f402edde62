"""The tables of `docs/results.md`. Runs that are already in `build/benchmarks/runs` are reused.

Real MRI needs MRI_INV_TEST_DATA, with `span/lac` and `usc75/sub001` in it.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import mri_inv
from benchmarks import peer, real, robustness, work
from mri_inv.evaluation.comparison import paired_differences
from mri_inv.live.stream import without_smoothing
from mri_inv.run.evaluate import assess

TEMPORAL = ("causal", "sequence", "pretrained")
MRI_MODELS = ("linear", "gmm", "arch1", "arch2", peer.FC_DNN, peer.LSTM, *TEMPORAL)
EMA_MODELS = ("linear", "gmm", "ann", "dnn", *TEMPORAL)


def show(title, header, rows):
    print(f"\n## {title}\n", flush=True)
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def name_of(model):
    return getattr(model, "name", model)


def real_mri():
    columns, robust = [], []
    for speaker in real.MRI_SPEAKERS:
        folds = real.mri_folds(speaker)
        fitted = {name_of(model): list(real.assessments(folds, model)) for model in MRI_MODELS}
        scores = {name: real.pooled(each) for name, each in fitted.items()}
        columns.append([_mri_cells(scores, name) for name in scores])
        robust += [
            [f"`{name}`", f"`{speaker}`", *robustness.cells(folds, fitted[name])]
            for name in ("arch2", *TEMPORAL)
        ]
    header = [
        f"`{speaker}` {measure}"
        for speaker in real.MRI_SPEAKERS
        for measure in ("explained", "RMSE", "against `gmm`")
    ]
    rows = [
        [f"`{name_of(model)}`", *first, *second]
        for model, first, second in zip(MRI_MODELS, *columns, strict=True)
    ]
    show("Real MRI", ["Model", *header], rows)
    show("Real MRI, other audio", ["Model", "Speaker", *robustness.HEADER], robust)


def _mri_cells(scores, name):
    overall = scores[name].overall
    change = overall["rmse"] / scores["gmm"].overall["rmse"] - 1
    clear = name != "gmm" and _difference(scores, name, "gmm").clear
    against = "" if name == "gmm" else f"{change:+.1%}" + ("" if clear else " (unclear)")
    return [f"{overall['explained']:.3f}", f"{overall['rmse']:.2f}", against]


def _difference(scores, name, other):
    """In explained variance, of the better model over the worse."""
    return paired_differences({each: scores[each] for each in (name, other)})[-1]


def real_ema(stem):
    folds, rows = real.ema_folds(stem), []
    for model in EMA_MODELS:
        (fitted,) = real.assessments(folds, model)
        row = [f"`{model}`", *_ema_cells(fitted)]
        if model in TEMPORAL:
            rows.append([*row, "", "", ""])
        else:
            rows.append([*row, *_ema_cells(assess(without_smoothing(fitted.run), *folds))])
    measures = ["RMSE (mm)", "r", "Jitter"]
    show("Real EMA", ["Model", *measures, *(f"Unsmoothed {each}" for each in measures)], rows)


def _ema_cells(fitted):
    overall = fitted.scores.overall
    return [f"{overall['rmse']:.2f}", f"{overall['r']:.3f}", f"{overall['jitter']:.1f}"]


def simulated():
    runs = {name_of(model): work.run(model) for model in MRI_MODELS}
    scores = {name: mri_inv.evaluate(run).scores[name] for name, run in runs.items()}
    best_peer = min((peer.FC_DNN.name, peer.LSTM.name), key=lambda name: scores[name].error)
    rows = []
    for name, run in runs.items():
        measures = (scores[name].overall[key] for key in ("explained", "ssim", "sharpness"))
        gains = [
            _gain(_difference(scores, name, other), name) if name in TEMPORAL else ""
            for other in ("arch2", best_peer)
        ]
        capped = " (capped)" * (run.manifest.choices.get("stopped by the clock") == "yes")
        cells = [f"{scores[name].error:.2f}", *(f"{each:.3f}" for each in measures)]
        refitted = " (refitted)" * run.manifest.refitted
        rows.append([f"`{name}`{capped}{refitted}", *cells, *gains])
    header = ["Model", "Pixel RMSE", "Explained", "SSIM", "Sharpness"]
    header += ["Gain over `arch2`", f"Gain over `{best_peer}`"]
    show("Simulated MRI", header, rows)


def _gain(difference, name):
    if difference.model != name:
        low, high = difference.interval
        difference = replace(difference, value=-difference.value, interval=(-high, -low))
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(difference.value, *difference.interval)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stem", type=Path, help="a copy of the STEM-E2VA sample, for real EMA")
    parser.add_argument("--no-phantom", action="store_true", help="leave out the simulated table")
    options = parser.parse_args()
    if os.environ.get("MRI_INV_TEST_DATA"):
        real_mri()
    if options.stem:
        real_ema(options.stem)
    if not options.no_phantom:
        simulated()
