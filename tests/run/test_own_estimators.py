"""A user's estimator, written with public names alone, can do what the built-in ones can."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import mri_inv
from mri_inv import FrameWise, LspWindow, Model, ModelFigure, MriInvError, stack_targets


@dataclass(frozen=True)
class Counting(FrameWise):
    """The mean frame, with a count of the frames that it has learnt from."""

    def fit(self, train, valid, job):
        return self.adapt({"sum": 0, "count": np.zeros(1)}, train, valid, job)

    def adapt(self, start, train, valid, job):
        job.choices["speakers"] = ", ".join({example.speaker for example in train})
        targets = stack_targets(train + valid if job.refit() else train)
        return {"sum": start["sum"] + targets.sum(0), "count": start["count"] + len(targets)}

    def predictor(self, state, device):
        mean = np.float32(state["sum"] / state["count"])
        return lambda features, times: np.tile(mean, (len(times), 1))

    def figures(self, state, target):
        def draw(axes):
            axes.bar(target.columns, state["sum"] / state["count"])

        return [ModelFigure("posture", "Mean <posture>", "Where each coil rests.", draw)]


COUNTING = Model("counting", LspWindow(), Counting())


@pytest.fixture(scope="module")
def speaker(corpus):
    """Taken for a participant, whose data is private."""
    return replace(mri_inv.open_speaker(corpus, "f1", kind="ema"), simulated=False)


@pytest.fixture(scope="module")
def run(speaker, tmp_path_factory):
    return mri_inv.fit(speaker, COUNTING, out=tmp_path_factory.mktemp("own") / "run")


def test_it_sees_each_examples_speaker(run, speaker):
    assert run.manifest.choices == {"speakers": speaker.name}


def test_its_figure_is_in_the_report_and_private_by_default(run):
    assert "Mean &lt;posture&gt;" in (run.folder / "report-private.html").read_text("utf-8")
    assert "&lt;posture" not in (run.folder / "report.html").read_text("utf-8")
    assert list(run.folder.rglob("posture.png")) == [run.folder / "private/figures/posture.png"]


def test_once_it_has_refitted_the_run_has_no_validation_score(run, ema_run):
    assert run.metrics["validation"] is None
    assert ema_run.metrics["validation"]["rmse"] > 0


def test_in_a_comparison_it_gets_the_training_part_alone(run, speaker, tmp_path):
    result = mri_inv.compare(speaker, ["mean", COUNTING], out=tmp_path, folds=1)
    assert result.scores["counting"].error == pytest.approx(result.scores["mean"].error, rel=1e-4)
    compared = mri_inv.load_run(tmp_path / "counting", model=COUNTING)
    assert compared.state["count"] < run.state["count"]
    assert compared.metrics["validation"]["rmse"] > 0


def test_it_goes_on_from_a_saved_run(run, speaker, tmp_path):
    start = mri_inv.load_run(run.folder, model=COUNTING)
    again = mri_inv.fit(speaker, COUNTING, start=start, out=tmp_path)
    assert again.state["count"] == 2 * run.state["count"]


def test_a_start_that_would_mislead_is_refused(run, ema_run, speaker, corpus, tmp_path):
    with pytest.raises(MriInvError, match="model or front end differs"):
        mri_inv.fit(speaker, COUNTING, start=ema_run, out=tmp_path / "a")
    with pytest.raises(MriInvError, match="it predicts ema"):
        mri_inv.fit(mri_inv.open_speaker(corpus, "f1"), COUNTING, start=run, out=tmp_path / "b")
    with pytest.raises(MriInvError, match="learnt from what this fit would be tested on"):
        mri_inv.fit(
            speaker, COUNTING, start=run, settings={"test_fraction": 0.5}, out=tmp_path / "c"
        )
    with pytest.raises(MriInvError, match="always learns afresh"):
        mri_inv.fit(speaker, "linear", start=ema_run, out=tmp_path / "d")
