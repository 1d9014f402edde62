import json
import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest
from filelock import FileLock

import mri_inv
from mri_inv import DataSettings, MriInvError, fit, load_run, open_speaker
from mri_inv.core.outputs import LOCK, MARK
from mri_inv.core.progress import log
from mri_inv.run import fit as fit_module
from mri_inv.run.evaluate import assess
from tests.planting import write_take


@pytest.fixture
def speaker(corpus):
    return open_speaker(corpus, "f1")


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(fit_module.Evaluation, "draft_report", lambda self, folder: None)


def weights(run):
    return (run.folder / "model.safetensors").read_bytes()


def test_a_run_holds_its_record_and_beats_the_mean(mri_run):
    files = {path.name for path in mri_run.folder.iterdir()}
    assert files == {
        *("run.json", "model.safetensors", "metrics.json", "split.csv", "results.txt"),
        *("report.html", "test.mp4", "figures", "tables", MARK),
    }
    assert mri_run.target.crop == (16, 20, 40, 40)
    assert mri_run.metrics["test"]["explained"] > 0.05
    assert mri_run.metrics["baseline"]["explained"] == pytest.approx(0, abs=1e-4)


def test_a_phantoms_run_says_everywhere_that_it_is_simulated(mri_run):
    for name in ("run.json", "metrics.json"):
        assert json.loads((mri_run.folder / name).read_bytes())["simulated"] is True
    for name in ("results.txt", "report.html"):
        assert "simulated" in (mri_run.folder / name).read_text(encoding="utf-8").lower()


def test_coils_go_through_the_same_stages(ema_run):
    assert len(ema_run.target.channels) == 12
    assert ema_run.arrays["model.weight"].shape == (451, 36)
    assert ema_run.metrics["test"]["r"] > 0.5


@pytest.mark.usefixtures("no_report")
def test_the_same_seed_gives_the_same_run(speaker, quick, mri_run, tmp_path):
    assert weights(fit(speaker, settings=quick, out=tmp_path / "a")) == weights(mri_run)
    assert weights(fit(speaker, settings=quick, out=tmp_path / "b", seed=1)) != weights(mri_run)


@pytest.mark.parametrize("name", ["mri_run", "ema_run", "causal_run"])
def test_a_moved_run_predicts_identically_once_loaded(request, name, speech, tmp_path):
    run = request.getfixturevalue(name)
    loaded = load_run(shutil.copytree(run.folder, tmp_path / "moved"))
    assert loaded.model == run.model
    np.testing.assert_array_equal(loaded.predict(speech).frames, run.predict(speech).frames)


def test_neither_a_finished_run_nor_a_strangers_folder_is_overwritten(speaker, mri_run, tmp_path):
    before = weights(mri_run)
    with pytest.raises(MriInvError, match="a finished run is already there"):
        fit(speaker, "mean", out=mri_run.folder)
    assert weights(mri_run) == before
    (tmp_path / "report.html").write_text("my notes")
    with pytest.raises(MriInvError, match="other files are already there"):
        fit(speaker, "mean", out=tmp_path)


