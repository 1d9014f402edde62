"""Lists and assignments as the command line spells them."""

from collections.abc import Sequence

from mri_inv.core.errors import SettingsError


def listed(text: str | None) -> list[str]:
    return [each.strip() for each in (text or "").split(",") if each.strip()]


def pairs(assignments: Sequence[str]) -> dict[str, str]:
    for each in assignments:
        if "=" not in each:
            raise SettingsError(f"{each!r} is not KEY=VALUE; write it like rbm.epochs=50")
    return dict(each.split("=", 1) for each in assignments)
