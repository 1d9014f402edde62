"""What sharp frames need to know of a speaker: the range, the closures, and each phone's look."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch

from mri_inv.core.example import Example
from mri_inv.core.ridge import ridge_path
from mri_inv.features.interpolation import at_rows
from mri_inv.features.listener import phone_probabilities
from mri_inv.features.phones import RATE, STOPS
from mri_inv.models.predictor import Predictor
from mri_inv.models.scaling import Whitening
from mri_inv.models.sharp import Sharpening
from mri_inv.models.training import State

_VELUM = 4
_GESTURES = (
    *((place, 1, (0.25, 0.1, 0)) for place in range(len(STOPS))),
    (_VELUM, -1, (0.7,)),
    (_VELUM, 1, (0.25,)),
)
"""For each of `Sharpening.tracks`: its region, whether it narrows that or widens it, and the shares
of the frames in which it is heard to try, until their mean is closed."""
_CLOSED = 0.7

_MOST_SECONDS = 400
_MOST_FRAMES = 5000
_MOST_VALUES = 40_000_000
_PRIOR_SHARE = 0.03
_PRIOR_SECONDS = 0.2
"""The most extreme share of the frames counts as a gesture that was heard for so long."""
_AJAR = 1.6
"""The narrowest that a vowel may be."""
_WAYS = np.linspace(-0.25, 1, 21)
"""From the mean posture in speech, at 0, to a closure."""
_BEYOND_ANY_WAY = 100.0
_GUIDE_PENALTY = 0.8
_GUIDE_RANK = 24
_MOVEMENTS = 6
_MOST_GAIN = 1.6
_MEMORISED = 0.3
_MEMORISED_SECONDS = 120
"""On so little speech, a model moves that much further in its training than on new speech."""


class Articulators(NamedTuple):
    """Where in a speaker's flat frames each articulator lies, and how far a column can go."""

    masks: np.ndarray
    """`(5, D)`: from 0 to 1, how far each column belongs to each of the five regions."""
    low: np.ndarray
    high: np.ndarray
    solid: np.ndarray
    """The value from which a pixel is all tissue, where `low` is all air."""
    edges: np.ndarray
    """From 0 to 1, how surely an edge passes through a column."""
    contact_seen: bool = False
    """If contact is only inferred, vowels are kept from it. A scan's narrow vowels are its own."""

    @classmethod
    def of_channels(cls, sample: np.ndarray) -> Articulators:
        """Of `(T, D)` frames that have no edges, and in which no articulator is known."""
        low, high = np.percentile(sample, [0.1, 99.9], axis=0)
        return cls(np.zeros((5, len(low))), low, high, high, np.zeros(len(low)))


def fit_sharpener(
    settings: Sharpening,
    examples: Sequence[Example],
    predictor: Predictor,
    find_articulators: Callable[[np.ndarray], Articulators],
    measure_widths: Callable[[np.ndarray], np.ndarray],
) -> State:
    """Learn the speaker's range, closures and phones, as means of many frames.

    The widths are in units of that which counts as closed.
    """
    actual, predicted, tracks, told, rate = _sample(settings, examples, predictor)
    articulators, widths = find_articulators(actual), measure_widths(actual)
    speech = tracks[:, -1]
    rest, speaking = (_mean(actual, weights + 1e-6) for weights in (1 - speech, speech))
    pulls, gauges = np.zeros((2, len(_GESTURES), actual.shape[1]))
    for index, (region, sign, shares) in enumerate(_GESTURES):
        if not np.isfinite(widths[:, region]).all():
            continue
        order = np.argsort(sign * widths[:, region], kind="stable")
        for share in shares:
            posture = _mean(actual, _weights(tracks[order, index], share, rate)[order.argsort()])
            if measure_widths(posture[None])[0, region] < _CLOSED:
                break
        pulls[index] = (posture - speaking) * articulators.masks[region]
        gauges[index] = pulls[index] / (pulls[index] @ (posture - speaking) + 1e-9)
    ajar = np.full(len(STOPS), _BEYOND_ANY_WAY)
    for place in np.flatnonzero(pulls[: len(STOPS)].any(1) & (not articulators.contact_seen)):
        on_the_way = measure_widths(speaking + np.outer(_WAYS, pulls[place]))[:, place]
        ajar[place] = np.interp(-_AJAR, -np.minimum.accumulate(on_the_way), _WAYS)
    code = Whitening.pca(actual[:: len(actual) // 1000 + 1], _GUIDE_RANK)
    guide, bias = ridge_path(told, (actual - code.mean) @ code.axes.T).solve(_GUIDE_PENALTY * rate)
    arrays = {
        **{name: getattr(articulators, name) for name in ("low", "high", "solid", "edges")},
        **{"rest": rest, "speaking": speaking, "pulls": pulls, "gauges": gauges, "mean": code.mean},
        **{"guide": guide, "guide_bias": bias, "guide_axes": code.axes},
        "ajar": ajar,
        "masks": articulators.masks[: len(STOPS)],
        "gain": [_gain(actual, predicted, code.axes[:_MOVEMENTS], speech, len(actual) / rate)],
    }
    return {name: np.asarray(each, np.float32) for name, each in arrays.items()}


def _sample(
    settings: Sharpening,
    examples: Sequence[Example],
    predictor: Predictor,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Some actual and predicted frames, their tracks and guide inputs, and how many a second."""
    lengths = [len(each.features.times) / RATE for each in examples]
    stride, parts, seconds = int(sum(lengths) // _MOST_SECONDS + 1), [], 0.0
    for each, length in zip(examples[::stride], lengths[::stride], strict=True):
        most = min(_MOST_FRAMES, _MOST_VALUES // each.targets.shape[1])
        due = most * length / sum(lengths[::stride])
        chosen = np.flatnonzero(each.mask)[:: int(each.mask.sum() // due + 1)]
        phones = phone_probabilities(torch.tensor(each.features.values))
        rows = each.features.rows(each.times[chosen])
        heard = (settings.offline.tracks(phones), settings.offline.guide_inputs(phones))
        predicted = predictor.from_features(each.features, each.times[chosen]).frames
        frames = each.targets[chosen].astype(np.float32), predicted
        parts.append((*frames, *(at_rows(track, torch.tensor(rows)).numpy() for track in heard)))
        seconds += length * each.mask.mean()
    actual, predicted, tracks, told = map(np.concatenate, zip(*parts, strict=True))
    return actual, predicted, tracks, told, len(actual) / seconds


def _weights(efforts: np.ndarray, share: float, rate: float) -> np.ndarray:
    """Of frames with the most extreme first: the first `share` in which a gesture is heard."""
    heard, prior = efforts**2, np.linspace(0, 1, len(efforts)) <= _PRIOR_SHARE
    heard *= np.cumsum(heard) <= share * heard.sum()
    return heard + _PRIOR_SECONDS * rate * prior / prior.sum()


def _gain(
    actual: np.ndarray, predicted: np.ndarray, axes: np.ndarray, speech: np.ndarray, seconds: float
) -> float:
    """How much further than the predictions the speaker moves in speech."""
    real, ours = (
        _mean(np.square(moves - _mean(moves, speech + 1e-6)), speech + 1e-6).sum()
        for moves in (actual @ axes.T, predicted @ axes.T)
    )
    allowance = 1 + _MEMORISED * min(1, _MEMORISED_SECONDS / seconds)
    return float(np.clip(allowance * np.sqrt(real / (ours + 1e-9)), 1, _MOST_GAIN))


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.float32(weights / weights.sum()) @ values
