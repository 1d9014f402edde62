"""How a run follows a speaker whom it never met, by the widths of the airway."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mri_inv.core.recording import Sound
from mri_inv.core.time import times_to_samples
from mri_inv.evaluation.regions import REGIONS
from mri_inv.features.conditioning import condition
from mri_inv.features.listener import Listener
from mri_inv.models.temporal.trunk import in_speech
from mri_inv.preprocessing.dataset import Dataset, cut
from mri_inv.preprocessing.repair import sound_of
from mri_inv.run.fit import profile_of
from mri_inv.run.run import Run
from mri_inv.run.sampling import some_stretches

SECONDS = 120
"""The most of each voice that is scored."""


class Speech(NamedTuple):
    """A sound, some `(T,)` times in it at which there is speech, and the `(T, 5)` widths then."""

    sound: Sound
    times: np.ndarray
    widths: np.ndarray


def speech_of(dataset: Dataset, listener: Listener) -> list[Speech]:
    stretches = some_stretches(dataset, ("train", "valid", "test"), SECONDS)
    cuts = ((each, span, cut(dataset.whole(each, listener), span)) for each, span in stretches)
    usable = [each for each in cuts if each[2].mask.any()]
    profile, speech = profile_of(dataset, [example for *_, example in usable]), []
    for checked, span, example in usable:
        sound, rows = sound_of(checked.recording), in_speech(example)
        first, stop = times_to_samples(np.maximum([span.start, span.end], 0), sound.sample_rate)
        piece = Sound(sound.samples[first:stop].copy(), sound.sample_rate)
        times = example.times[rows] - first / sound.sample_rate
        speech.append(Speech(piece, times, profile.widths(example.targets[rows])))
    return speech


def follows(run: Run, speech: Sequence[Speech]) -> dict[str, float]:
    """The correlation of the shown and the actual width, at each region that both heads have."""
    shown = []
    for sound, times, _ in speech:
        pieces = run.predictor.pieces(condition(sound, run.manifest.conditioning), times)
        shown += [run.profile.widths(each.shown) for each in pieces]
    ours, true = np.concatenate(shown).T, np.concatenate([each.widths for each in speech]).T
    return {
        region: float(np.corrcoef(predicted, actual)[0, 1]) if predicted.std() else 0.0
        for region, predicted, actual in zip(REGIONS, ours, true, strict=True)
        if np.isfinite(predicted).all() and actual.std() > 0
    }
