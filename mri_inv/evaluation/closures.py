"""Whether consonants close where they should, which pixel errors and correlations hide."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from mri_inv.core.example import Trial
from mri_inv.core.recording import Label
from mri_inv.evaluation.regions import REGIONS
from mri_inv.features.phones import CLASSES, STOPS, VOWELS

CLOSED_MM = 1.0
USUAL_PIXEL_MM = 2.5
"""Assumed for that limit where widths are in pixels."""
PLACES = REGIONS[:3]

_SLACK = 0.025
"""Seconds by which a closure may lie outside its label."""
_TOLERANCE = 0.045
"""Seconds by which a predicted closure may miss an actual one."""
_LONG_VOWEL = 0.08
_VELUM = REGIONS.index("velum")
_PHONE_CLASSES = (
    *(STOPS[0], "f v", "th dh", STOPS[1], "s z sh zh", STOPS[2], "l", "r er", "w y"),
    *("iy ih ey", "uw uh ow", "eh ae ah", "aa ao ay aw oy"),
)


class Tokens(NamedTuple):
    """Of one place: its stops and nasals, and those closed; other phones, and those closed."""

    due: int
    hit: int
    others: int
    invented: int


class Contacts(NamedTuple):
    """Closures in the actual frames, those also predicted, and those predicted alone."""

    actual: int
    hit: int
    invented: int


class Nasality(NamedTuple):
    """The velum in nasals and oral stops, and the share of their pairs with the nasal wider."""

    nasals: int
    orals: int
    nasal_width: float | None
    oral_width: float | None
    wider: float | None


@dataclass(frozen=True)
class Gestures:
    """What one series of frames, predicted or actual, does with the phones."""

    closures: dict[str, Tokens]
    nasality: Nasality | None
    ranges: dict[str, float]
    """From the 5th to the 95th percentile of each width, in speech."""


@dataclass(frozen=True)
class ClosureScores:
    """Regions that are not measured are left out."""

    unit: str
    model_labelled: bool
    predicted: Gestures
    actual: Gestures
    contacts: dict[str, Contacts]
    errors: dict[str, dict[str, float]]
    """For each class of phones, its `tokens` and the mean absolute error of each width."""

    def summary(self) -> dict[str, Any]:
        """The scores for JSON."""
        return _plain(asdict(self))


class _Token(NamedTuple):
    """A phone, those next to it, and the `(frames, 2, 5)` predicted and actual widths in it."""

    label: Label
    neighbours: set[str]
    inside: np.ndarray
    around: np.ndarray

    @property
    def middle(self) -> np.ndarray:
        return self.inside[len(self.inside) // 2]

    def among(self, phones: str) -> bool:
        return self.label.phone in phones.split()


def score_closures(
    trials: Sequence[Trial], widths: Sequence[np.ndarray], unit: str
) -> ClosureScores | None:
    """From each trial's `(T, 2, 5)` predicted and actual widths; None if no phone is spoken."""
    pairs = list(zip(trials, widths, strict=True))
    if not (tokens := [token for pair in pairs for token in _tokens(*pair)]):
        return None
    limit = closed_below(unit)
    known = {name: at for at, name in enumerate(REGIONS) if np.isfinite(widths[0][:, :, at]).all()}
    places = {name: at for name, at in known.items() if name in PLACES}
    speech = np.concatenate([token.inside for token in tokens])
    predicted, actual = (
        Gestures(
            {name: _closed(tokens, at, side, limit) for name, at in places.items()},
            _nasality(tokens, side) if "velum" in known else None,
            {
                name: float(np.ptp(np.percentile(speech[:, side, at], [5, 95])))
                for name, at in known.items()
            },
        )
        for side in range(2)
    )
    contacts = {
        name: Contacts(*np.sum([_contacts(t, w[..., at] < limit) for t, w in pairs], 0).tolist())
        for name, at in places.items()
    }
    by_model = any(token.label.model_labelled for token in tokens)
    return ClosureScores(unit, by_model, predicted, actual, contacts, _errors(tokens, known))


def closed_below(unit: str) -> float:
    return CLOSED_MM if unit == "mm" else CLOSED_MM / USUAL_PIXEL_MM


