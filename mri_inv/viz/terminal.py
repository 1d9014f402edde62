"""Tables as plain text."""

import io
import textwrap

import rich.box
import rich.console
import rich.table

from mri_inv.viz.table import Table

_WIDTH = 100


def as_text(table: Table) -> str:
    """The title, the aligned cells and the notes. Nothing in them is read as markup."""
    grid = rich.table.Table(box=rich.box.MARKDOWN, show_edge=False, pad_edge=False)
    for index, name in enumerate(table.header):
        grid.add_column(name, justify="left" if index < table.labels else "right")
    for row in table.rows:
        grid.add_row(*row)
    text = io.StringIO()
    console = rich.console.Console(
        file=text, width=1000, color_system=None, markup=False, emoji=False
    )
    console.print(grid if table.rows else "")
    lines = [line.rstrip() for line in text.getvalue().splitlines() if line.strip()]
    notes = list(map(wrapped, table.notes))
    return "\n\n".join("\n".join(part) for part in ([table.title], lines, notes) if part) + "\n"


def wrapped(text: str) -> str:
    """A command or a file's name is never broken."""
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
