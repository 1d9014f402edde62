"""Teaching one trunk from a share of each speaker's recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.example import Example, Features
from mri_inv.core.target import TrackTarget
from mri_inv.features.listener import Listener
from mri_inv.models.scaling import Scaling
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.temporal.trunk import in_speech, trunk_state
from mri_inv.models.training import Checkpoints, Job, State
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.run.fit import profile_of
from mri_inv.run.sampling import some_examples

SECONDS = 7200
"""The most that it learns from, of all speakers together and with their altered copies."""

_VALIDATION_SHARE = 0.1


class Share(NamedTuple):
    """One speaker's examples. Their targets are traces, with unit variance in speech."""

    traces: list[str]
    train: list[Example]
    valid: list[Example]


def trunk_settings(head: Ensemble) -> Ensemble:
    """It reads no spectra, which differ from voice to voice, and learns no validation data."""
    return replace(head, layer_scales=(*head.layer_scales[:-1], (0.0, 0.0)), refit=False)


def share_of(dataset: Dataset, listener: Listener, seconds: float) -> Share:
    train = some_examples(dataset, listener, "train", seconds, altered=True)
    valid = some_examples(dataset, listener, "valid", _VALIDATION_SHARE * seconds)
    profile = profile_of(dataset, train)

    def traced(example: Example) -> Example:
        features, *variants = map(_halved, [example.features, *example.variants])
        traces = profile.traces(example.targets.astype(np.float32))
        return replace(example, features=features, variants=variants, targets=traces)

    train, valid = ([*map(traced, part)] for part in (train, valid))
    scaling = Scaling.z_score(np.concatenate([each.targets[in_speech(each)] for each in train]))
    scaled = ([replace(e, targets=scaling.apply(e.targets)) for e in p] for p in (train, valid))
    return Share(list(profile.traced), *scaled)


def fit_trunk(
    settings: Ensemble, shares: Mapping[str, Share], seed: int, device: str, stages: Checkpoints
) -> State:
    """On the traces that all speakers have."""
    first, *others = shares.values()
    if not (names := [name for name in first.traces if all(name in e.traces for e in others)]):
        raise InputError(f"{', '.join(shares)} have no channel in common; fit them apart")

    def common(share: Share, examples: Sequence[Example]) -> list[Example]:
        columns = [share.traces.index(name) for name in names]
        return [replace(each, targets=each.targets[:, columns]) for each in examples]

    train = [each for share in shares.values() for each in common(share, share.train)]
    valid = [each for share in shares.values() for each in common(share, share.valid)]
    target = TrackTarget(tuple(names), Fraction(settings.frame_rate), "traces")
    return trunk_state(settings.fit(train, valid, Job(target, seed, device, stages)), names)


def _halved(features: Features) -> Features:
    return Features(features.values.astype(np.float16), features.times.copy())
