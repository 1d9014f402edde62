"""Giving a setting its type, also when it is spelt as on the command line."""

from dataclasses import fields
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from mri_inv.core.errors import SettingsError


def converted(name: str, value: object, hint: Any) -> Any:
    """`value` as `hint`. Text from a flag may also stand for a list, or for None."""
    # Pydantic would read `true` as the number 1.
    readings: list[Any] = [str(value)] if isinstance(value, bool) else [value, [value]]
    if isinstance(value, str):
        listed = value.strip("[]() ").split(",")
        readings = [value, value.lower(), [each.strip() for each in listed if each.strip()]]
        readings += [None] if value.lower() == "none" else []
    reasons = []
    for reading in readings:
        try:
            return TypeAdapter(hint).validate_python(reading)
        except ValidationError as error:
            reasons.append(error.errors()[0]["msg"].lower())
    extra = ", or X,Y,W,H" if name == "crop" else ""
    raise SettingsError(f"{name} cannot be {value!r}: {reasons[0]}{extra}")


def convert_fields(settings: Any) -> None:
    """Convert each field of a frozen dataclass, from its `__post_init__`."""
    hints = get_type_hints(type(settings))
    for name in (field.name for field in fields(settings)):
        object.__setattr__(settings, name, converted(name, getattr(settings, name), hints[name]))
