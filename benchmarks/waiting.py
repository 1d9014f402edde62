"""Contests in what users wait for between fits: predicting, starting up, and large inputs."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import av
import cv2
import numpy as np
import soundfile

import mri_inv
from benchmarks import work
from benchmarks.contest import Contest, command, require, timed
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing import copies

_OUT = work.WORK / "out"
_MINUTE = 12
"""Sentences of the phantom."""


def _run(model, kind="mri"):
    """A model is as large after a minute of speech as after half an hour."""
    return mri_inv.load_run(model) if model == "builtin" else work.run(model, kind, _MINUTE)


def frames(model, target, seconds=60):
    run, audio = _run(model), work.speech(seconds)

    def check(frames, _):
        whole = len(frames) == round(seconds * run.target.fps) and np.isfinite(frames).all()
        return require(whole, f"{len(frames):,} frames")

    name = f"{seconds} s of audio to frames, `{model}`"
    return Contest(name, lambda: run.predict(audio).frames, "real time", seconds, target, check)


def video(kind, target, seconds):
    run, audio = _run("sequence", kind), work.speech(seconds)

    def ours():
        return run.predict(audio).save(_OUT / "x.mp4", overwrite=True)

    name = f"{seconds} s of audio to MP4, {'MRI' if kind == 'mri' else 'avatar'}"
    return Contest(name, ours, "real time", seconds, target, lambda *_: _decoded(seconds))


def short_clip(model, imports):
    words = "predict", _run(model).folder, work.speech(3), "-o", _OUT / "x.mp4", "--overwrite"
    return Contest(
        f"`predict`, 3 s to MP4, `{model}`, whole process",
        lambda: command(*words),
        f"{imports} x `import torch`",
        lambda: [_python("import torch") for _ in range(imports)],
        1,
        lambda *_: _decoded(3),
    )


def help_page():
    def check(text, _):
        return require("predict" in text, "lists the commands")

    allowed = min(timed(lambda: _python("pass"))[0] for _ in range(5)) + 0.3
    name, rival = "`--help`", "`python -c pass` + 0.3 s"
    return Contest(name, lambda: command("--help"), rival, allowed, 1, check, repeats=9)


def first_check():
    def ours():
        return _with_empty_cache("check", "speaker", "f1", "--corpus", work.corpus(), "--json")

    def check(text, _):
        rows = json.loads(text)["recordings"]
        placed = sum(None not in (row["head_shift"], row["audio_offset"]) for row in rows)
        return require(placed == 92, f"{placed} files aligned and synchronised")

    return Contest("`check` of 92 files, empty cache", ours, "allowed", 30, 1, check, repeats=0)


def first_fit(model, seconds, sentences=_MINUTE, most_bytes=0):
    """It leaves the run that other benchmarks use."""
    folder = work.RUNS / f"mri-{sentences}-{model}"
    corpus = work.corpus(sentences)

    def ours():
        shutil.rmtree(folder, ignore_errors=True)
        words = "fit", "speaker", "f1", "--corpus", corpus, "--model", model
        _with_empty_cache(*words, "--out", folder)

    def check(*_):
        explained = mri_inv.load_run(folder).metrics["test"]["explained"]
        return require(explained > 0, "with its report")

    name = f"`fit --model {model}`, {sentences} sentences, empty cache"
    return Contest(name, ours, "allowed", seconds, 1, check, repeats=0, most_bytes=most_bytes)


def second_fit():
    words = "fit", "speaker", "f1", "--corpus", work.corpus(), "--model", "linear"

    def fitted(how):
        shutil.rmtree(_OUT / "run", ignore_errors=True)
        how(*words, "--out", _OUT / "run")
        return (_OUT / "run" / "model.safetensors").read_bytes()

    def check(second, first):
        return require(first == second, "the same weights")

    name = "A second `fit --model linear`, with its report"
    first, second = (lambda: fitted(_with_empty_cache)), (lambda: fitted(command))
    return Contest(name, second, "the first", first, 1, check, repeats=1)


def hour():
    words = "predict", _run("arch2").folder, work.speech(3600), "-o", _OUT / "x.npz"

    def check(*_):
        with np.load(_OUT / "x.npz") as saved:
            return require(len(saved["times"]) == 83_448, "83,448 frames")

    name = "`predict`, an hour to `.npz`, `arch2`"
    return Contest(
        name, lambda: command(*words, "--overwrite"), "real time", 3600, 20, check, repeats=0
    )


def tenfold():
    """The phantom's recordings ten times over, so that they need not be simulated or decoded."""
    usual = work.speaker()
    repeated = [
        replace(each, name=f"{each.name}-{n}") for each in usual.recordings for n in range(10)
    ]
    settings = {"rbm.epochs": 2, "tuning.epochs": 1, "sync": "none", "align": "none"}

    def fitted(speaker):
        shutil.rmtree(_OUT / "run", ignore_errors=True)
        # Otherwise `fit` would see that they are copies, and use one of each.
        with mock.patch.object(copies, "find_overlaps", return_value=()):
            run = mri_inv.fit(speaker, settings=settings, out=_OUT / "run")
        used = {stretch.recording for stretch in run.manifest.split.stretches}
        return run.manifest.fit_seconds, len(used)

    def check(ours, _):
        longer, used = ours
        description = f"training alone takes {longer / training:.1f} times as long"
        return require(used == len(repeated), description)

    fitted(usual)
    seconds, (training, _) = timed(lambda: fitted(usual))
    return Contest(
        "`fit` on 4,600 sentences, 2 + 1 epochs, with its report",
        lambda: fitted(replace(usual, recordings=tuple(repeated))),
        "11 x 460 sentences",
        11 * seconds,
        1,
        check,
        repeats=0,
        most_bytes=3e9,
    )


