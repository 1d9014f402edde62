"""`run.json`: what exactly a run was."""

import json
from collections.abc import Set
from dataclasses import dataclass
from fractions import Fraction
from importlib import metadata
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from mri_inv.core.conversion import converted
from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.files import write_text
from mri_inv.core.recording import Problem, Source
from mri_inv.corpus.splits import Split
from mri_inv.features.conditioning import Conditioning
from mri_inv.features.matching import Matching
from mri_inv.features.voice import VoiceBands
from mri_inv.models.sharp import Sharpening
from mri_inv.models.training import State
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.migration import from_format_1
from mri_inv.run.saved_target import SavedTarget, require_known_target

FORMAT_VERSION = 2
MANIFEST = "run.json"

_LIBRARIES = ("mri-inv", "torch", "numpy", "scipy", "librosa", "scikit-learn", "av")


@dataclass(frozen=True)
class Plan:
    """All that decides what a fit will learn."""

    speaker: str
    model: str
    parts: dict[str, str]
    """The class of each part of the model, by its path."""
    settings: dict[str, Any]
    data: dict[str, Any]
    seed: int
    fingerprint: str
    """Of the recordings, their repairs and the split."""
    may_refit: bool
    start: str | None
    """The digest of the weights that it starts from."""

    def changes_from(self, other: Plan) -> list[str]:
        """Such as `seed (1, was 0)`."""
        now, before = (
            {"speaker": p.speaker, "model": p.model, "seed": p.seed, "start": p.start}
            | p.data
            | p.settings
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
    target: SavedTarget
    conditioning: Conditioning
    corpus: Path | None
    stated_fps: Fraction | None
    """The rate that the user gave for files that lack one."""
    reference: str | None
    """The recording that the heads are aligned to."""
    white: float | None
    takes: tuple[RecordingInfo, ...]
    """What was found of each recording, and how it was repaired."""
    split: Split
    problems: tuple[Problem, ...]
    choices: dict[str, Any]
    """What the estimator chose on validation data."""
    curves: dict[str, dict[str, list[float]]]
    fit_seconds: float
    device: str
    libraries: dict[str, str]
    sensors: str
    """The map from sensors to coils that the user gave."""
    piece_seconds: float
    """How much sound is predicted at once."""
    refitted: bool
    """Whether it went on to learn from the validation data."""
    validation_explained: float | None
    """If so, what it explained of that data before."""
    voice_bands: VoiceBands = VoiceBands()
    matching: Matching | None = Matching()
    """How new sound is brought to the training's. Runs of format 1 take it as it is."""
    sharpening: Sharpening | None = None
    """How its sharp frames are made, if it has any."""
    weights_digest: str | None = None
    """The SHA-256 of `model.safetensors`. Runs of format 1 have none."""
    beats_mean: bool | None = None
    """On held-out data; None if that is not known."""


def library_versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in _LIBRARIES}


def write_record(path: Path, record: object) -> None:
    """Save a dataclass or a dictionary as JSON."""
    write_text(path, TypeAdapter(type(record)).dump_json(record, indent=1).decode() + "\n")


def read_record[Record](path: Path, kind: type[Record]) -> Record:
    return _validated(path, _read_json(path), kind)


def refuse_newer_format(path: Source) -> None:
    version = _read_json(path).get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise RunError(
            f"{path}: format version {version} is newer than the version {FORMAT_VERSION} "
            "that this mri-inv reads; upgrade mri-inv"
        )


def read_manifest(path: Source, arrays: State) -> tuple[Manifest, State]:
    """Of any released format, brought to the present one together with the run's `arrays`."""
    values = _read_json(path)
    version = values.get("format_version")
    if type(version) is not int or version < 1:
        raise damaged(path, "format_version is missing, or not a version")
    if version == 1:
        try:
            values, arrays = from_format_1(values, arrays)
        except (KeyError, TypeError, AttributeError) as error:
            raise damaged(path, f"it lacks or garbles {error}") from error
    elif not values.get("weights_digest"):
        raise damaged(path, "weights_digest is missing")
    require_known_target(path, values)
    manifest = _validated(path, values, Manifest)
    hints = get_type_hints(DataSettings)
    check_keys(path, manifest.plan.data.keys(), hints.keys())
    for name, hint in hints.items():
        saved_setting(path, name, manifest.plan.data[name], hint)
    return manifest, arrays


def saved_setting(path: Source, name: str, value: object, hint: Any) -> Any:
    """`value` as `hint`. Unlike a flag, it may not be text for a number, or one item for a list."""
    try:
        setting = converted(name, value, hint)
    except SettingsError as error:
        raise damaged(path, str(error)) from error
    if not isinstance(setting, Path) and to_jsonable_python(setting) != value:
        raise damaged(path, f"{name} cannot be {value!r}")
    return setting


def check_keys(path: Source, saved: Set[str], expected: Set[str]) -> None:
    """None may be unknown, and none missing: today's default need not be what the run had."""
    if odd := min(saved ^ expected, default=None):
        raise damaged(path, f"{odd} is {'unknown' if odd in saved else 'missing'}")


def damaged(path: Source, cause: str) -> RunError:
    return RunError(f"{path}: the file is damaged ({cause}); copy the run again, or fit it anew")


def _read_json(path: Source) -> dict[str, Any]:
    try:
        return TypeAdapter(dict[str, Any]).validate_python(json.loads(path.read_bytes()))
    except ValueError as error:
        raise damaged(path, "it is not a whole JSON object") from error


def _validated[Record](path: Source, values: dict[str, Any], kind: type[Record]) -> Record:
    adapter = TypeAdapter(kind)
    try:
        record = adapter.validate_json(json.dumps(values), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise damaged(path, f"{place}: {first['msg'].lower()}") from error
    check_keys(path, _keys(values), _keys(adapter.dump_python(record, mode="json")))
    return record


def _keys(values: object, above: str = "") -> set[str]:
    """The path of every key, at any depth."""
    if isinstance(values, list | tuple):
        nested = (pair for pair in enumerate(values) if isinstance(pair[1], dict))
        return {key for index, each in nested for key in _keys(each, f"{above}{index}.")}
    if not isinstance(values, dict):
        return set()
    inner = (_keys(each, f"{above}{name}.") for name, each in values.items())
    return {f"{above}{name}" for name in values}.union(*inner)
