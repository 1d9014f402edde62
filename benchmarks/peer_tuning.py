"""The peer's settings, tuned one at a time on the stretches that ours were tuned on.

It needs MRI_INV_TEST_DATA, as `results` does.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks import peer, real
from mri_inv.core.digest import digest

_TRIED = {"dropout": (0.2, 0.5), "rate": (3e-4,), "weight_decay": (1.0,)}
_MODELS = {
    "dnn": (peer.FC_DNN, _TRIED | {"batch": (32,), "patience": (10,)}),
    "lstm": (peer.LSTM, {"ahead": (3,)} | _TRIED),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=_MODELS)
    parser.add_argument("--speakers", nargs="+", default=list(real.MRI_SPEAKERS))
    options = parser.parse_args()
    model, tried = _MODELS[options.model]
    speakers = [real.mri_folds(name, held_out=real.TUNING) for name in options.speakers]

    def explained(settings):
        changed = replace(model, estimator=replace(model.estimator, **settings))
        label = digest(settings)[:8]
        fits = (list(real.assessments(each, changed, label=label)) for each in speakers)
        scores = [real.pooled(each).overall["explained"] for each in fits]
        print(settings, np.round(scores, 3), flush=True)
        return np.mean(scores)

    best, highest = {}, explained({})
    for name, values in tried.items():
        for value in values:
            if (score := explained(best | {name: value})) <= highest:
                break
            best, highest = best | {name: value}, score
    print("Best:", best)
