"""`run.json`: what exactly a run was."""

import json
from dataclasses import dataclass
from fractions import Fraction
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from mri_inv.core.errors import RunError
from mri_inv.core.files import write_text
from mri_inv.core.recording import Problem
from mri_inv.core.target import Target
from mri_inv.corpus.splits import Split
from mri_inv.features.conditioning import Conditioning
from mri_inv.preprocessing.take import Take

FORMAT_VERSION = 1
MANIFEST = "run.json"

_LIBRARIES = ("mri-inv", "torch", "numpy", "scipy", "librosa", "scikit-learn", "av")

Record = TypeVar("Record")


@dataclass(frozen=True)
class Plan:
    """All that decides what a fit will learn."""

    speaker: str
    model: str
    settings: dict[str, Any]
    data: dict[str, Any]
    seed: int
    fingerprint: str
    """Of the recordings, their repairs and the split."""

    def changes_from(self, other: "Plan") -> list[str]:
        """Such as `seed (1, was 0)`."""
        now, before = (
            {"speaker": p.speaker, "model": p.model, "seed": p.seed} | p.data | p.settings
            for p in (self, other)
        )
        shared = now.keys() & before.keys()
        changes = [
            f"{k} ({now[k]}, was {before[k]})" for k in now if k in shared and now[k] != before[k]
        ]
        if not changes and self.fingerprint != other.fingerprint:
            return ["the recordings, or their landmarks, offsets or split"]
        return changes


@dataclass(frozen=True)
class Manifest:
    format_version: int
    plan: Plan
    simulated: bool
    target: Target
    conditioning: Conditioning
    corpus: Path | None
    stated_fps: Fraction | None
    """The rate that the user gave for files that lack one."""
    reference: str | None
    """The recording that the heads are aligned to."""
    white: float | None
    takes: tuple[Take, ...]
    split: Split
    problems: tuple[Problem, ...]
    choices: dict[str, Any]
    """What the estimator chose on validation data."""
    curves: dict[str, dict[str, list[float]]]
    fit_seconds: float
    device: str
    libraries: dict[str, str]
    sensors: str = ""
    """The map from sensors to coils that the user gave."""
    weights_digest: str | None = None
    """The SHA-256 of `model.safetensors`. Runs of the first release have none."""
    beats_mean: bool | None = None
    """On held-out data; None if that is not known."""


def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES}


def write_record(path: Path, record: object) -> None:
    """Save a dataclass or a dictionary as JSON."""
    write_text(path, TypeAdapter(type(record)).dump_json(record, indent=1).decode() + "\n")


def read_record(path: Path, kind: type[Record]) -> Record:
    try:
        values = json.loads(path.read_bytes())
        if (version := values.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise RunError(
                f"{path}: format version {version} is newer than the version {FORMAT_VERSION} "
                "that this mri-inv reads; upgrade mri-inv"
            )
        return TypeAdapter(kind).validate_python(values)
    except (ValueError, TypeError, AttributeError) as error:
        raise RunError(
            f"{path}: the file is damaged; copy the run again, or fit it anew"
        ) from error
