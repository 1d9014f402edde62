"""The phantom's speakers: each has a build, a voice and habits of their own."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mri_inv.core.errors import SettingsError
from mri_inv.phantom.phones import NEUTRAL
from mri_inv.phantom.tract import INCISORS_EDGE, Posture, TractWalls

_VAULT, _VAULT_RADIUS = 29 + 25j, 7
_BUILDS = {"f": ((0.96, 1.04), (0.96, 1.05)), "m": ((1.04, 1.14), (1.1, 1.22))}
_PITCHES = {"f": (165, 250), "m": (90, 140)}
_BIASES = {"jaw": 0.3, "front": 0.3, "high": 0.25, "root": 0.2, "rounding": 0.06, "larynx": 0.5}


class Build(NamedTuple):
    """A smooth change of the whole head about the upper incisors, so contacts stay contacts."""

    depth: float = 1.0
    height: float = 1.0
    lean: float = 0.0
    """How much further back a point lies for each pixel that it is lower."""
    vault: float = 0.0
    """Pixels by which the palate is higher."""

    def place(self, points: np.ndarray) -> np.ndarray:
        away = points - INCISORS_EDGE
        back = (self.depth - 1) * away.real + self.lean * away.imag
        raised = self.vault * np.exp(-np.square(np.abs(points - _VAULT) / _VAULT_RADIUS))
        return points + back + 1j * ((self.height - 1) * away.imag - raised)

    def walls(self, tract: TractWalls) -> TractWalls:
        """The way to the nose keeps its width."""
        return replace(tract, inner=self.place(tract.inner), outer=self.place(tract.outer))


class Voice(NamedTuple):
    pitch: float = 200
    """In Hz."""
    open_share: float = 0.62
    """Of each cycle, in which the vocal folds are apart."""
    breath: float = 0.02


@dataclass(frozen=True)
class Person:
    """By default f1, whose anatomy is drawn."""

    name: str = "f1"
    build: Build = Build()
    voice: Voice = Voice()
    tempo: float = 1.0
    """How long their phones last."""
    habits: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For an articulator: the share by which it moves further than f1's, and its bias."""
    seeds: tuple[int, ...] = ()
    """Added to a file's own, so that no two speakers say the same."""

    def posture(self, usual: Posture) -> Posture:
        changed = {
            name: (track := getattr(usual, name)) + further * (track - NEUTRAL[name]) + bias
            for name, (further, bias) in self.habits.items()
        }
        return replace(usual, **changed)


def names(count: int) -> list[str]:
    """f1, m1, f2, m2 and so on."""
    return [f"{'fm'[index % 2]}{index // 2 + 1}" for index in range(count)]


def person(name: str) -> Person:
    """A name always stands for the same speaker, whatever the seed."""
    if not (match := re.fullmatch(r"([fm])([1-9]\d*)", name)):
        raise SettingsError(f"the phantom has no speaker {name}; choose f1, m1, f2 and so on")
    if name == Person.name:
        return Person()
    sex, seeds = match[1], (int(match[2]), ord(match[1]))
    rng = np.random.default_rng(seeds)
    depth, height = (rng.uniform(*each) for each in _BUILDS[sex])
    return Person(
        name,
        Build(depth, height, lean=rng.uniform(-0.08, 0.08), vault=rng.uniform(-1.2, 1.2)),
        Voice(rng.uniform(*_PITCHES[sex]), rng.uniform(0.5, 0.75), rng.uniform(0.01, 0.06)),
        tempo=rng.uniform(0.85, 1.2),
        habits={
            k: (rng.uniform(-0.25, 0.08), rng.uniform(-most, most)) for k, most in _BIASES.items()
        },
        seeds=seeds,
    )
