"""The timed phones of a sound, from its text, its labels, or the listener's ear."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.core.recording import Label, Sound
from mri_inv.features import alignment
from mri_inv.features.dictionary import pronounce

Hear = Callable[[], np.ndarray]
"""Gives the listener's `(N, 40)` probabilities for a sound, once they are sure to be needed."""

_LEAST_AGREEMENT = 0.2


def timed_phones(
    sound: Sound, name: str, text: str | None = None, hear: Hear | None = None
) -> tuple[Label, ...]:
    """Those of `text`, or else whichever are heard. Either way they are model-labelled."""
    words = None if text is None else pronounce(text)
    try:
        if words:
            alignment.check_alignable(sound.seconds)
        heard = (hear or partial(alignment.hear_phones, sound))()
        if not words:
            return alignment.decode(heard, sound.seconds)
        labels = alignment.align(heard, words, sound.seconds)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    if alignment.agreement(heard, labels) < _LEAST_AGREEMENT:
        log.warning("%s: it sounds little like the text, so the timing may be wrong", name)
    return labels


def known_phones(labels: Sequence[Label], hear: Hear, name: str) -> np.ndarray | None:
    """The `(N, 40)` phones that guide a prediction; None, with a note, if they are not English."""
    if alignment.in_english(labels):
        return alignment.probabilities(labels, hear())
    log.warning(
        "%s: its labels are not English phones in ARPAbet, the IPA or SAMPA, so they do not guide "
        "the prediction",
        name,
    )
    return None
