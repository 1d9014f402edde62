"""Every command's every output, pointed at what belongs to the user."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import soundfile

import mri_inv
from mri_inv.cli import app, main
from mri_inv.core.outputs import MARK
from mri_inv.run import demo

SPEAKER = "speaker f1 --corpus {corpus}"
WORDS = {
    "demo": "",
    "simulate": "--sentences 1",
    "download": "usc75 --speakers sub001",
    "check": SPEAKER,
    "landmarks": SPEAKER + " --import {landmarks}",
    "fit": SPEAKER + " --model mean",
    "compare": SPEAKER + " --models mean",
    "sweep": SPEAKER + " --models mean",
    "evaluate": "{run} --overwrite",
    "predict": "{run} {wav} --overwrite",
    "contrast": "{run} {wav} {wav} --overwrite",
    "live": "{run}",
    "export": "{run} --overwrite",
    "settings": "",
    "cache": "--clear",
}
"""How to run each command. A new one must be added here."""
INPUTS = {"RUN", "AUDIO", "--corpus", "--landmarks", "--offsets", "--split", "--regions"}
INPUTS |= {"--config", "--import", "--actual", "--labels", "--examples", "--start"}
INPUTS |= {"--praat"}  # It adds files to any folder, and is tested in test_tables.py.
"""Any other path that a command takes counts as an output."""

USERS_FILES = ("unfinished/plan.json", "cells/a", "stages/a", "entries/a.npz", "results.csv")
USERS_FILES += ("report.html", "tables/results.csv", "corpus/a", "take.mp4", ".lock")


def path_options():
    for command in (name for name in app if not name.startswith("-")):
        for argument in app[command].assemble_argument_collection():
            if re.search(r"\bpathlib\b", repr(argument.hint)) and argument.name not in INPUTS:
                yield command, argument.name


def run(*words):
    main([str(word) for word in words])


def contents(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def places(corpus, mri_run, speech, tmp_path_factory):
    """A corpus that bears no mark of ours, a run that was fitted on it, and a sound."""
    root = tmp_path_factory.mktemp("places")
    own = shutil.copytree(corpus / "MRI", root / "corpus", ignore=shutil.ignore_patterns("truth"))
    manifest = shutil.copytree(mri_run.folder, root / "run") / "run.json"
    text = re.sub(r'"corpus": ".*"', f'"corpus": "{own.as_posix()}"', manifest.read_text("utf-8"))
    manifest.write_text(text, "utf-8")
    soundfile.write(root / "x.wav", speech.samples[:9000], speech.sample_rate)
    landmarks = next(own.rglob("landmarks.csv"))
    return {"corpus": own, "run": root / "run", "wav": root / "x.wav", "landmarks": landmarks}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in USERS_FILES:
        (tmp_path / "mine" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "mine" / name).write_text("mine")
    return tmp_path / "mine"


def command_words(command, places):
    return [command, *(word.format(**places) for word in WORDS[command].split())]


def test_every_command_is_known_here():
    assert {name for name in app if not name.startswith("-")} == set(WORDS)
    assert {("simulate", "FOLDER"), ("fit", "--out"), ("check", "--page")} < set(path_options())


@pytest.mark.parametrize(("command", "option"), list(path_options()))
def test_no_output_touches_what_is_the_users(command, option, places, mine, monkeypatch):
    corpus = places["corpus"]
    (link := mine.with_name("link")).symlink_to(corpus / "Data")
    monkeypatch.setattr("mri_inv.corpus.remote.Host.zip_file", None)  # no host is ever asked
    if command in ("demo", "simulate", "download"):  # they read no corpus, and know only this one
        monkeypatch.setenv("MRI_INV_CORPUS", str(corpus))
    before = contents(mine, corpus, places["run"])
    for target in (
        *(mine, mine / "take.mp4", mine / "results.csv", mine / "take.mp4" / "new.npz"),
        *(mine / "report.html", corpus / "new.zip"),
        *(places["run"], places["run"] / "test.mp4", places["run"] / "report.html"),
        *(corpus, next(corpus.rglob("*.wav")), corpus / "new.npz", corpus / "Data/F1/avi/new.mp4"),
        *(link / "new.npz", link / ".." / "new.npz", mine / "new/../../link/new.npz"),
    ):
        with pytest.raises(SystemExit, match=r"^error: ") as stop:
            run(*command_words(command, places), *[option] * option.startswith("-"), target)
        assert ".part" not in stop.value.code
    assert contents(mine, corpus, places["run"]) == before


@pytest.mark.parametrize("variable", ["MRI_INV_CACHE", "MRI_INV_DATA"])
@pytest.mark.parametrize(
    "words",
    ["check --json", "landmarks", "cache", "predict -o x.npz", "evaluate"],
)
def test_our_own_folders_are_kept_out_of_a_corpus(variable, words, places, mine, monkeypatch):
    command, *options = words.split()
    before = contents(places["corpus"])
    monkeypatch.setenv(variable, str(places["corpus"] / "ours"))
    with suppress(SystemExit):
        run(*command_words(command, places), *options)
    assert contents(places["corpus"]) == before


def test_clearing_a_cache_that_is_the_users_folder_deletes_nothing(mine, monkeypatch):
    before = contents(mine)
    monkeypatch.setenv("MRI_INV_CACHE", str(mine))
    run("cache", "--clear")
    assert contents(mine) == before


def test_python_keeps_out_of_the_corpus_too(places, speech):
    loaded, inside = mri_inv.load_run(places["run"]), places["corpus"] / "new.npz"
    result = mri_inv.evaluate(loaded)
    checked = mri_inv.check(mri_inv.open_speaker(places["corpus"], "f1"))
    writers = (loaded.predict(speech).save, result.predictions().save, result.write_report)
    for write in (*writers, checked.write_page):
        with pytest.raises(mri_inv.MriInvError, match="nothing is written among the recordings"):
            write(inside)


def test_where_one_works_in_the_corpus_only_its_speakers_are_protected(
    places, tmp_path, monkeypatch
):
    shutil.copytree(places["corpus"] / "Data/F1", tmp_path / "F1")
    (tmp_path / "anna").mkdir()
    for file in (next(tmp_path.glob("F1/avi/*")), places["wav"]):
        shutil.copy(file, tmp_path / "anna" / f"one{file.suffix}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MRI_INV_CORPUS", ".")
    for name in ("x.mp4", "videos/a.mp4", "videos/b.mp4"):
        run("predict", places["run"], places["wav"], "-o", name)
    for name in ("F1/page.html", "F1/new/page.html", "anna/page.html"):
        with pytest.raises(SystemExit, match="among the recordings"):
            run("check", "speaker", "f1", "--page", name)
    (page := Path("runs/f1-check.html")).parent.mkdir()
    page.write_text("mine")
    for _ in range(2):
        run("check", "speaker", "f1")
    assert sorted(each.name for each in page.parent.iterdir()) == ["f1-check-2.html", page.name]
    assert page.read_text() == "mine"

    monkeypatch.chdir("anna")
    with pytest.raises(SystemExit, match="give --out a folder outside it"):
        run("fit", "speaker", "anna")


def test_an_earlier_export_is_not_replaced_while_it_is_the_input(places, tmp_path):
    words = ("-o", tmp_path / "x.mp4", "--overwrite")
    for _ in range(2):
        run("predict", places["run"], places["wav"], *words)
    with pytest.raises(SystemExit, match="one of the inputs"):
        run("predict", places["run"], tmp_path / "x.mp4", *words)


def test_a_report_replaces_an_earlier_one_whole(places, ema_run, tmp_path, monkeypatch):
    monkeypatch.setattr("mri_inv.viz.report.figures_of", lambda report: {})
    monkeypatch.setattr("mri_inv.run.reporting.Evaluation._write_videos", lambda *_: None)
    monkeypatch.setattr("mri_inv.viz.report._video", lambda path: ("", 1, 1))
    run("evaluate", ema_run.folder, "--report", tmp_path)
    assert (tmp_path / "tables/channels.csv").exists()
    with pytest.raises(SystemExit, match="or --overwrite"):
        run("evaluate", places["run"], "--report", tmp_path)
    run("evaluate", places["run"], "--report", tmp_path, "--overwrite")
    assert not (tmp_path / "tables/channels.csv").exists()
    assert "Pixel RMSE" in (tmp_path / "tables/results.csv").read_text("utf-8")


def test_a_stopped_demo_goes_on_in_its_folder(tmp_path, monkeypatch):
    def stop(speaker, *_, out, data):
        reached.append(out)
        raise KeyboardInterrupt

    reached = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "_SENTENCES", 1)
    monkeypatch.setattr(demo, "compare", stop)
    for out in (None, None, Path("demo")):
        with pytest.raises(KeyboardInterrupt):
            demo.demo(out)
    assert reached == [Path("demo/mri")] * 3
    assert sorted(each.name for each in Path("demo").iterdir()) == [MARK, "builtin.mp4", "corpus"]


def test_predict_keeps_out_of_another_corpus_that_its_input_comes_from(places, tmp_path):
    other = shutil.copytree(places["corpus"] / "Data/F1", tmp_path / "F1")
    wav = next(other.glob("wav/*"))
    for name in ("wav/x.csv", "avi/x.mp4"):
        with pytest.raises(SystemExit, match="among the recordings"):
            run("predict", places["run"], wav, "-o", other / name)
    shutil.rmtree(other / "avi")
    run("predict", places["run"], wav, "-o", other / "wav/x.npz")
    assert (other / "wav/x.npz").exists()