def closures_in(
    times: np.ndarray, widths: np.ndarray, unit: str, seconds: float
) -> dict[str, list[Label]]:
    """When each measured region of `(T, 5)` widths is closed."""
    edges = np.concatenate([[0], (times[1:] + times[:-1]) / 2, [seconds]]).round(6)
    found = {}
    for name, trace in zip(REGIONS, widths.T, strict=True):
        if name in (*PLACES, "velum") and np.isfinite(trace).all():
            changes = np.diff(trace < closed_below(unit), prepend=False, append=False)
            spans = edges[changes].reshape(-1, 2).tolist()
            found[name] = [Label(start, min(end, seconds), "closed") for start, end in spans]
    return found


def _tokens(trial: Trial, widths: np.ndarray) -> Iterator[_Token]:
    """The phones whose middle lies in the trial, with no masked frame near."""
    times, phones = trial.times, trial.phones
    for index, label in enumerate(phones):
        if label.phone and times[0] <= (middle := (label.start + label.end) / 2) <= times[-1]:
            nearest = np.arange(len(times)) == np.abs(times - middle).argmin()
            inside, around = (
                nearest | ((times > label.start - slack) & (times < label.end + slack))
                for slack in (0, _SLACK)
            )
            if trial.mask[around].all():
                neighbours = {each.phone for each in phones[max(index - 1, 0) : index + 2]}
                yield _Token(label, neighbours, widths[inside], widths[around])


def _closed(tokens: Sequence[_Token], place: int, side: int, limit: float) -> Tokens:
    """The others are long vowels and other places' stops, with none of this place's beside them."""
    due = [token.around[:, side, place].min() for token in tokens if token.among(STOPS[place])]
    others = [
        token.middle[side, place]
        for token in tokens
        if token.neighbours.isdisjoint(STOPS[place].split()) and _is_steady(token)
    ]
    hit, invented = (int(np.less(each, limit).sum()) for each in (due, others))
    return Tokens(len(due), hit, len(others), invented)


def _is_steady(token: _Token) -> bool:
    label = token.label
    long_vowel = label.phone in VOWELS and label.end - label.start > _LONG_VOWEL
    return long_vowel or token.among(" ".join(STOPS))


def _nasality(tokens: Sequence[_Token], side: int) -> Nasality:
    stops = [token for token in tokens if token.among(" ".join(STOPS))]
    nasal, oral = (
        np.array([t.middle[side, _VELUM] for t in stops if t.among(CLASSES["nasal"]) == wanted])
        for wanted in (True, False)
    )
    wider = (np.sign(np.subtract.outer(nasal, oral)) + 1) / 2
    means = (float(each.mean()) if each.size else None for each in (nasal, oral, wider))
    return Nasality(len(nasal), len(oral), *means)


def _contacts(trial: Trial, closed: np.ndarray) -> tuple[int, int, int]:
    """From `(T, 2)` predicted and actual closure, within the phones."""
    speech = np.zeros(len(closed), bool)
    for label in trial.phones:
        span = np.searchsorted(trial.times, [label.start - _SLACK, label.end + _SLACK])
        speech[slice(*span)] |= bool(label.phone)
    predicted, actual = (_spans(trial.times, each & speech & trial.mask) for each in closed.T)
    meet = (predicted[:, :1] <= actual[:, 1] + _TOLERANCE) & (
        predicted[:, 1:] >= actual[:, 0] - _TOLERANCE
    )
    return len(actual), int(meet.any(0).sum()), int((~meet.any(1)).sum())


def _spans(times: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """`(closures, 2)`: the first and last time of each. A flicker of one frame joins two."""
    moments = times[closed]
    breaks = np.diff(moments, prepend=-np.inf, append=np.inf) > 1.1 * _TOLERANCE
    return np.column_stack([moments[breaks[:-1]], moments[breaks[1:]]])


def _errors(tokens: Sequence[_Token], regions: dict[str, int]) -> dict[str, dict[str, float]]:
    errors = {}
    for phones in _PHONE_CLASSES:
        if own := [token.inside for token in tokens if token.among(phones)]:
            mean = np.abs(np.diff(np.concatenate(own), axis=1)).mean((0, 1)).tolist()
            errors[phones] = {"tokens": len(own)} | {name: mean[at] for name, at in regions.items()}
    return errors


def _plain(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return value._asdict()
    return {key: _plain(each) for key, each in value.items()} if isinstance(value, dict) else value
