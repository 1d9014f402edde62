"""Architecture II on the real speaker `sub001`, without its two safeguards.

It needs MRI_INV_TEST_DATA, and prints the table of `docs/models.md`.
"""

from unittest import mock

from benchmarks import real
from benchmarks.results import show
from benchmarks.work import WORK
from mri_inv.preprocessing import brightness
from mri_inv.preprocessing.cache import Cache

LOSSES = {"default": {}, "mse": {"loss_scale": 2}}


def main():
    with mock.patch.object(brightness, "settling_frames", return_value=0):
        bright = real.mri_folds("sub001", Cache(WORK / "cache-with-transient"))
    rows = []
    for name, suffix, folds in (
        ("Left out", "", real.mri_folds("sub001")),
        ("Kept", "-kept", bright),
    ):
        fitted = (real.assessments(folds, "arch2", LOSSES[loss], loss + suffix) for loss in LOSSES)
        scores = (real.pooled(list(each)).overall["explained"] for each in fitted)
        rows.append([name, *(f"{each:.3f}" for each in scores)])
    header = ["Start-up transient", "Default loss scale", "Plain mean squared error"]
    show("Variance explained", header, rows)
