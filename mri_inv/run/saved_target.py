"""A run's target in `run.json`, where its `kind` says which class it has."""

import json
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from mri_inv.core.errors import RunError
from mri_inv.core.recording import Source
from mri_inv.core.target import Target
from mri_inv.corpus.kind import FILES


def require_known_target(path: Source, manifest: dict[str, Any]) -> None:
    match manifest:
        case {"target": {"kind": str(kind)}} if kind not in FILES.kinds:
            raise RunError(
                f"{path}: it predicts {kind!r}, and this mri-inv knows only "
                f"{', '.join(FILES.kinds)}; open it with the code that it was fitted with"
            )


def _read(values: Any) -> Target:
    match values:
        case {"kind": str(kind)}:
            return TypeAdapter(FILES[kind].target).validate_json(json.dumps(values), strict=True)
    raise ValueError("it lacks its kind")


def _written(target: Target) -> Any:
    return TypeAdapter(type(target)).dump_python(target, mode="json")


SavedTarget = Annotated[Target, PlainValidator(_read), PlainSerializer(_written)]
