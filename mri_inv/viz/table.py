"""A table as rows of text, its CSV and LaTeX files, and its pandas frame."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from mri_inv.core.files import write_text
from mri_inv.corpus.tables import table_text
from mri_inv.viz.latex import latex_table

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Table:
    """Text cells, of which the first `labels` columns name the row. Unknown values are empty."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    labels: int = 1
    source: str = ""
    """Where the figures in its column Published come from."""
    units: Mapping[str, str] = field(default_factory=dict)
    """Of the columns whose unit only the title or the notes give."""

    @property
    def header_with_units(self) -> list[str]:
        return [f"{e} ({self.units[e]})" if self.units.get(e) else e for e in self.header]


def number(value: float | None, decimals: int) -> str:
    return "" if value is None or math.isnan(value) else f"{value:z.{decimals}f}"


def table_files(table: Table, *, simulated: bool) -> dict[str, str]:
    """The text of each file, by suffix. CSV has no title or notes, so last columns stand in."""
    header, rows = table.header_with_units, table.rows
    if table.source:
        quoted = table.header.index("Published")
        header, rows = [*header, "Published in"], [[*r, r[quoted] and table.source] for r in rows]
    if simulated:
        header, rows = [*header, "Data"], [[*row, "simulated"] for row in rows]
    caption = " ".join([f"{table.title}.", *table.notes])
    latex = latex_table(caption, table.header, table.rows, table.labels)
    return {"csv": table_text(header, rows), "tex": latex}


def save_table(table: Table, stem: Path, *, simulated: bool) -> None:
    for suffix, text in table_files(table, simulated=simulated).items():
        write_text(stem.with_name(f"{stem.name}.{suffix}"), text)


def as_frame(table: Table) -> pandas.DataFrame:
    """With numbers, as they are printed, wherever a column after the labels holds nothing else."""
    import pandas

    frame = pandas.DataFrame(table.rows, columns=table.header_with_units)
    for name in frame.columns[table.labels :]:
        numbers = pandas.to_numeric(frame[name], errors="coerce")
        if (numbers.notna() | (frame[name] == "")).all():
            frame[name] = numbers
    return frame
