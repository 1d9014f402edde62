"""Users' CSV files, read as spreadsheets save them and written so that they open safely."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path

from mri_inv.core.errors import InputError
from mri_inv.core.files import write_text
from mri_inv.core.recording import Source
from mri_inv.corpus.sources import fold, read_text, reading

DELIMITERS = ",;\t"
PLAIN_NUMBER = re.compile(r"[+-]?(?:\d{1,99}(?:[.,]\d*)?|[.,]\d+)(?:[eE](?:\+?0?\d?\d|-\d+))?")

_TITLE_ROWS = 50
_MINUS = "\u2212"
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-nan", "inf", "-inf", "--undefined--"}
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([., '\u2019\u00a0\u202f])\d{3}(\1\d{3})*(?!\1)[.,]\d+")
_BRACKETED_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")

Cells = list[str]
Aliases = Mapping[str, Sequence[str]]
"""For a column's name, the others that it goes by, best first."""

SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 0.001, "msec": 0.001}


@dataclass(frozen=True)
class _Table:
    """What the rows of one file share."""

    source: Source
    delimiter: str
    places: dict[str, int]
    stated_units: dict[str, str]
    units: Mapping[str, float]
    body: list[Cells]

    def factor(self, column: str) -> float:
        unit = self.stated_units.get(_key(column))
        if unit and unit not in self.units:
            raise InputError(
                f"{self.source}: {column} is in the unknown unit {unit!r}; "
                f"use one of {', '.join(self.units)}"
            )
        return self.units[unit] if unit else 1.0

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The marks that the file's clear numbers use, or else the one its delimiter implies."""
        cells = (cell.lstrip(_MINUS) for row in self.body for cell in row)
        numbers = filter(PLAIN_NUMBER.fullmatch, cells)
        clear = "".join(cell for cell in numbers if not _THOUSANDS_OR_DECIMALS.fullmatch(cell))
        return {mark for mark in ".," if mark in clear} or {"," if self.delimiter == ";" else "."}


@dataclass(frozen=True, slots=True)
class Row:
    """One line of a table. Column names ignore letter case, and spaces equal underscores."""

    _table: _Table
    _cells: Cells
    line: int

    @property
    def columns(self) -> tuple[str, ...]:
        """The file's headers in order, in lower case and with underscores for spaces."""
        return tuple(self._table.places)

    @property
    def place(self) -> str:
        return f"{self._table.source}, line {self.line}"

    def reaches(self, column: str) -> bool:
        """Whether the line goes on as far as this column, be the cell blank or not."""
        return self._table.places.get(_key(column), math.inf) < len(self._cells)

    def text(self, column: str) -> str:
        """The cell as it was before `write_table`; empty if it or the column is missing."""
        cell = self._cell(column)
        return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell

    def number(self, column: str) -> float:
        """The cell as a finite number, or NaN if it is blank."""
        cell = self._cell(column).replace(_MINUS, "-")
        if not PLAIN_NUMBER.fullmatch(cell):
            if cell.lower() in _MISSING:
                return math.nan
            if grouped := _GROUPED.fullmatch(cell):
                cell = cell.replace(grouped[1], "")
            else:
                raise InputError(f"{self.place}: {column} must be a number, not {cell[:40]!r}")
        elif _THOUSANDS_OR_DECIMALS.fullmatch(cell) and self._table.decimal_marks != {cell[-4]}:
            raise InputError(
                f"{self.place}: in {column}, {cell!r} may have a decimal mark or a thousands "
                "separator; use one decimal mark throughout, and no separator"
            )
        return float(cell.replace(",", ".")) * self._table.factor(column)

    def _cell(self, column: str) -> str:
        place = self._table.places.get(_key(column), len(self._cells))
        return self._cells[place] if place < len(self._cells) else ""


