import csv
import json

import numpy as np
import pytest

import mri_inv
from mri_inv.evaluation.kinds.mri import _edge_strength


@pytest.fixture(scope="module")
def prediction(causal_run, speech):
    return causal_run.predict(speech)


@pytest.fixture(scope="module")
def coil_run(corpus, tmp_path_factory):
    speaker, out = mri_inv.open_speaker(corpus, "f1", kind="ema"), tmp_path_factory.mktemp("coils")
    return mri_inv.fit(speaker, "sequence", settings={"variants": 0, "steps": 50}, out=out / "run")


def flat(frames):
    return frames.reshape(len(frames), -1)


def test_sharp_frames_have_stronger_edges_no_black_holes_and_no_flicker(prediction, take):
    frames, sharp = prediction.frames, prediction.sharp
    actual = prediction.profile.target.crop.of(take.movie.frames).astype(np.float32)
    assert _edge_strength(sharp).mean() > 1.02 * _edge_strength(frames).mean()
    assert sharp[:, frames.min(0) > 90].min() > 45
    assert np.diff(sharp, 2, axis=0).std() < np.diff(actual, 2, axis=0).std()
    assert np.abs(sharp.mean(0) - frames.mean(0)).mean() < 3


@pytest.mark.parametrize("name", ["causal_run", "coil_run"])
def test_a_closure_that_is_heard_is_made(request, name, take):
    run = request.getfixturevalue(name)
    prediction = run.predict(take.sound if name == "causal_run" else take.ema_sound)
    mean, sharp = (
        run.profile.widths(flat(e))[:, :3] for e in (prediction.frames, prediction.sharp)
    )
    assert (sharp < 1).sum() > 1.1 * (mean < 1).sum()


def test_exports_hold_both_and_traces_are_those_of_the_frames_that_are_shown(prediction, tmp_path):
    with np.load(prediction.save(tmp_path / "a.npz", look="mean")) as file:
        assert (file["frames"] == prediction.frames).all()
        assert (file["sharp"] == prediction.sharp).all()
        assert not file["guided"]
    for look, frames in (("sharp", prediction.sharp), ("mean", prediction.frames)):
        table = np.loadtxt(
            prediction.save(tmp_path / f"{look}.csv", look=look), delimiter=",", skiprows=1
        )
        np.testing.assert_allclose(table[:, 1:], prediction.profile.traces(frames), atol=1e-3)


def test_the_papers_models_stay_as_published(mri_run, speech, tmp_path):
    prediction = mri_run.predict(speech)
    assert (prediction.sharp == prediction.frames).all()
    with np.load(prediction.save(tmp_path / "a.npz")) as file:
        assert "sharp" not in file


def test_a_run_holds_no_training_frame_for_them(causal_run):
    arrays = [each for name, each in causal_run.arrays.items() if name.startswith("sharp.")]
    assert sum(each.size for each in arrays) < 50 * np.prod(causal_run.target.shape)


@pytest.mark.parametrize("name", ["causal_run", "coil_run", "mri_run"])
def test_the_report_counts_closures_beside_the_actual_ones(request, name):
    run = request.getfixturevalue(name)
    closures = json.loads((run.folder / "metrics.json").read_text())["closures"]
    actual = closures["actual"]["closures"]["tongue_tip"]
    assert actual["hit"] > 0.6 * actual["due"] > 0
    assert not closures["model_labelled"]
    rows = csv.DictReader((run.folder / "tables/closures.csv").read_text().splitlines())
    assert [row["Frames"] for row in rows] == [run.model.name, "(actual)"] * 3
    assert "Closures in stops and nasals" in run.results
