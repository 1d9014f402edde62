"""Each model of the catalogue, for each target, from `fit` through its files to `predict`."""

import numpy as np
import pytest

from mri_inv import MriInvError, Sound, fit, load_run, open_speaker
from mri_inv.run.catalogue import find_model
from mri_inv.run.reporting import Evaluation
from tests.run.fixtures import make


def test_no_model_is_left_out():
    with pytest.raises(MriInvError, match="choose from") as caught:
        find_model("?", "mri")
    assert str(caught.value).partition("choose from ")[2].split(", ") == make.MODELS


@pytest.mark.parametrize("name", make.NAMES)
def test_a_loaded_run_predicts_what_the_fitted_one_did_and_follows_the_sound(
    name, corpus, speech, tmp_path, monkeypatch
):
    kind, model = name.split("-")
    if model == "pretrained":
        pytest.importorskip("transformers")
    monkeypatch.setattr(Evaluation, "draft_report", lambda *_: None)
    speaker = open_speaker(corpus, "f1", kind=kind)
    fitted = fit(speaker, model, settings=make.settings(name), out=tmp_path / "run")
    loaded = load_run(fitted.folder)
    assert (loaded.model, loaded.target) == (fitted.model, fitted.target)
    frames = loaded.predict(speech).frames
    np.testing.assert_array_equal(frames, fitted.predict(speech).frames)
    assert frames.shape == (round(speech.seconds * loaded.target.fps), *loaded.target.shape)

    explained = loaded.metrics["test"]["explained"]
    if model == "mean":
        assert explained == pytest.approx(0, abs=1e-4)
        assert not np.ptp(frames, axis=0).any()
        return
    assert explained > 0.08
    # With a second of silence before it, the same movement comes a second later.
    delayed = Sound(np.pad(speech.samples, (speech.sample_rate, 0)), speech.sample_rate)
    later = loaded.predict(delayed).frames
    lags = range(len(later) - len(frames) + 1)
    best = min(lags, key=lambda lag: np.square(later[lag:][: len(frames)] - frames).mean())
    assert best == round(loaded.target.fps)
