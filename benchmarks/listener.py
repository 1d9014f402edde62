"""How often the listener names the right phone in flite's voices, which it never learnt from."""

import subprocess
from itertools import pairwise

import numpy as np

from benchmarks.results import show
from benchmarks.work import WORK
from mri_inv import Label, read_audio
from mri_inv.features.conditioning import Conditioning, condition
from mri_inv.features.listener import Listener
from mri_inv.features.phones import PHONES

VOICES = ("slt", "rms", "awb", "kal16")
TEXT = (
    "The young judge thought about moving five cheap books. She would usually bring her father a "
    "dozen green apples. Put the toy on top of that high shelf. Sam can never catch a big goose. "
    "We made a long voyage through rough weather. Keep your black cap in the back of my van."
)


def spoken(voice):
    """The sound, and its timed phones."""
    WORK.mkdir(parents=True, exist_ok=True)
    words = ["flite", "-voice", voice, "-psdur", "-t", TEXT, "-o", path := WORK / f"{voice}.wav"]
    said = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    names, ends = zip(*(each.split(":") for each in said.split()), strict=True)
    edges = pairwise(map(float, [0, *ends]))
    phones = (name.replace("ax", "ah").replace("pau", "") for name in names)
    return read_audio(path), [Label(*span, name) for span, name in zip(edges, phones, strict=True)]


def share_right(listener, sound, labels):
    heard = listener.phones(condition(sound, Conditioning(16_000, 8000))).values.argmax(1)
    middles = {
        round((e.start + e.end) / 2 * listener.frame_rate): e.phone for e in labels if e.phone
    }
    return np.mean([PHONES[heard[row]] == phone for row, phone in middles.items()])


def main():
    speech = [spoken(voice) for voice in VOICES]
    rows = [
        [form, *(f"{share_right(Listener(form == 'Wide'), *each):.0%}" for each in speech)]
        for form in ("Streaming", "Wide")
    ]
    show("Phones named rightly", ["Form", *(f"`{voice}`" for voice in VOICES)], rows)
