"""The corpora and runs that benchmarks share. They are made once, under `build/benchmarks`.

Runs are kept by a digest of the code, so that none is reused once that has changed.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

import mri_inv
from mri_inv.core.digest import digest
from mri_inv.features.listener import SHIPPED
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.prepare import prepare

WORK = Path(__file__).parents[1] / "build" / "benchmarks"
_CODE = [*Path(mri_inv.__file__).parent.rglob("*.py"), *Path(__file__).parent.glob("*.py"), SHIPPED]
RUNS = WORK / "runs" / digest([each.read_bytes() for each in sorted(_CODE)])[:12]
os.environ["MRI_INV_CACHE"] = str(WORK / "cache")
os.environ["MRI_INV_DATA"] = str(WORK / "data")


def corpus(sentences=460):
    folder = WORK / f"phantom-{sentences}"
    return folder if (folder / "MRI").exists() else mri_inv.simulate(folder, sentences=sentences)


def speaker(kind="mri", sentences=460):
    return mri_inv.open_speaker(corpus(sentences), "f1", kind=kind)


def examples(front_end, kind="mri"):
    """The target, and the training and validation examples, of the 460-sentence phantom."""
    dataset = prepare(speaker(kind), mri_inv.DataSettings(), Cache())
    return dataset.repaired.target, *dataset.examples(front_end)


def run(model, kind="mri", sentences=460):
    """A run on the phantom with default settings. Delete its folder to fit it anew."""
    plugged = None if isinstance(model, str) else model
    folder = RUNS / f"{kind}-{sentences}-{getattr(model, 'name', model)}"
    if not (folder / "run.json").exists():
        mri_inv.fit(speaker(kind, sentences), model, out=folder)
    return mri_inv.load_run(folder, model=plugged)


@cache
def speech(seconds):
    """A WAV of speech that no run has heard, as a laptop saves it: 48 kHz, 16 bits.

    It starts just before a word, so that even a second holds some.
    """
    WORK.mkdir(parents=True, exist_ok=True)
    sound = (take := simulate_take(0, seed=1)).sound
    samples = soxr.resample(sound.samples, sound.sample_rate, 48_000)
    first_word = next(each.start for each in take.labels if each.word)
    samples = np.roll(samples, -round((first_word - 0.1) * 48_000))
    path = WORK / f"speech-{seconds}.wav"
    soundfile.write(path, np.resize(samples, seconds * 48_000), 48_000, "PCM_16")
    return path
