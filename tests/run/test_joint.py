"""Several speakers on one trunk, and a new speaker who starts from them."""

import logging
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import mri_inv
from mri_inv.cli import main
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.prepare import prepare
from mri_inv.run import joint as fitting
from mri_inv.run.sampling import some_stretches

QUICK = {"steps": 50, "members": 1, "kernel.inducing_points": 300, "front_end.variants": 1}


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return mri_inv.simulate(tmp_path_factory.mktemp("people") / "corpus", sentences=6, speakers=3)


@pytest.fixture(scope="module")
def joint(people, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "joint"
    return mri_inv.fit_joint(people, "all", "causal", hold_out="f2", settings=QUICK, out=out)


@pytest.fixture(scope="module")
def coils(tmp_path_factory):
    """Real-looking speakers whose coils and rates differ, and one who has no sound."""
    root = tmp_path_factory.mktemp("coils")
    for name, voice, columns, step in (("Anna", "f2", range(12), 1), ("Bo", "m1", range(4, 10), 2)):
        take = simulate_take(sentences=5, speaker=voice)
        (root / name).mkdir()
        soundfile.write(root / name / "a.wav", take.ema_sound.samples, take.ema_sound.sample_rate)
        table = np.c_[
            np.arange(len(take.tracks.positions)) / 100, take.tracks.positions[:, columns]
        ]
        header = ",".join(["time", *np.array(take.tracks.channels)[columns]])
        np.savetxt(root / name / "a.csv", table[::step], "%.3f", ",", header=header, comments="")
    shutil.copytree(root / "Bo", root / "Cy", ignore=shutil.ignore_patterns("*.wav"))
    return root


def test_each_head_shows_its_own_speaker_and_follows_a_voice_that_it_never_met(joint):
    heads = [joint.head(name) for name in ("f1", "M1")]
    assert all(each.manifest.beats_mean for each in heads)
    assert heads[0].target.crop != heads[1].target.crop
    trunks = [{k: v for k, v in each.state.items() if k.startswith("trunk")} for each in heads]
    np.testing.assert_equal(*trunks)
    for regions in joint.record.held_out["F2"].values():
        assert np.mean(list(regions.values())) > 0.4
    page = (joint.folder / "report.html").read_text(encoding="utf-8")
    assert all(f'<td class="text">{name}</td>' in page for name in ("F1", "M1", "F2"))


def test_as_chooses_the_head(joint, causal_run, speech, tmp_path):
    soundfile.write(wav := tmp_path / "a.wav", speech.samples, speech.sample_rate, "FLOAT")
    main(["predict", str(joint.folder), str(wav), "--as", "m1", "-o", str(tmp_path / "a.npz")])
    main(["export", str(joint.folder), "--as", "m1", "-o", str(tmp_path / "m1.zip")])
    passed_on = mri_inv.load_run(tmp_path / "m1.zip").predict(speech).frames
    np.testing.assert_allclose(np.load(tmp_path / "a.npz")["frames"], passed_on, atol=0.51)
    for speaker in (None, "f2"):
        with pytest.raises(mri_inv.MriInvError, match="give --as one of F1, M1"):
            mri_inv.load_run(joint.folder, speaker=speaker)
    with pytest.raises(mri_inv.MriInvError, match="its one head is not that of m1"):
        mri_inv.load_run(causal_run.folder, speaker="m1")


def test_a_head_streams_as_it_predicts(joint, speech):
    run = joint.head("m1")
    whole = run.predict(speech).frames
    stream = mri_inv.Stream(run, speech.sample_rate)
    parts = [*map(stream.push, np.array_split(speech.samples, 9)), stream.finish()]
    late = (np.concatenate([each.frames for each in parts]) - whole)[len(whole) // 2 :]
    assert late.std() < 0.2 * whole.std(0).mean()


def test_a_new_speaker_is_never_worse_than_afresh_on_validation_data(joint, people, tmp_path):
    speaker = mri_inv.open_speaker(people, "f2")
    fresh = mri_inv.fit(speaker, "causal", settings=QUICK, out=tmp_path / "fresh")
    started = mri_inv.fit(speaker, start=joint.folder, out=tmp_path / "started")
    assert started.manifest.choices["trunk"] == "used"
    assert started.state["head.error"] < fresh.state["error"]
    with pytest.raises(mri_inv.MriInvError, match="does not say what its trunk has learnt"):
        mri_inv.fit(speaker, start=started, out=tmp_path / "again")


@pytest.mark.parametrize("head", ["", "heads/f1"])
def test_a_trunk_that_has_learnt_the_test_data_is_refused(joint, people, head, tmp_path):
    speaker, settings = mri_inv.open_speaker(people, "m1"), {"test_fraction": 0.5}
    with pytest.raises(mri_inv.MriInvError, match=r"m1: it has learnt from what this fit would"):
        mri_inv.fit(speaker, start=joint.folder / head, settings=settings, out=tmp_path)


def test_a_single_run_starts_a_speaker_of_other_coils_and_is_dropped_if_no_help(coils, tmp_path):
    anna, bo = (mri_inv.open_speaker(coils, name) for name in ("anna", "bo"))
    start = mri_inv.fit(anna, "causal", settings=QUICK, out=tmp_path / "anna")
    fresh = mri_inv.fit(bo, "causal", settings=QUICK, out=tmp_path / "fresh")
    assert (
        mri_inv.fit(bo, start=start, out=tmp_path / "bo").state["head.error"] < fresh.state["error"]
    )
    start.arrays["model.code.axes"][:] = 0
    useless = mri_inv.fit(bo, start=replace(start), out=tmp_path / "useless")
    assert useless.manifest.choices["trunk"] == "no help"
    assert useless.metrics["test"]["rmse"] == pytest.approx(fresh.metrics["test"]["rmse"], rel=1e-3)


def test_on_a_cluster_it_resumes_and_its_report_names_nobody(coils, tmp_path, monkeypatch, caplog):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "n_workers": 1}
    fit_dataset, fitted = fitting.fit_dataset, []

    def stopped_once(dataset, *arguments, **keywords):
        fitted.append(dataset.repaired.speaker.name)
        if fitted.count("Bo") == 1 and fitted[-1] == "Bo":
            raise mri_inv.MriInvError("stopped")
        return fit_dataset(dataset, *arguments, **keywords)

    monkeypatch.setattr(fitting, "fit_dataset", stopped_once)
    with distributed.LocalCluster(**options, threads_per_worker=1, protocol="tcp") as cluster:
        asked = {"settings": QUICK, "out": tmp_path, "scheduler": cluster.scheduler_address}
        with pytest.raises(mri_inv.MriInvError, match="speaker Bo: stopped"):
            mri_inv.fit_joint(coils, "all", **asked)
        monkeypatch.setattr(fitting.trunk, "fit_trunk", lambda *_: pytest.fail("fitted again"))
        with caplog.at_level(logging.WARNING, "mri_inv"):
            joint = mri_inv.fit_joint(coils, "all", **asked)
    assert sorted(fitted) == ["Anna", "Bo", "Bo"]
    assert "Left out speaker Cy" in caplog.text
    assert [len(joint.head(name).target.channels) for name in ("anna", "bo")] == [12, 6]
    sendable = [tmp_path / "report.html", tmp_path / "results.txt", *tmp_path.glob("tables/*")]
    assert not any("Anna" in each.read_text(encoding="utf-8") for each in sendable)
    assert "heads/anna/report-private.html" in (tmp_path / "report-private.html").read_text("utf-8")
    assert not (tmp_path / "unfinished").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("f1,m1 --model arch2", "give --model sequence or causal"),
        ("f1,F1", "named twice"),
        ("f1,m1 --hold-out m1", "named twice"),
        ("all --hold-out f1,m1,f2", "no speaker is named to learn from"),
        ("f1,m9", "no speaker m9"),
        ("f1,m1 --start x", "--start adapts a run to one speaker"),
    ],
)
def test_a_joint_fit_that_cannot_be_is_refused_at_once(people, words, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        main(["fit", "speaker", *words.split(), "--corpus", str(people), "--out", str(tmp_path)])


@pytest.mark.parametrize("seconds", [3, 12, 1000])
def test_a_share_keeps_to_its_seconds_and_its_part(corpus, seconds):
    dataset = prepare(mri_inv.open_speaker(corpus, "f1"), mri_inv.DataSettings(), Cache())
    train = dataset.split.of("train")
    taken = [each for _, each in some_stretches(dataset, ("train",), seconds)]
    every = sum(each.end - each.start for each in train)
    assert 0.5 <= sum(each.end - each.start for each in taken) / min(seconds, every) <= 1.001
    for each in dataset.split.of("valid", "test"):
        own = (e for e in taken if e.recording == each.recording)
        assert all(e.end <= each.start or e.start >= each.end for e in own)
