"""Coil tracks in tables: columns such as `UL_x`, or the numbered sensors of NDI's Wave and Vox."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.core.target import COILS
from mri_inv.corpus.clock import on_audio_clock
from mri_inv.corpus.sensors import Sensors, coil_named
from mri_inv.corpus.tables import PLAIN_NUMBER, SECONDS, Row, read_table

_UNITS = SECONDS | {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_TIME = {"time": ("audiotime", "audio_time", "wavtime", "wav_time", "times", "timestamp", "t")}
_AXIS_LAST = re.compile(r"(?P<name>.+?)(?:[_.]p(?:os)?)?[_.]?(?P<axis>[xyz])")
_AXIS_FIRST = re.compile(r"(?P<axis>[xyz])[_.](?P<name>.+)")
_NDI_AXIS = re.compile(r"(?:t|sensor_)?([xyz])(?:#\d+)?")
_NDI_NUMBER = re.compile(r"(?:sensor|port)_?(\d+)")
_NDI_TRACKED = {"", "ok", "55"}

Columns = dict[str, dict[str, str]]
"""By sensor, the header of each of its axes, and of its `status`."""


def read_coil_table(source: Source) -> Sensors:
    rows = read_table(source, ["time"], units=_UNITS, aliases=_TIME, repeats=True)
    if not rows:
        raise InputError(f"{source}: it has no rows under its header; export it again")
    headers = rows[0].columns
    numbered = {} if any(coil_named(each[:-1]) for each in headers) else _ndi_columns(headers)
    columns = numbered or _named_columns(source, headers)
    if not rows[-1].reaches(headers[-1]) and all(row.reaches(headers[-1]) for row in rows[:-1]):
        raise InputError(f"{rows[-1].place}: the file is truncated here; copy or export it again")
    times = np.array([row.number("time") for row in rows])
    if np.isnan(times).any():
        row = rows[int(np.isnan(times).argmax())]
        raise InputError(f"{row.place}: the time is blank; fill it in or delete the row")
    tables = [_positions(rows, each) for each in columns.values()]
    values, rate = on_audio_clock(source, times, np.hstack(tables))
    parts = np.split(values, np.cumsum([each.shape[1] for each in tables[:-1]], dtype=int), axis=1)
    kind = "an NDI Wave or Vox table" if numbered else "a table"
    return Sensors(kind, dict(zip(columns, parts, strict=True)), rate)


def _named_columns(source: Source, headers: Sequence[str]) -> Columns:
    found: Columns = {}
    for header in headers:
        plain, again, _ = header.partition("#")
        match = _AXIS_FIRST.fullmatch(plain) or _AXIS_LAST.fullmatch(plain)
        if again and (match or plain == "time"):
            raise InputError(f"{source}: two columns are named {plain}; keep one")
        if match:
            found.setdefault(match["name"].upper(), {})[match["axis"]] = header
    for name, axes in found.items():
        if len(axes) == 1 and coil_named(name):
            raise InputError(
                f"{source}: {name} has only the column {', '.join(axes.values())}; "
                f"give it {name}_x (forward) and {name}_y (up)"
            )
    columns = {name: axes for name, axes in found.items() if len(axes) > 1}
    if not columns:
        raise InputError(
            f"{source}: it has no known coil; name the columns UL_x, UL_y and so on, in mm. "
            f"The coils are {', '.join(COILS)}"
        )
    return columns


def _ndi_columns(headers: Sequence[str]) -> Columns:
    """Each sensor has its number and status, and then bare X, Y and Z, or Tx, Ty and Tz."""
    columns: Columns = {}
    own: dict[str, str] = {}
    number = None
    for header in headers:
        if stated := _NDI_NUMBER.match(header):
            number = str(int(stated[1]))
        if re.search(r"status|state", header):
            own["status"] = header
        elif axis := _NDI_AXIS.fullmatch(header):
            own[axis[1]] = header
        if own.keys() >= set("xyz"):
            columns[number or str(len(columns) + 1)] = own
            own, number = {}, None
    return columns


def _positions(rows: list[Row], columns: dict[str, str]) -> np.ndarray:
    """One sensor's positions, with NaN where its status says that it was not tracked."""
    axes = [columns[axis] for axis in "xyz" if axis in columns]
    statuses = [row.text(columns["status"]).lower() if "status" in columns else "" for row in rows]
    tracked = _tracked(statuses)
    lost = [np.nan] * len(axes)
    return np.array(
        [
            [row.number(axis) for axis in axes] if status in tracked else lost
            for row, status in zip(rows, statuses, strict=True)
        ]
    )


def _tracked(statuses: list[str]) -> set[str]:
    """WaveFront writes OK or 55. Where another program uses neither, its usual code is taken."""
    counts = Counter(statuses)
    if counts.keys() & {"ok", "55"}:
        return _NDI_TRACKED
    codes = [code for code, _ in counts.most_common() if PLAIN_NUMBER.fullmatch(code)]
    return _NDI_TRACKED | set(codes[:1]) - {"119"}  # 119 is WaveFront's code for a lost sensor
