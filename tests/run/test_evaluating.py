import json
import shutil

import numpy as np
import pytest

from mri_inv import MriInvError, compare, evaluate, load_run, open_speaker, simulate


def test_a_run_scores_its_test_set_as_it_did_when_fitted(mri_run):
    assert evaluate(mri_run).metrics()["arch2"]["test"] == mri_run.metrics["test"]


def test_a_moved_corpus_is_not_taken_for_new_recordings(mri_run, corpus, tmp_path):
    shutil.copytree(corpus / "MRI", tmp_path / "MRI")
    assert evaluate(mri_run, tmp_path).metrics()["arch2"]["test"] == mri_run.metrics["test"]


def test_new_recordings_are_aligned_to_the_runs_head_and_scored_whole(mri_run, tmp_path):
    result = evaluate(mri_run, simulate(tmp_path / "new", sentences=2, seed=5))
    assert len(result.scores["arch2"].trials) == 2
    assert result.dataset.repaired.recordings[0].info.head_shift > 0.1
    assert result.scores["arch2"].overall["explained"] > 0.05


def test_exported_predictions_and_targets_give_the_reported_error(mri_run, tmp_path):
    with np.load(evaluate(mri_run).predictions().save(tmp_path / "test.npz")) as saved:
        errors = (saved["frames"] - saved["actual"])[saved["mask"]]
    assert np.sqrt(np.square(errors).mean()) == pytest.approx(mri_run.metrics["test"]["rmse"], 1e-4)


def test_a_comparison_keeps_each_model_as_a_run_beside_the_mean(corpus, quick, mri_run, tmp_path):
    speaker = open_speaker(corpus, "f1")
    result = compare(speaker, ["gmm", "arch2"], settings=quick, out=tmp_path, folds=1)
    assert list(result.scores) == ["mean", "gmm", "arch2"]
    assert load_run(tmp_path / "arch2").metrics == mri_run.metrics
    differences = json.loads((tmp_path / "comparison.json").read_bytes())["differences"]
    assert any(each["reference"] == "mean" and each["value"] < 0 for each in differences)
    with pytest.raises(MriInvError, match="already there"):
        compare(speaker, ["gmm"], out=tmp_path)
