"""EMA coil tracks from any corpus, in mm, x forward and y up, under one set of names."""

import re
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.core.recording import Recording, Source, Tracks
from mri_inv.core.target import COILS
from mri_inv.corpus.clock import exact_rate, on_audio_clock
from mri_inv.corpus.est import Columns, read_bvh, read_est
from mri_inv.corpus.layout import known_layouts
from mri_inv.corpus.layouts import mngu0, usc_timit
from mri_inv.corpus.limits import check_rate, check_seconds
from mri_inv.corpus.sources import reading, suffix
from mri_inv.corpus.tables import read_table

Channels = dict[str, np.ndarray]

_CHANNELS = tuple(f"{coil}_{axis}" for coil in COILS for axis in "xy")
_ALIASES = {
    "UL": "upperlip",
    "LL": "lowerlip",
    "JAW": "li lowerincisor",
    "T1": "tt tonguetip",
    "T2": "tb tm tongueblade tonguebody",
    "T3": "td tr tonguedorsum tonguerear",
    "V": "vel velum",
}
_COIL_NAMED = {name: coil for coil in COILS for name in (coil.lower(), *_ALIASES[coil].split())}
_UNITS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0}
_LIPS_TO_TONGUE_MM = (8, 200)


def read_tracks(recording: Recording) -> Tracks:
    """A recording's coils, with NaN where one was lost.

    A table's keep its own order, so that predictions line up with it. Others follow `COILS`.
    """
    source = recording.movement
    with reading(source, "a coil track"), np.errstate(all="ignore"):
        if suffix(source) == ".mat":
            channels, rate = _from_mview(source)
        elif suffix(source) == ".ema":
            channels, rate = _from_est(source, read_est(source))
        elif suffix(source) == ".bvh":
            channels, rate = _from_est(source, read_bvh(source))
        else:
            channels, rate = _from_table(source)
        positions = np.stack(list(channels.values()), 1).astype(np.float32)
    positions[np.isinf(positions)] = np.nan
    rate = recording.fps or rate
    check_rate(source, float(rate))
    check_seconds(source, float(len(positions) / rate))
    return Tracks(positions, tuple(channels), rate)


def _from_est(source: Source, columns: Columns) -> tuple[Channels, Fraction]:
    """The header gives no unit, so the corpus is told by the names of its channels."""
    times, names, values = columns
    known = {key: value for each in known_layouts() for key, value in each.est_channels.items()}
    places = [place for place, name in enumerate(names) if name in known]
    if not places:
        raise InputError(
            f"{source}: its channels are not those of a known corpus, so their unit is unknown; "
            f"save it as CSV in mm ({mngu0.NORMALISED})"
        )
    ours, factors = zip(*(known[names[place]] for place in places), strict=True)
    positions, rate = on_audio_clock(source, times, values[:, places] * factors)
    return _in_order(dict(zip(ours, positions.T, strict=True))), rate


def _from_mview(source: Source) -> tuple[Channels, Fraction]:
    from mri_inv.corpus.mview import read_signals

    signals = read_signals(source)
    coils = {coil: signals[name] for coil, name in _name_coils(source, signals).items()}
    if len({signal.rate for signal in coils.values()}) > 1:
        raise InputError(f"{source}: its sensors differ in SRATE; resample them to one rate")
    count = min(len(signal.values) for signal in coils.values())
    sensors = {coil: signal.values[:count] for coil, signal in coils.items()}
    up = _upward_column(source, sensors)
    forward = -1 if _lead_of_lips({coil: each[:, 0] for coil, each in sensors.items()}) < 0 else 1
    channels = {f"{coil}_x": forward * each[:, 0] for coil, each in sensors.items()}
    channels |= {f"{coil}_y": each[:, up] for coil, each in sensors.items()}
    return _in_order(channels), exact_rate(next(iter(coils.values())).rate)


def _in_order(channels: Channels) -> Channels:
    return {name: channels[name] for name in _CHANNELS if name in channels}


