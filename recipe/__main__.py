"""python -m recipe FOLDER

Train the listener from random weights. Repeat the command to resume it.
"""

import argparse
import logging
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from mri_inv.core.errors import MriInvError
from mri_inv.core.progress import log
from mri_inv.core.target import TrackTarget
from mri_inv.features.hardware import choose_device
from mri_inv.features.listener import Design, to_weights
from mri_inv.features.phones import PHONES
from mri_inv.models.training import Job, State
from recipe import sources
from recipe.lessons import make_lessons
from recipe.speech import lay_out
from recipe.store import Store
from recipe.synthesis import synthetic
from recipe.teacher import encode
from recipe.training import Lessons, Schedule, train

_READERS = {
    "books": sources.books,
    "learners": sources.learners,
    "orders": sources.orders,
    "prompts": sources.prompts,
}
_SHARES = {
    "books": 0.44,
    "learners": 0.19,
    "orders": 0.09,
    "prompts": 0.06,
    "en_US-ljspeech-medium": 0.045,
    "en_US-kristin-medium": 0.045,
    "en_US-john-medium": 0.06,
    "en_US-norman-medium": 0.055,
    "en_GB-cori-high": 0.015,
}
"""Of the training windows. Native English gets more than its length would give it."""


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path, help="holds speech/, and receives all that is made")
    parser.add_argument("--epochs", type=int, default=Schedule.epochs, help="of 25 steps each")
    parser.add_argument("--start", type=Path, help="go on from these weights")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    store, design, device = Store(options.folder), Design(), choose_device(options.device)
    job = Job(TrackTarget(PHONES, Fraction(50), "phones"), device=device, checkpoints=store)
    start = safetensors.numpy.load_file(options.start) if options.start else None
    lessons, schedule = _lessons(store, device), Schedule(options.epochs)
    network = train(lessons, design.mel, design.layers, schedule, job, start)
    store.save("listener", to_weights(design, network))
    for name, values in job.curves["listener"].items():
        log.info("Last loss, %s: %.3f", name, values[-1])
    log.info("Saved %s", options.folder / "listener.safetensors")


def _lessons(store: Store, device: str) -> Lessons:
    def read(name: str) -> State:
        log.info("Reading %s", name)
        return lay_out(_READERS.get(name, partial(synthetic, name=name))(store.folder / "speech"))

    speech = {name: store.get(f"speech-{name}", partial(read, name)) for name in _SHARES}
    samples = {name: each["samples"] for name, each in speech.items()}

    def teach() -> State:
        states = (store.get(f"states-{k}", partial(encode, v, device)) for k, v in samples.items())
        return make_lessons(list(speech.values()), [each["states"] for each in states])

    lessons = store.get("lessons", teach)
    odds = [np.full(len(each), _SHARES[name] / len(each)) for name, each in samples.items()]
    arrays = (np.concatenate([*samples.values()]), lessons["states"], lessons["phones"])
    return Lessons(*map(torch.from_numpy, (*arrays, np.concatenate(odds)[::50])))


try:
    main()
except MriInvError as error:
    raise SystemExit(error) from None
