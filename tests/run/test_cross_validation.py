import json

import numpy as np
import pytest

import mri_inv
from mri_inv.cli import main
from mri_inv.run.cross_validation import seeds_of


@pytest.fixture(scope="module")
def speaker(corpus):
    return mri_inv.open_speaker(corpus, "f1", kind="ema")


@pytest.fixture(scope="module")
def compared(speaker, tmp_path_factory):
    """Ten sentences have one test trial."""
    settings = ["order=8", "windows=3"]
    return mri_inv.compare(speaker, "linear", out=tmp_path_factory.mktemp("cv"), settings=settings)


def test_too_few_trials_are_cross_validated_and_each_frame_is_scored_once(compared, speaker):
    trials = compared.assessments[0].trials
    frames = [(each.recording, time) for each in trials for time in each.times[each.mask]]
    found = compared.dataset.repaired
    usable = sum(found.placed(each).mask.sum() for each in found.with_sound)
    assert len(set(frames)) == len(frames) == pytest.approx(usable, abs=2)
    assert (compared.folds, len(trials)) == (5, 10)
    assert all(each.interval for each in compared.report.differences)
    assert compared.scores["mean"].overall["explained"] == pytest.approx(0, abs=1e-9)


def test_no_fold_learns_what_it_is_tested_on(compared):
    first = compared.runs["linear"].folder
    runs = [mri_inv.load_run(each) for each in (first, *first.parent.glob("folds/*"))]
    tested = [{each.sentence for each in run.manifest.split.of("test")} for run in runs]
    assert sorted(number for each in tested for number in each) == list(range(1, 11))
    for run, own in zip(runs, tested, strict=True):
        assert own.isdisjoint(each.sentence for each in run.manifest.split.of("train", "valid"))


def test_the_scores_follow_from_the_long_table(compared):
    table = compared.predictions().to_frame().dropna()
    channels = table.groupby("region")[["predicted (mm)", "actual (mm)"]]
    rmse = channels.apply(lambda each: np.sqrt(np.square(np.diff(each)).mean())).mean()
    r = channels.apply(lambda each: each.corr().iloc[0, 1]).mean()
    overall = compared.scores["linear"].overall
    assert (rmse, r) == pytest.approx((overall["rmse"], overall["r"]), abs=1e-4)


def test_the_report_opens_with_its_conclusion_and_its_methods_are_its_own(compared, mri_run):
    page = (compared.runs["linear"].folder.parent / "report.html").read_text("utf-8")
    assert compared.conclusion.endswith("it is clearly better than the mean posture.")
    assert page.index(compared.conclusion) < page.index("<h2>")
    for words in ("simulated speaker", "5 folds", "8 line spectral pairs", "3 windows", "Efron"):
        assert words in compared.methods
    assert "Li et al." not in compared.methods
    alone = mri_inv.evaluate(mri_run)
    assert "too few" in alone.conclusion
    assert "2 x 48 sigmoid units" in alone.methods
    assert "Li et al. 2015, Estimate" in alone.methods
    assert not any(words in alone.methods for words in ("folds", "bootstrap", "instead"))


def test_seeds_are_averaged_and_one_fold_is_the_usual_split(corpus, tmp_path):
    words = "compare speaker f1 --models gmm --set dimensions=4 --folds 1 --seeds 2 --seed 3"
    main([*words.split(), "--corpus", str(corpus), "--out", str(tmp_path)])
    record = json.loads((tmp_path / "comparison.json").read_bytes())
    runs = [mri_inv.load_run(tmp_path / each) for each in ("gmm", "folds/gmm-fold-1-seed-4")]
    assert (record["folds"], record["seeds"]) == (1, [3, 4])
    assert [each.manifest.plan.seed for each in runs] == [3, 4]
    errors = [each.metrics["test"]["rmse"] for each in runs]
    assert record["models"]["gmm"]["test"]["rmse"] == pytest.approx(np.mean(errors))


def test_a_sweep_in_folds_gives_paired_intervals(corpus, compared, tmp_path):
    settings = {"windows": 3}
    grid = mri_inv.Grid("f1", "linear", {"order": [2, 8]}, settings=settings, target="ema", folds=5)
    poor, good = mri_inv.sweep(corpus, grid, out=tmp_path).to_frame().to_dict("records")
    assert good["Test"] == pytest.approx(compared.scores["linear"].error, abs=1e-3)
    assert good["Test low"] < good["Test"] < good["Test high"]
    assert poor["Difference"] == pytest.approx(poor["Test"] - good["Test"], abs=2e-3)
    assert 0 < poor["Difference low"] < poor["Difference"] < poor["Difference high"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 11}, "give --folds 10"),
        ({"folds": 0}, "folds cannot be 0"),
        ({"folds": 3, "settings": "test-fraction=0.3"}, "leave out --split and --test-fraction"),
        ({"seeds": "1,x"}, "seeds cannot be"),
    ],
)
def test_folds_that_cannot_be_had_are_refused(speaker, options, message, tmp_path):
    with pytest.raises(mri_inv.MriInvError, match=message):
        mri_inv.compare(speaker, "linear", out=tmp_path / "x", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "seeds"), [("3", (5, 6, 7)), (2, (5, 6)), ("0,4", (0, 4)), ([3], (3,)), ("0", (0,))]
)
def test_one_number_counts_the_seeds(given, seeds):
    assert seeds_of(given, first=5) == seeds