def _upward_column(source: Source, sensors: Channels) -> int:
    """MView's height is column 2 and USC-TIMIT's is 1. A renamed file shows it by its lips."""
    if min(each.shape[1] for each in sensors.values()) < 3:
        return 1
    if not any(each[:, 1].any() for each in sensors.values()):
        return 2
    if usc_timit.LAYOUT.match(source.stem):
        return 1
    if "UL" in sensors and "LL" in sensors:
        apart = np.nansum(sensors["UL"][:, :3] - sensors["LL"][:, :3], axis=0)
        return 1 if abs(apart[1]) > abs(apart[2]) else 2
    return 2


def _from_table(source: Source) -> tuple[Channels, Fraction]:
    rows = read_table(source, ["time"], units=_UNITS)
    if not rows:
        raise InputError(f"{source}: it has no rows under its header; export it again")
    columns = _coil_columns(source, rows[0].columns)
    last = rows[0].columns[-1]
    if not rows[-1].reaches(last) and all(row.reaches(last) for row in rows[:-1]):
        raise InputError(f"{rows[-1].place}: the file is truncated here; copy or export it again")
    table = np.array([[row.number(name) for name in ("time", *columns.values())] for row in rows])
    if np.isnan(table[:, 0]).any():
        row = rows[int(np.isnan(table[:, 0]).argmax())]
        raise InputError(f"{row.place}: the time is blank; fill it in or delete the row")
    positions, rate = on_audio_clock(source, table[:, 0], table[:, 1:])
    channels = dict(zip(columns, positions.T, strict=True))
    lead = _lead_of_lips({name[:-2]: each for name, each in channels.items() if name[-1] == "x"})
    if lead < _LIPS_TO_TONGUE_MM[0] or lead > _LIPS_TO_TONGUE_MM[1]:
        log.warning(
            "%s: the lips lie %.3g in front of the tongue, so x may not be mm forward; "
            "give any other unit in the header, as in UL_x (cm)",
            source,
            lead,
        )
    return channels, rate


def _coil_columns(source: Source, headers: Iterable[str]) -> dict[str, str]:
    """For each of our channels that the table has, its header."""
    axes: dict[str, dict[str, str]] = {}
    for header in headers:
        if match := re.fullmatch(r"(.+?)[_.]?([xyz])", header):
            axes.setdefault(match[1], {})[match[2]] = header
    columns: dict[str, str] = {}
    for coil, name in _name_coils(source, axes).items():
        if sorted(axes[name]) != ["x", "y"]:
            raise InputError(
                f"{source}: {coil} has the columns {', '.join(axes[name].values())}; "
                f"give it just {coil}_x (forward) and {coil}_y (up)"
            )
        columns |= {f"{coil}_{axis}": header for axis, header in axes[name].items()}
    return columns


def _coil_named(name: str) -> str | None:
    return _COIL_NAMED.get(re.sub(r"[\W_]", "", name.lower()))


def _name_coils(source: Source, names: Iterable[str]) -> dict[str, str]:
    """For each of our coils among a file's sensors, the name that the file gives it."""
    coils: dict[str, str] = {}
    for name in names:
        if (coil := _coil_named(name)) and coils.setdefault(coil, name) != name:
            raise InputError(
                f"{source}: {coils[coil].upper()} and {name.upper()} would both be {coil}; "
                f"name the coils {', '.join(COILS)}, with T1 at the tongue's tip"
            )
    if not coils:
        raise InputError(
            f"{source}: it has no known coil; name them {', '.join(COILS)}, "
            "and in a table as UL_x, UL_y and so on, in mm"
        )
    return coils


def _lead_of_lips(x: Channels) -> float:
    """How far the lips lie in front of the rearmost tongue coil; NaN without both."""
    middle = {coil: np.nanmedian(each) for coil, each in x.items() if np.isfinite(each).any()}
    lips = middle.get("UL", middle.get("LL", np.nan))
    return float(lips - middle.get("T3", middle.get("T2", middle.get("T1", np.nan))))
