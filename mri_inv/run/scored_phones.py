"""The phones that a test recording is scored by, whatever its corpus knows of them."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.core.recording import Label
from mri_inv.corpus.labels import read_transcript
from mri_inv.features.alignment import hear_phones, in_english
from mri_inv.features.listener import Listener
from mri_inv.features.phones import SILENCE
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.repair import sound_of
from mri_inv.run.words import timed_phones

Labels = tuple[Label, ...]


def phones_of(
    dataset: Dataset, checked: CheckedRecording, *, by_ear: bool
) -> tuple[Labels, Labels]:
    """Its labels, timed from its text if need be, and the same as English phones.

    Failing those, the English phones are found `by_ear`, or there are none.
    """
    name, source = checked.info.name, checked.recording.labels
    sound = cache(partial(sound_of, checked.recording))

    def hear() -> np.ndarray:
        key = ("phones", checked.info.audio_digest, Listener().pinned())
        return dataset.repaired.cache.get(key, lambda: {"heard": hear_phones(sound())})["heard"]

    labels = dataset.labels.get(name, ())
    try:
        if source and not labels and (text := read_transcript(source)):
            labels = timed_phones(sound(), name, text, hear)
    except InputError as error:
        log.info("%s is scored without its text: %s", name, error)
    if not by_ear:
        return labels, ()
    if not (names := in_english(labels)):
        return labels, timed_phones(sound(), name, hear=hear)
    pairs = zip(labels, names, strict=True)
    return labels, tuple(
        replace(e, phone=phone) for e, phone in pairs if phone and phone != SILENCE
    )
