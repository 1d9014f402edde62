"""Changing the fields of frozen settings by name, from flags, TOML files and saved runs.

Every setting has a path, such as `arch2.rbm.top.epochs`. A key may skip any part but the last,
and changes every setting that it fits: `rbm.epochs` changes all three RBMs. The bare name of a data
setting, such as `landmarks`, means that one alone.
"""

import difflib
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

from pydantic_core import to_jsonable_python

from mri_inv.core.conversion import converted
from mri_inv.core.errors import SettingsError
from mri_inv.core.spelling import pairs
from mri_inv.corpus.sources import read_text
from mri_inv.preprocessing.settings import DataSettings

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from mri_inv.models.estimator import Model

Settings = Mapping[str, Any]
"""Values by dotted key, such as `{"rbm.epochs": 50}`."""


_DATA_NAMES = {field.name for field in fields(DataSettings)}


def read_settings(path: Path) -> dict[str, Any]:
    """A TOML file's values by dotted key. Files that it names are relative to it."""
    try:
        settings = flatten(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"{path}: {error}; write lines like `rate = 0.01`, with text and paths in 'quotes'"
        ) from error
    files = {"landmarks", "offsets", "regions", "split"}
    return {
        key: path.parent / value if _parts(key)[-1] in files and isinstance(value, str) else value
        for key, value in settings.items()
    }


def assigned(settings: Settings | str | Sequence[str] | None) -> dict[str, Any]:
    """Settings may also be spelt as for `--set`: `"rbm.epochs=50"`, or a list of such."""
    if settings is None or isinstance(settings, Mapping):
        return dict(settings or {})
    return pairs([settings] if isinstance(settings, str) else settings)


def overrule(settings: Settings, stronger: Settings) -> dict[str, Any]:
    """Both together, without those of `settings` that a key of `stronger` speaks for."""
    kept = (key for key in settings if not any(_fits(_parts(k), _parts(key)) for k in stronger))
    return {key: settings[key] for key in kept} | dict(stronger)


def flatten(tree: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        inner = flatten(value).items() if isinstance(value, Mapping) else [("", value)]
        flat |= {f"{key}.{rest}".rstrip("."): leaf for rest, leaf in inner}
    return flat


def describe(values: object) -> dict[str, Any]:
    """Every setting in a dataclass by its path, ready for JSON."""
    return {".".join(path): to_jsonable_python(value) for path, value in _leaves(values)}


def describe_parts(values: object) -> dict[str, str]:
    """The class of every dataclass inside this one, by its path."""
    parts = {}
    for name, value in _fields(values).items():
        if is_dataclass(value):
            own = type(value).__module__.startswith("mri_inv.")
            parts[name] = (
                type(value).__name__ if own else f"{type(value).__module__}.{type(value).__name__}"
            )
            parts |= {f"{name}.{path}": kind for path, kind in describe_parts(value).items()}
    return parts


def describe_model(model: Model) -> dict[str, Any]:
    return {path: value for path, value in describe(model).items() if path != "name"}


def configure(
    data: DataSettings, models: Sequence[Model], settings: Settings
) -> tuple[DataSettings, list[Model]]:
    """Apply `settings` wherever they fit. One that fits nowhere is an error."""
    chosen: dict[str, Any] = {}
    for key in sorted(settings, key=lambda key: len(_parts(key))):
        if not (matches := matching(key, models)):
            *_, last = parts = _parts(key)
            near = {".".join(path.split(".")[-len(parts) :]) for path in _paths(models)}
            near = {name for name in near if name.endswith(f".{last}")} or near
            raise SettingsError(f"there is no setting {key!r}; {suggestion(key, sorted(near))}")
        chosen |= dict.fromkeys(matches, settings[key])
    return (
        changed(data, _under(chosen, "data")),
        [changed(model, _under(chosen, model.name)) for model in models],
    )


def matching(key: str, models: Sequence[Model]) -> list[str]:
    """The paths, in the data settings or in `models`, that `key` speaks for."""
    return [path for path in _paths(models) if _fits(_parts(key), _parts(path))]


def changed[Values: "DataclassInstance"](values: Values, settings: Settings) -> Values:
    """A dataclass with the settings at these exact paths replaced, and their types checked."""
    changes = {}
    for name, current in _fields(values).items():
        if is_dataclass(current) and not isinstance(current, type):
            changes[name] = changed(current, _under(settings, name))
        elif name in settings:
            changes[name] = converted(name, settings[name], get_type_hints(type(values))[name])
    return replace(values, **changes)


def suggestion(name: str, names: Collection[str]) -> str:
    if close := difflib.get_close_matches(name.lower(), names, n=2):
        return f"did you mean {' or '.join(close)}?"
    return f"choose from {', '.join(names)}" if len(names) < 15 else "`mri-inv settings` lists them"


def _paths(models: Sequence[Model]) -> list[str]:
    paths = [f"data.{path}" for path in describe(DataSettings())]
    return paths + [f"{model.name}.{path}" for model in models for path in describe_model(model)]


def _fields(values: Any) -> dict[str, Any]:
    return {field.name: getattr(values, field.name) for field in fields(values) if field.compare}


def _leaves(values: Any) -> Iterator[tuple[tuple[str, ...], object]]:
    for name, value in _fields(values).items():
        for path, leaf in _leaves(value) if is_dataclass(value) else [((), value)]:
            yield (name, *path), leaf


def _under(settings: Settings, name: str) -> dict[str, Any]:
    prefix = f"{name}."
    return {key.removeprefix(prefix): settings[key] for key in settings if key.startswith(prefix)}


def _parts(key: str) -> list[str]:
    parts = [part.strip() for part in key.lower().removeprefix("--").replace("-", "_").split(".")]
    return ["data", *parts] if parts[0] in _DATA_NAMES and not parts[1:] else parts


def _fits(key: list[str], path: list[str]) -> bool:
    remaining = iter(path[:-1])
    return key[-1] == path[-1] and all(part in remaining for part in key[:-1])
