"""A file's sensors, and which of our coils each one is."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mri_inv.core.errors import InputError, SettingsError
from mri_inv.core.recording import Source
from mri_inv.core.target import COILS

_ALIASES = {
    "UL": "upperlip ulip uplip lipupper",
    "LL": "lowerlip llip lowlip liplower",
    "JAW": "li lowerincisor lowerincisors linc lj lowerjaw jw mandible mni",
    "T1": "tt tonguetip ttip tip tonguefront tongue1",
    "T2": "tb tm tbl tbo tongueblade tonguebody tonguemid tonguemiddle tblade tbody tmid tongue2",
    "T3": "td tr tonguedorsum tonguerear tongueback tongueroot tdorsum tdors trear tback tongue3",
    "V": "vel velum softpalate",
}
_COIL_NAMED = {name: coil for coil in COILS for name in (coil.lower(), *_ALIASES[coil].split())}


@dataclass(frozen=True)
class Sensors:
    """What a file holds, before it is known which sensors are coils."""

    format: str
    positions: dict[str, np.ndarray]
    """By each sensor's name or number, `(N, 2)` or `(N, 3)` positions in the file's own axes."""
    rate: Fraction
    up: int = 2
    """Of three axes, the one that this format usually has upright."""


def coil_named(name: str) -> str | None:
    return _COIL_NAMED.get(_plain(name))


def name_coils(source: Source, sensors: Sensors, option: str) -> dict[str, str]:
    """For each of our coils its sensor, in the file's order: by `--sensors`, else by its name."""
    given = _given_coils(option, sensors.positions)
    coils: dict[str, str] = {}
    for name in sensors.positions:
        coil = given.get(name) or coil_named(name)
        if not coil or (name not in given and coil in given.values()):
            continue
        if coils.setdefault(coil, name) != name:
            raise InputError(
                f"{source}: {coils[coil]} and {name} would both be {coil}; say which is which, "
                f"as in --sensors {name}={coil}. The coils are {', '.join(COILS)}"
            )
    if not coils:
        names = list(sensors.positions)
        example = ",".join(map("=".join, zip(names, ("UL", "LL", "T1"), strict=False)))
        raise InputError(
            f"{source}: {sensors.format} with the sensors {', '.join(names)}, and no known coil; "
            f"say which is which, as in --sensors {example}. The coils are {', '.join(COILS)}"
        )
    return coils


def unmatched(option: str, names: Collection[str]) -> list[str]:
    """The sensors that `--sensors` names, but a file with these `names` lacks."""
    return [key for key in _parse(option) if not _sensor_called(key, names)]


def _given_coils(option: str, names: Collection[str]) -> dict[str, str]:
    found = ((_sensor_called(key, names), coil) for key, coil in _parse(option).items())
    return {name: coil for name, coil in found if name}


def _sensor_called(key: str, names: Collection[str]) -> str | None:
    """By its own name, or else by another for the same coil: T1 finds TT."""
    same = [name for name in names if _plain(name) == _plain(key)]
    alike = [name for name in names if coil_named(key) and coil_named(name) == coil_named(key)]
    return next(iter(same + alike), None)


def _parse(option: str) -> dict[str, str]:
    coils: dict[str, str] = {}
    for pair in filter(str.strip, re.split(r"[,;]", option)):
        key, _, name = (each.strip() for each in pair.partition("="))
        coil = coil_named(name)
        if not key or not coil:
            raise SettingsError(
                f"--sensors: {pair.strip()!r} is not a sensor and its coil; write them as in "
                f"7=UL,8=LL. The coils are {', '.join(COILS)}"
            )
        if coil in coils.values() or _plain(key) in map(_plain, coils):
            raise SettingsError(f"--sensors: {key} or {coil} is given twice; give each once")
        coils[key] = coil
    return coils


def _plain(name: str) -> str:
    """A name without case or punctuation. `Ch07` and `Sensor 7` are `7`."""
    return re.sub(r"^(sensor|channel|ch)?0*(?=\d+$)", "", re.sub(r"[\W_]", "", name.lower()))