def read_table(
    source: Source,
    columns: Sequence[str],
    *,
    units: Mapping[str, float] | None = None,
    aliases: Aliases | None = None,
    repeats: bool = False,
) -> list[Row]:
    """The rows under the first line that holds all the headers in `columns`, without blank ones.

    With `units`, such as `{"s": 1, "ms": 0.001}`, a header may end in one, as in `time (ms)` or
    `time_ms`, or have it in the line below, and that column's numbers are multiplied by its factor.
    With `repeats`, headers may come again, and are then named `x`, `x#2`, `x#3` and so on.
    """
    text, units, aliases = read_text(source), units or {}, aliases or {}
    with reading(source, "a table"):
        missing, delimiter, header_line, header = _find_header(text, columns, units, aliases)
        if missing:
            raise InputError(
                f"{source}: no column named {', '.join(sorted(missing))}; "
                f"the header must hold {', '.join(columns)}"
            )
        lines = [(n, cells) for n, cells in split_lines(text, delimiter) if n > header_line]
    named = _names_and_units(header, units, aliases)
    if repeats:
        named = _numbered(named)
    places = {name: place for place, (name, _) in enumerate(named) if name}
    if twice := [name for place, (name, _) in enumerate(named) if name and places[name] != place]:
        raise InputError(
            f"{source}, line {header_line}: two columns are named {twice[0]}; keep one"
        )
    stated = dict(named)
    if lines and (below := _row_of_units(lines[0][1], units)):
        stated |= {name: unit for (name, _), unit in zip(named, below, strict=False) if unit}
        del lines[0]
    table = _Table(source, delimiter, places, stated, units, [cells for _, cells in lines])
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise InputError(
                f"{source}, line {line}: {len(cells)} values under {len(header)} headers; "
                f"put quotes round any value that holds {delimiter!r}"
            )
    return [Row(table, cells, line) for line, cells in lines if cells != header]


def has_column(text: str, column: str, *, units: Mapping[str, float], aliases: Aliases) -> bool:
    """Whether `read_table` would find a header with this column in it."""
    return not _find_header(text, [column], units, aliases)[0]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_text(path, table_text(header, rows))


def table_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """As CSV. None and NaN are left blank, and no text can run as a formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerows(map(_written, row) for row in chain([header], rows))
    text = buffer.getvalue()
    return text if text.isascii() else "\ufeff" + text  # Excel needs the mark for UTF-8


def split_lines(text: str, delimiter: str) -> Iterator[tuple[int, Cells]]:
    """The number and the trimmed cells of each line that is not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _find_header(
    text: str, columns: Sequence[str], units: Mapping[str, float], aliases: Aliases
) -> tuple[set[str], str, int, Cells]:
    """The line that is most like the header: what it lacks, its delimiter, number and cells."""
    wanted = {_key(column) for column in columns}
    candidates = (
        (wanted - dict(_names_and_units(cells, units, aliases)).keys(), delimiter, line, cells)
        for delimiter in DELIMITERS
        for line, cells in islice(split_lines(text, delimiter), _TITLE_ROWS)
    )
    return min(
        candidates,
        key=lambda each: (len(each[0]), -sum(map(bool, each[3]))),
        default=(wanted, ",", 0, []),
    )


def _names_and_units(
    header: Cells, units: Mapping[str, float], aliases: Aliases
) -> list[tuple[str, str]]:
    named = [_name_and_unit(cell, units) for cell in header]
    names = {name for name, _ in named}
    ours = {
        next((each for each in (name, *others) if each in names), name): name
        for name, others in aliases.items()
    }
    return [(ours.get(name, name), unit) for name, unit in named]


def _numbered(named: list[tuple[str, str]]) -> list[tuple[str, str]]:
    counts = Counter[str]()
    numbered = []
    for name, unit in named:
        counts[name] += 1
        numbered.append((f"{name}#{counts[name]}" if name and counts[name] > 1 else name, unit))
    return numbered


def _name_and_unit(header: str, units: Mapping[str, float]) -> tuple[str, str]:
    if units and (match := _BRACKETED_UNIT.fullmatch(header)):
        return _key(match[1]), _key(match[2])
    name, _, unit = _key(header).rpartition("_")
    return (name, unit) if name and unit in units else (_key(header), "")


def _row_of_units(cells: Cells, units: Mapping[str, float]) -> Cells:
    """The units in a line that holds nothing else, as some tools put under the header."""
    stated = [fold(cell.strip("()[]-")) for cell in cells]
    is_units = not any(map(PLAIN_NUMBER.fullmatch, cells)) and any(each in units for each in stated)
    return stated if is_units else []


@lru_cache(maxsize=1024)
def _key(header: str) -> str:
    return re.sub(r"[\s_-]+", "_", fold(header).strip().lstrip("#' "))


def _written(value: object) -> object:
    if isinstance(value, str):
        return _as_text(value)
    return None if value != value else value


@lru_cache(maxsize=1024)
def _as_text(value: str) -> str:
    value = re.sub(r"\r\n?", "\n", value)
    return f"'{value}" if _FORMULA.match(value) and not PLAIN_NUMBER.fullmatch(value) else value
