"""Tiny runs on the phantom, saved by a release. They are never made anew."""

from pathlib import Path

import numpy as np
import pytest

from mri_inv import load_run

VERSION_1 = Path(__file__).with_name("fixtures") / "version-1"


@pytest.mark.parametrize("model", ["arch2", "gmm", "causal"])
def test_a_run_of_format_1_predicts_what_it_always_did(model):
    frames = load_run(VERSION_1 / model).predict(VERSION_1 / "speech.wav").frames
    with np.load(VERSION_1 / "predicted.npz") as saved:
        assert saved[model].std(0).mean() > 0.1
        np.testing.assert_allclose(frames, saved[model], atol=0.01)
