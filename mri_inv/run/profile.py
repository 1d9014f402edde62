"""What a run keeps of its speaker."""

from collections.abc import Sequence

import numpy as np

from mri_inv.core.example import Example, mean_target
from mri_inv.core.target import ImageTarget
from mri_inv.evaluation.regions import read_regions
from mri_inv.evaluation.tract import place_tract
from mri_inv.features.voice import fit_voice
from mri_inv.models.training import State, add_prefix
from mri_inv.preprocessing import fingerprints
from mri_inv.preprocessing.copies import fingerprints_of
from mri_inv.preprocessing.dataset import Dataset

_SAMPLE_FRAMES = 2000


def speaker_arrays(dataset: Dataset, sample_rate: int, train: Sequence[Example]) -> State:
    """What a `SpeakerProfile`, the scores and later recordings need to know of the speaker."""
    target, head, regions = (
        dataset.repaired.target,
        dataset.repaired.head,
        dataset.settings.regions,
    )
    step = sum(len(example.times) for example in train) // _SAMPLE_FRAMES + 1
    sample = np.concatenate([example.targets[example.mask][::step].copy() for example in train])
    voice = fit_voice(dataset.speech_levels(sample_rate))
    arrays = {"mean": mean_target(train)} | add_prefix(voice._asdict(), "voice")
    prints = fingerprints_of(dataset.repaired, dataset.repaired.paired)
    arrays |= add_prefix(fingerprints.to_arrays(prints), "fingerprints")
    if isinstance(target, ImageTarget) and head:
        reference = {
            "image": head.reference.image,
            "deviation": head.reference.deviation,
        }
        arrays |= {"head": head.mean} | add_prefix(reference, "reference")
        overrides = read_regions(regions, target.crop) if regions else None
        if tract := place_tract(sample.reshape(-1, *target.shape), target.pixel_mm, overrides):
            arrays |= add_prefix(tract.to_arrays(), "tract")
    else:
        arrays["positions"] = sample
    return arrays