@pytest.mark.usefixtures("no_report")
def test_an_unfinished_run_is_resumed_only_as_it_was_begun(speaker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(fit_module, "assess")
        with pytest.raises(NameError):
            fit(speaker, "mean")
    folder = tmp_path / "runs" / "f1-mean"
    with pytest.raises(MriInvError, match="repeat the `fit` command"):
        load_run(folder)
    with pytest.raises(MriInvError, match=r"differs in seed \(1, was 0\)"):
        fit(speaker, "mean", out=folder, seed=1)
    with FileLock(folder / LOCK), pytest.raises(MriInvError, match="another run is being written"):
        fit(speaker, "mean", out=folder)
    assert [fit(speaker, "mean").folder.name for _ in range(2)] == ["f1-mean", "f1-mean-2"]


def test_a_newer_or_damaged_run_is_refused_by_name(mri_run, tmp_path):
    folder = shutil.copytree(mri_run.folder, tmp_path / "run")
    (folder / "model.safetensors").write_bytes(b"half")
    with pytest.raises(MriInvError, match=r"model\.safetensors: missing or damaged"):
        load_run(folder)
    (folder / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(MriInvError, match="format version 99 is newer"):
        load_run(folder)


@pytest.mark.parametrize("fault", ["zeroed", "swapped"])
def test_weights_that_are_not_the_runs_own_are_refused(mri_run, ema_run, tmp_path, fault):
    folder = shutil.copytree(mri_run.folder, tmp_path / "run")
    other = weights(mri_run)[:-4000] + bytes(4000) if fault == "zeroed" else weights(ema_run)
    (folder / "model.safetensors").write_bytes(other)
    with pytest.raises(MriInvError, match=r"safetensors: .*another run; copy the run again"):
        load_run(folder)


@pytest.mark.usefixtures("no_report")
def test_a_users_files_in_an_unfinished_run_outlive_it(speaker, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(fit_module, "assess")
        with pytest.raises(NameError):
            fit(speaker, "gmm", settings={"dimensions": 4, "components": 2}, out=tmp_path)
    (stages,) = tmp_path.glob("unfinished/stages/*")
    mine = {tmp_path / "unfinished/notes.txt", stages / "mine.npz"}
    for path in (*mine, tmp_path / "split.csv"):
        path.write_text("mine")
    with pytest.raises(MriInvError, match=r"split\.csv: it is not as mri-inv wrote it"):
        fit(speaker, "gmm", out=tmp_path)
    (tmp_path / "split.csv").unlink()
    fit(speaker, "gmm", settings={"dimensions": 4, "components": 2}, out=tmp_path)
    assert {path for path in (tmp_path / "unfinished").rglob("*") if path.is_file()} == mine


@dataclass(frozen=True)
class Louder(mri_inv.FrameWise):
    by: float = 1.0

    def fit(self, train, valid, job):
        return {"mean": mri_inv.stack_targets(train).mean(0)}

    def predictor(self, state, device):
        return lambda features, times: np.tile(state["mean"] + self.by, (len(times), 1))


@pytest.mark.usefixtures("no_report")
def test_a_users_own_model_plugs_in_and_is_never_imported_by_name(speaker, speech, tmp_path):
    model = mri_inv.Model("louder", mri_inv.LspWindow(), Louder())
    run = fit(speaker, model, settings={"by": 3}, out=tmp_path / "run")
    assert load_run(run.folder, model=model).model.estimator == Louder(3)
    with pytest.raises(MriInvError, match="no model 'louder'"):
        load_run(run.folder)


@pytest.mark.parametrize("test_fraction", [0.2, 0])
def test_a_model_no_better_than_the_mean_says_so_everywhere(
    corpus, speech, tmp_path, monkeypatch, test_fraction
):
    model = mri_inv.Model("louder", mri_inv.LspWindow(), Louder(0))
    speaker = open_speaker(corpus, "f1", kind="ema")
    run = fit(speaker, model, settings={"test_fraction": test_fraction}, out=tmp_path)
    warnings = []
    monkeypatch.setattr(log, "warning", lambda text, *values: warnings.append(text % values))
    load_run(tmp_path, model=model).predict(speech)
    assert run.metrics["beats_mean"] is False
    for text in (run.results, (tmp_path / "report.html").read_text("utf-8"), warnings[0]):
        assert "louder does no better than the mean posture" in text


def test_a_model_that_has_learnt_is_not_doubted(mri_run, ema_run, causal_run):
    for run in (mri_run, ema_run, causal_run):
        assert run.metrics["beats_mean"] is run.manifest.beats_mean is True
        assert "no better" not in run.results


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(("step", "learnt"), [(1, True), (-1, False)])
def test_a_temporal_model_without_test_data_knows_unrelated_sound(
    long_takes, tmp_path, step, learnt
):
    movie, sound = long_takes[0].movie, long_takes[0].sound
    write_take(tmp_path / "corpus/ann/a", movie, sound, samples=sound.samples[::step])
    settings = {"test_fraction": 0, "sync": "none", "members": 1, "network.steps": 20}
    speaker = open_speaker(tmp_path / "corpus", "ann")
    run = fit(speaker, "sequence", settings=settings, out=tmp_path / "run")
    assert run.manifest.beats_mean is learnt
    # What tuning alone explained of a real recording whose sound was reversed.
    lucky = replace(run, manifest=replace(run.manifest, validation_explained=0.018))
    dataset = fit_module.prepare_and_tell(speaker, DataSettings(sync="none", test_fraction=0))
    assert assess(lucky, dataset).beats_mean is False
