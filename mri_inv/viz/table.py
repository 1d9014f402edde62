"""A table as rows of text, and its CSV and LaTeX files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mri_inv.core.files import write_text
from mri_inv.corpus.tables import write_table

DASH = "\N{EN DASH}"
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or a row's \\ would read them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\textquotedbl{}"}
    | {"`": r"\textasciigrave{}", DASH: "--", "\n": " "}
)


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


def number(value: float | None, decimals: int) -> str:
    return "" if value is None or math.isnan(value) else f"{value:z.{decimals}f}"


def save_table(table: Table, stem: Path, *, simulated: bool) -> None:
    """Write `stem.csv` and `stem.tex`. CSV has no title or notes, so last columns stand in."""
    header, rows = table.header, table.rows
    if table.source:
        quoted = header.index("Published")
        header, rows = [*header, "Published in"], [[*r, r[quoted] and table.source] for r in rows]
    if simulated:
        header, rows = [*header, "Data"], [[*row, "simulated"] for row in rows]
    write_table(stem.with_name(f"{stem.name}.csv"), header, rows)
    write_text(stem.with_name(f"{stem.name}.tex"), _latex(table))


def _latex(table: Table) -> str:
    header, *rows = (
        "    " + " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    caption = " ".join([f"{table.title}.", *table.notes]).translate(_LATEX)
    alignment = ("l" * table.labels).ljust(len(table.header), "r")
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{caption}}}",
        rf"  \begin{{tabular}}{{{alignment}}}",
        r"    \toprule",
        header,
        r"    \midrule",
        *rows,
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
