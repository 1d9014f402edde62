"""A sound from the arrays that audio libraries give."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Sound
from mri_inv.corpus.channels import channel_weights
from mri_inv.corpus.limits import SAMPLE_RATES, check_rate, check_seconds

_NAME = "the sound"
_MOST_CHANNELS = 64


def is_list(values: Any) -> bool:
    """Whether it holds several sounds, and is no list of numbers or pair of samples and rate."""
    if isinstance(values, list | tuple):
        return not any(isinstance(each, Real) for each in values[:2])
    return isinstance(values, Iterator)


def sound_from(values: Any, sample_rate: float | None) -> Sound:
    """Integers have their type's full scale. Channels are mixed as those of a file are."""
    if isinstance(values, Sound):
        return values
    if isinstance(values, tuple | list) and sorted(map(np.ndim, values[:3])) in ([0, 1], [0, 2]):
        sample_rate, values = sorted(values, key=np.ndim)
    if (samples := np.asarray(values)).dtype.kind not in "fiu":
        raise InputError(
            f"cannot predict from {type(values).__name__} values; give the path of an audio file, "
            "or samples and their sample_rate"
        )
    if sample_rate is None or sample_rate != round(sample_rate):
        raise InputError(f"{_NAME}: give its sample_rate, as a whole number of Hz")
    check_rate(_NAME, rate := round(sample_rate), SAMPLE_RATES)
    channels = np.atleast_2d(samples.T if samples.shape[1:] < samples.shape[:1] else samples)
    if samples.ndim > 2 or not samples.size or len(channels) > _MOST_CHANNELS:
        raise InputError(f"{_NAME}: give (samples,) or (samples, channels), not {samples.shape}")
    check_seconds(_NAME, channels.shape[1] / rate)
    channels = _full_scale(channels)
    return Sound(channel_weights([(channels, rate)]) @ channels, rate)


def _full_scale(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32)
    # Python's own integers become int64, which no file has: they are taken for 16 bits or more.
    bits = 8 * samples.itemsize
    bits = max(int(np.abs(samples).max()).bit_length() + 1, 16) if bits == 64 else bits
    return samples.astype(np.float32) / 2 ** (bits - 1) - (samples.dtype.kind == "u")
