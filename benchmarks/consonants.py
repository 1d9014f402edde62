"""Closures in voices that no model has learnt from.

Run `python -m benchmarks consonants [--read FOLDER]`. It needs flite. FOLDER holds real speech, and
for each file a TextGrid of the same name. With MRI_INV_TEST_DATA, runs fitted on `lac` are added.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import mri_inv
from benchmarks import listener
from benchmarks.results import show
from benchmarks.work import RUNS
from mri_inv.core.example import Trial
from mri_inv.corpus.labels import read_labels
from mri_inv.evaluation.closures import score_closures
from mri_inv.features.alignment import in_english
from mri_inv.run.words import timed_phones

FILES_OF_A_READER = 8
HEADER = ["p b m", "t d n ch jh", "k g ng", "Invented", "Nasal wider"]


def real_speech(folder):
    """The last few files of each reader. Settings were chosen on the first."""
    sounds, readers = {path.stem: path for path in folder.rglob("*.flac")}, {}
    for path in sorted(folder.rglob("*.TextGrid")):
        readers.setdefault(path.stem.split("-")[0], []).append(path)
    for path in (each for paths in readers.values() for each in paths[-FILES_OF_A_READER:]):
        yield mri_inv.read_audio(sounds[path.stem]), read_labels(path)


def fitted_on_lac(model):
    if not (folder := RUNS / f"lac-{model}-whole").exists():
        corpus = Path(os.environ["MRI_INV_TEST_DATA"], "span")
        speaker = mri_inv.open_speaker(corpus, "lac", pixel_mm=2.9)
        mri_inv.fit(speaker, model, out=folder, settings={"test_fraction": 0})
    return mri_inv.load_run(folder)


def scored(run, speech, look):
    trials, widths = [], []
    for sound, labels in speech:
        prediction = run.predict(sound).looking(look)
        own = run.profile.widths(prediction.sharp.reshape(len(prediction.times), -1))
        named = zip(labels, in_english(labels), strict=True)
        phones = tuple(replace(each, phone=name) for each, name in named if each.phone and name)
        mask = np.ones(len(own), bool)
        trials.append(Trial("", "", own, own, prediction.times, mask, phones=phones))
        widths.append(np.stack([own, own], 1))
    return score_closures(trials, widths, "mm").predicted


def cells(gestures):
    places = gestures.closures.values()
    invented = sum(each.invented for each in places) / sum(each.others for each in places)
    shares = [*(each.hit / each.due for each in places), invented, gestures.nasality.wider]
    return [f"{share:.0%}" for share in shares]


def timing(speech):
    """How far the starts of words lie from the labels' when the text is given, in ms."""
    errors = []
    for sound, labels in speech:
        theirs = {each.word_number: each for each in reversed(labels) if each.word}
        words = [theirs[number] for number in sorted(theirs)]
        try:
            timed = timed_phones(sound, "", " ".join(each.word for each in words))
        except mri_inv.MriInvError:
            continue  # a name that the dictionary lacks
        ours = {each.word_number: each.start for each in reversed(timed) if each.word}
        errors += [abs(ours[number] - each.start) for number, each in enumerate(words)]
    return len(errors), *(1000 * np.percentile(errors, [50, 95])).round()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--read", type=Path, help="FLAC files and their TextGrids")
    folder = parser.parse_args().read
    voices = {"Synthetic voices": [listener.spoken(voice) for voice in listener.VOICES]}
    voices |= {"Real readers": list(real_speech(folder))} if folder else {}
    builtin = mri_inv.load_run("builtin")
    runs = {
        "`builtin`": (builtin, "sharp"),
        "`builtin`, live": (builtin.for_streams(), "sharp"),
        "`builtin-avatar`": (mri_inv.load_run("builtin-avatar"), "sharp"),
    }
    if os.environ.get("MRI_INV_TEST_DATA"):
        runs |= {
            f"`{name}` on `lac`": (fitted_on_lac(name), "sharp") for name in ("causal", "sequence")
        }
        runs["The same, `--look mean`"] = fitted_on_lac("sequence"), "mean"
    for title, speech in voices.items():
        scores = {name: scored(run, speech, look) for name, (run, look) in runs.items()}
        tokens = [str(each.due) for each in scores["`builtin`"].closures.values()]
        rows = [[name, *cells(each)] for name, each in scores.items()]
        show(title, ["Run", *HEADER], [*rows, ["Tokens", *tokens, "", ""]])
    if folder:
        print(
            "\n{} words start a median {} ms from their labels, and 95% within {}".format(
                *timing(voices["Real readers"])
            )
        )