def big_scan(model):
    """52 s of the phantom, enlarged."""
    if not (folder := work.WORK / "big" / "anna").exists():
        folder.mkdir(parents=True)
        take = simulate_take(sentences=11)
        sound, count = take.sound, round(52 * take.movie.fps)
        frames = [cv2.resize(each, (512, 512)) for each in take.movie.frames[:count]]
        np.save(folder / "a.npy", frames)
        soundfile.write(
            folder / "a.wav", sound.samples[: 52 * sound.sample_rate], sound.sample_rate
        )

    def ours():
        shutil.rmtree(_OUT / "run", ignore_errors=True)
        words = "fit", "speaker", "anna", "--corpus", folder, "--fps", 23.18, "--model", model
        return _with_empty_cache(*words, "--out", _OUT / "run")

    def check(*_):
        return require(mri_inv.load_run(_OUT / "run").manifest.beats_mean, "with its report")

    name = f"`fit --model {model}`, 52 s at 512 x 512, empty cache"
    return Contest(name, ours, "real time", 52, 1, check, repeats=0, most_bytes=2e9)


def fifty_files():
    samples, rate = soundfile.read(whole := work.speech(100))
    (folder := work.WORK / "fifty").mkdir(exist_ok=True)
    for index, piece in enumerate(np.split(samples, 50)):
        soundfile.write(folder / f"{index}.wav", piece, rate)

    def rows(audio):
        command("predict", "builtin", audio, "--table", _OUT / "all.csv", "--overwrite")
        return len((_OUT / "all.csv").read_bytes().splitlines()) - 1

    def check(ours, theirs):
        return require(ours == theirs, f"{ours:,} rows")

    name = "`predict builtin --table`, 50 files of 2 s"
    return Contest(
        name, lambda: rows(folder), "one of 100 s", lambda: rows(whole), 0.5, check, repeats=1
    )


def demo():
    def ours():
        shutil.rmtree(_OUT / "demo", ignore_errors=True)
        return _with_empty_cache("demo", "--out", _OUT / "demo")

    def check(text, _):
        return require("clearly better" in text, "with intervals")

    return Contest("`demo`, empty cache", ours, "allowed", 80, 1, check, repeats=0)


def _python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def _with_empty_cache(*words):
    shutil.rmtree(_OUT / "cache", ignore_errors=True)
    with mock.patch.dict("os.environ", MRI_INV_CACHE=str(_OUT / "cache")):
        return command(*words)


def _decoded(seconds):
    with av.open(_OUT / "x.mp4") as file:
        stream = file.streams.video[0]
        length = float(stream.frames / stream.average_rate)
        return require(abs(length - seconds) < 0.05, f"{stream.frames:,} frames")
