"""From timed phones to smooth movement.

The slow articulators follow a weighted mean of nearby targets, so neighbours colour each other
and short phones fall short. Consonants lay constrictions over that, as in Ohman's model.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mri_inv.core.time import rows_between
from mri_inv.phantom.babble import Segment
from mri_inv.phantom.phones import NEUTRAL, PHONES, REST, Aim
from mri_inv.phantom.tract import Gesture, Posture

RATE = 200
"""Postures a second."""

# For each articulator: seconds of smoothing, and its scatter from token to token.
ARTICULATORS = {
    "jaw": (0.032, 0.40),
    "front": (0.030, 0.35),
    "high": (0.030, 0.35),
    "root": (0.035, 0.35),
    "opening": (0.028, 0.20),
    "rounding": (0.040, 0.08),
    "larynx": (0.050, 0.30),
}
FREE_WEIGHT = 0.06
_FREE_SCATTER = 2.5
_APPROACH_SECONDS = 0.095
_HOLD_MARGIN = 0.012
_RELEASE = {"stop": 0.52, "affricate": 0.42}
"""How far through a voiceless stop, or any affricate, the closure opens."""


def articulate(segments: Sequence[Segment], times: np.ndarray, rng: np.random.Generator) -> Posture:
    """The postures at `times`, which are `RATE` a second, for one reading of `segments`."""
    slow = _follow_targets(segments, times, rng)
    laterals = [each.phone == "l" for each in segments]
    return Posture(
        **slow,
        velum=_velum(segments, times, rng),
        glottis=_glottis(segments, times),
        lateral=smooth(per_segment(laterals, segments, times), 0.015),
        lips=_gesture("lips", segments, times, rng),
        tip=_gesture("tip", segments, times, rng),
        body=_gesture("body", segments, times, rng),
    )


def smooth(track: np.ndarray, seconds: float) -> np.ndarray:
    """Blur a track by a Gaussian of this deviation, which delays nothing."""
    return gaussian_filter1d(track.astype(float), seconds * RATE, mode="nearest")


def wander(count: int, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """A random track of unit variance that changes over about `seconds`."""
    track = gaussian_filter1d(rng.standard_normal(count), seconds * RATE, mode="wrap")
    return track * np.sqrt(2 * np.sqrt(np.pi) * seconds * RATE)


def per_segment(
    values: Sequence[float], segments: Sequence[Segment], times: np.ndarray
) -> np.ndarray:
    """One value for each segment, held from its start to the next."""
    return _hold(values, [each.start for each in segments], times)


def _hold(
    values: Sequence[float] | np.ndarray, starts: list[float], times: np.ndarray
) -> np.ndarray:
    return np.asarray(values)[np.searchsorted(starts, times, side="right") - 1]


def _aims(segment: Segment) -> list[tuple[float, Aim, float]]:
    """When each of a segment's aims begins, the aim, and how strongly it is held."""
    if segment.phone not in PHONES:
        return [(segment.start, REST, 0.04)]
    phone = PHONES[segment.phone]
    weight = 1.4 if segment.stressed and phone.manner == "vowel" else 0.8
    glide = 0.6 * (segment.end - segment.start)
    return [(segment.start + index * glide, aim, weight) for index, aim in enumerate(phone.aims)]


def _follow_targets(
    segments: Sequence[Segment], times: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    aims = [aim for segment in segments for aim in _aims(segment)]
    starts = [start for start, _, _ in aims]
    tracks = {}
    for name, (seconds, scatter) in ARTICULATORS.items():
        named = np.array([name in aim for _, aim, _ in aims])
        weights = np.where(named, [weight for _, _, weight in aims], FREE_WEIGHT)
        targets = np.array([aim.get(name, NEUTRAL[name]) for _, aim, _ in aims])
        targets += rng.normal(0, scatter * np.where(weights > FREE_WEIGHT, 1, _FREE_SCATTER))
        pull = smooth(_hold(weights * targets, starts, times), seconds)
        track = pull / smooth(_hold(weights, starts, times), seconds)
        tracks[name] = smooth(track, 0.012) + 0.5 * scatter * wander(len(times), 0.4, rng)
    return tracks


def _holds(segment: Segment) -> list[tuple[float, float, float]]:
    """The start, end and gap of each stage of a segment's constriction."""
    phone = PHONES[segment.phone]
    if phone.constriction is None:
        return []
    start, end, gap = segment.start + _HOLD_MARGIN, segment.end, phone.constriction.gap
    release = segment.start + _RELEASE.get(phone.manner, 1) * (end - segment.start)
    if phone.manner == "affricate":
        return [(start, release - _HOLD_MARGIN, gap), (release + _HOLD_MARGIN, end, 0.45)]
    if phone.manner == "stop":
        end = end - 0.008 if phone.voiced else release
    return [(start, max(start, end - _HOLD_MARGIN), gap)]


def _gesture(
    organ: str, segments: Sequence[Segment], times: np.ndarray, rng: np.random.Generator
) -> Gesture:
    """Blend one organ's constrictions; where two overlap, the nearer in time has its way."""
    effort, gap, place = np.zeros((3, len(times)))
    total = np.full(len(times), 1e-30)
    for segment in segments:
        constriction = PHONES[segment.phone].constriction if segment.phone in PHONES else None
        if constriction is None or constriction.organ != organ:
            continue
        approach = _APPROACH_SECONDS * rng.lognormal(0, 0.15)
        where = constriction.place + rng.normal(0, 0.2)
        for start, end, target in _holds(segment):
            rows = rows_between(times, start - approach, end + approach)
            away = np.maximum(start - times[rows], times[rows] - end).clip(0) / approach
            effort[rows] = np.maximum(effort[rows], np.cos(np.pi / 2 * away) ** 2)
            weight = np.exp(-12 * away)
            total[rows] += weight
            gap[rows] += weight * target * rng.lognormal(0, 0.1)
            place[rows] += weight * where
    return Gesture(effort, gap / total, place / total)


def velum_demand(phone: str) -> tuple[float, float]:
    """Its target and weight: down for nasals and breathing, sealed for obstruents, else free."""
    demands = {"pause": (1, 0.03), "nasal": (0.9, 1), "vowel": (0.05, 0.15), "glide": (0, 0.3)}
    return demands.get(PHONES[phone].manner if phone in PHONES else "pause", (-0.15, 1.5))


def _velum(segments: Sequence[Segment], times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    targets, weights = np.array([velum_demand(each.phone) for each in segments]).T
    targets = targets + rng.normal(0, 0.08, len(targets))
    pull = smooth(per_segment(weights * targets, segments, times), 0.028)
    return smooth(pull / smooth(per_segment(weights, segments, times), 0.028), 0.02).clip(0, 1)


def _glottis(segments: Sequence[Segment], times: np.ndarray) -> np.ndarray:
    spread = [each.phone not in PHONES or not PHONES[each.phone].voiced for each in segments]
    return smooth(per_segment(spread, segments, times), 0.012)
