"""Folders of sounds as one table and as Praat's objects, read back by R and Praat."""

import shutil
import subprocess

import numpy as np
import pandas
import pytest
import soundfile

import mri_inv
from mri_inv.cli import main
from mri_inv.corpus.textgrid import write_textgrid

NAMES = ["=ü.wav", "anna/a.wav", "bo/a.flac"]
LABELS = [mri_inv.Label(0.2, 0.5, "ʃ", "she"), mri_inv.Label(0.5, 0.505, "i", "she")]


def run(*words):
    main([str(word) for word in words])


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="module")
def sounds(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for index, name in enumerate(NAMES):
        (folder / name).parent.mkdir(exist_ok=True)
        soundfile.write(folder / name, speech.samples[: 30_000 + 9000 * index], speech.sample_rate)
    write_textgrid(folder / "bo/a.TextGrid", LABELS, 1)
    (folder / "anna/broken.wav").write_text("no sound")
    (folder / "anna/._a.wav").write_text("what macOS leaves behind")
    return folder


@pytest.fixture(scope="module")
def made(sounds, tmp_path_factory):
    out = tmp_path_factory.mktemp("made")
    tables = ["--table", out / "all.csv", "--tokens", out / "tokens.csv"]
    with pytest.raises(SystemExit, match=r"1 of 4 files could not be used:\n  \S*broken.wav"):
        run("predict", "builtin", sounds, *tables, "--praat", out, "-o", out / "x.csv")
    return out


def test_a_folder_becomes_one_table_with_each_files_own_numbers(made, sounds, builtin):
    table = pandas.read_csv(made / "all.csv")
    assert list(table) == ["file", "time (s)", "region", "predicted (mm)", "word", "phone"]
    assert table.file.unique().tolist() == ["'=ü.wav", *NAMES[1:]]
    for name in NAMES[1:]:
        wide = table[table.file == name].pivot(columns="region", index="time (s)")["predicted (mm)"]
        alone = builtin.predict(sounds / name).traces
        np.testing.assert_allclose(wide[alone.columns], alone, atol=1e-4)
        np.testing.assert_allclose(wide.index, alone.index)
    spoken = table[table.phone == "ʃ"]
    assert set(spoken.file) == {"bo/a.flac"}
    assert (spoken["time (s)"].min(), spoken["time (s)"].max()) == (0.21, 0.49)
    assert {path.stem for path in made.glob("x*")} == {"x-=ü", "x-anna-a", "x-bo-a"}


def test_tokens_summarise_the_frames_in_them(made):
    table, tokens = (pandas.read_csv(made / name) for name in ("all.csv", "tokens.csv"))
    assert dict(tokens.groupby("file").labels.max())["anna/a.wav"] == "model-labelled"
    long, brief = tokens.query("file == 'bo/a.flac' and region == 'lips'").to_dict("records")
    lips = table.query("file == 'bo/a.flac' and region == 'lips'").set_index("time (s)")
    inside = lips["predicted (mm)"].loc[0.2:0.5]
    found = [long[f"predicted {how} (mm)"] for how in ("least", "middle", "mean", "most")]
    assert found == pytest.approx(
        [inside.min(), inside[0.35], inside.mean(), inside.max()], abs=1e-3
    )
    assert (brief["labels"], brief["predicted mean (mm)"]) == (
        "given",
        lips["predicted (mm)"][0.51],
    )


def test_r_reads_the_table(made):
    script = """
        t <- read.csv("all.csv", check.names = FALSE, fileEncoding = "UTF-8-BOM")
        cat(names(t)[1], nrow(t), sum(t$phone == "\\u0283"), sum(t[["predicted (mm)"]]))
    """
    words = [program("env"), "LC_ALL=C.UTF-8", program("Rscript"), "-e", script]
    first, *numbers = subprocess.check_output(words, cwd=made, text=True).split()
    table = pandas.read_csv(made / "all.csv")
    expected = [len(table), 15 * 5, table["predicted (mm)"].sum()]
    assert (first, [*map(float, numbers)]) == ("file", pytest.approx(expected))


def test_praat_reads_the_traces_and_the_closures(made, sounds, builtin, tmp_path):
    lips = builtin.predict(sounds / "anna/a.wav").traces["lips"]
    (script := tmp_path / "read.praat").write_text(f"""
        grid = Read from file: "{made}/anna/a.TextGrid"
        name$ = Get tier name: 2
        appendInfoLine: name$
        Read from file: "{made}/anna/a.Collection"
        for frame to {len(lips)}
            selectObject: "RealTier lips"
            width = Get value at time: (frame - 0.5) / 50
            selectObject: grid
            interval = Get interval at time: 2, (frame - 0.5) / 50
            label$ = Get label of interval: 2, interval
            appendInfoLine: width, " ", label$ = "closed"
        endfor
    """)
    output = subprocess.check_output([program("praat"), "--run", script], text=True)
    name, *rows = output.splitlines()
    widths, closed = np.loadtxt(rows).T
    assert name == "lips (predicted)"
    np.testing.assert_allclose(widths, lips, atol=1e-4)
    assert closed.tolist() == (lips < 1).tolist()
    assert 0 < closed.mean() < 1


def test_files_for_praat_go_beside_the_sounds_but_replace_no_labels(sounds, tmp_path):
    own = shutil.copytree(sounds, tmp_path / "own")
    before = (own / "bo/a.TextGrid").read_bytes()
    with pytest.raises(SystemExit, match=r"a\.TextGrid: it is already there"):
        run("predict", "builtin", own / "bo", "--praat", own / "bo", "--overwrite")
    assert (own / "bo/a.TextGrid").read_bytes() == before
    run("predict", "builtin", own / "anna/a.wav", "--praat", own / "anna")
    assert {path.name for path in own.glob("anna/a.*")} == {"a.wav", "a.TextGrid", "a.Collection"}


def test_evaluate_tables_each_recording_on_its_own_clock(mri_run, corpus, tmp_path):
    run("evaluate", mri_run.folder, "--table", tmp_path / "a.csv", "--tokens", tmp_path / "b.csv")
    table, tokens = (pandas.read_csv(tmp_path / name) for name in ("a.csv", "b.csv"))
    assert list(table)[3:] == ["predicted (mm)", "actual (mm)", "word", "phone", "part"]
    (test,) = mri_run.manifest.split.of("test")
    assert (set(table.file), set(table.part)) == ({test.recording}, {"test"})
    assert table["time (s)"].between(test.start, test.end).all()
    labels = next(corpus.rglob(f"{test.recording}.trans"))
    said = np.loadtxt(labels, str, delimiter=",", usecols=range(3))
    said = said[(said[:, 2] != "sil") & (said[:, 0].astype(float) > test.start)]
    lips = tokens[tokens.region == "lips"]
    assert lips.phone.tolist() == said[: len(lips), 2].tolist()
    np.testing.assert_allclose(lips["start (s)"], said[: len(lips), 0].astype(float))


def test_a_sound_that_the_run_has_met_says_what_was_learnt(mri_run, corpus):
    (test,) = mri_run.manifest.split.of("test")
    table = mri_run.predict(next(corpus.rglob(f"MRI/**/{test.recording}.wav"))).to_frame()
    assert {"train", "test", ""} <= set(table.part)
    assert (table.part == "test").equals(table["time (s)"].between(test.start, test.end))
