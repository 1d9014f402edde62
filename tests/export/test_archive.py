import logging
import shutil
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import mri_inv
from mri_inv.cli import main
from mri_inv.core.errors import MriInvError, RunError
from mri_inv.live.page import make_live
from mri_inv.models.linear import Mean

FIXTURES = Path(__file__).parents[1] / "run/fixtures/version-1"
RELEASED = [
    each for each in sorted(FIXTURES.glob("*/run.json")) if "pretrained" not in each.parent.name
]


@pytest.fixture(params=["causal_run", "mri_run", "ema_run"])
def run(request):
    return request.getfixturevalue(request.param)


def test_the_zip_predicts_and_draws_as_its_run_does(run, speech, tmp_path):
    shared = mri_inv.load_run(mri_inv.export_run(run, tmp_path / "run.zip"))
    right, found = (each.predict(speech).sharp for each in (run, shared))
    np.testing.assert_array_equal(found, right)
    np.testing.assert_array_equal(*(e.profile.painter().paint(right[40]) for e in (run, shared)))
    assert shared.results == run.results
    assert shared.metrics["test"]["rmse"] == run.metrics["test"]["rmse"]
    assert make_live(shared)
    with pytest.raises(RunError, match="without its speaker's recordings"):
        mri_inv.evaluate(shared)


def test_it_holds_no_name_path_or_recorded_frame_and_says_so(run, corpus, tmp_path, caplog):
    logging.getLogger("mri_inv").addHandler(caplog.handler)
    with caplog.at_level(logging.INFO, "mri_inv"):
        path = mri_inv.export_run(run, tmp_path / "run.zip")
    assert ("mean head" in caplog.text) == ("head" in run.profile.arrays)
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == [
            "metrics.json",
            "model.safetensors",
            "results.txt",
            "run.json",
        ]
        content = b"".join(map(archive.read, archive.namelist()))
    names = [each.name for each in run.manifest.takes]
    for secret in (*names, corpus.parent.name, run.folder.parent.name, '"f1"'):
        assert secret.encode() not in content
    kept = {name.split(".")[0] for name in mri_inv.load_run(path).profile.arrays}
    assert kept <= {"mean", "voice", "sound", "head", "tract", "rig"}


def test_files_that_the_settings_name_are_forgotten(ema_run, tmp_path):
    plan = replace(ema_run.manifest.plan, data=ema_run.manifest.plan.data | {"split": "anna.csv"})
    named = replace(ema_run, manifest=replace(ema_run.manifest, plan=plan))
    assert (
        mri_inv.load_run(mri_inv.export_run(named, tmp_path / "a.zip")).manifest.plan.data["split"]
        is None
    )
    plan = replace(plan, settings=plan.settings | {"front_end.source": str(tmp_path)})
    with pytest.raises(RunError, match="is a path on this computer"):
        mri_inv.export_run(
            replace(named, manifest=replace(named.manifest, plan=plan)), tmp_path / "b.zip"
        )


def test_an_estimator_that_might_keep_frames_is_refused(ema_run, tmp_path):
    @dataclass(frozen=True)
    class Nearest(Mean):
        pass

    own = replace(ema_run, model=replace(ema_run.model, estimator=Nearest()))
    with pytest.raises(RunError, match="Nearest is your own"):
        mri_inv.export_run(own, tmp_path / "run.zip")


@pytest.mark.parametrize("manifest", RELEASED, ids=lambda path: path.parent.name)
def test_released_runs_can_be_passed_on(manifest, speech, tmp_path):
    main(["export", str(manifest.parent), "-o", str(tmp_path / "run.zip")])
    old, new = (mri_inv.load_run(each) for each in (manifest.parent, tmp_path / "run.zip"))
    np.testing.assert_array_equal(new.predict(speech).frames, old.predict(speech).frames)


def test_a_folder_that_was_zipped_by_hand_opens_and_a_damaged_zip_does_not(ema_run, tmp_path):
    folder = ema_run.folder
    path = Path(shutil.make_archive(tmp_path / "own", "zip", folder.parent, folder.name))
    assert mri_inv.load_run(path).results == ema_run.results
    content = path.read_bytes()
    for damaged in (content[:-500], content[:2000] + bytes(50) + content[2050:]):
        path.write_bytes(damaged)
        with pytest.raises(MriInvError, match=r"own\.zip: cannot be read as a run"):
            mri_inv.load_run(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "")
    with pytest.raises(RunError, match="holds no run"):
        mri_inv.load_run(path)
