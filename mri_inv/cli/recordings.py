"""Commands that make, check and mark recordings."""

import json as json_format
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mri_inv.cli.options import Name, Page, Repairs, Seed, Source, Word
from mri_inv.core.errors import InputError, RunError


def simulate(folder: Path, /, *, sentences: int = 460, seed: Seed = 0) -> None:
    """Write a simulated speaker f1, with MRI and EMA, in USC-TIMIT's layout.

    Args:
        folder: A new or empty folder.
        sentences: Each lasts about five seconds.
        seed: The same seed gives the same files.
    """
    from mri_inv.phantom.simulate import simulate

    print(simulate(folder, sentences=sentences, seed=seed))


def check(
    word: Word,
    name: Name,
    /,
    *,
    json: bool = False,
    page: Path | None = None,
    source: Source = Source(),
    repairs: Repairs = Repairs(),
) -> None:
    """Say what is missing, short, out of sync or moved in a speaker's recordings.

    Args:
        json: Print JSON instead of a table, and write a page only if --page is given.
        page: Where to write the page with pictures; by default runs/NAME-check.html.
    """
    from mri_inv.preprocessing.settings import DataSettings
    from mri_inv.run.check import check
    from mri_inv.run.settings import changed

    result = check(source.speaker(name), changed(DataSettings(), repairs.given()))
    print(json_format.dumps(result.summary(), indent=1) if json else result.table())
    if page or not json:
        result.write_page(page)


def landmarks(
    word: Word,
    name: Name,
    /,
    *,
    file: Path | None = None,
    import_csv: Annotated[Path | None, Parameter(name="--import")] = None,
    export_csv: Annotated[Path | None, Parameter(name="--export")] = None,
    source: Source = Source(),
    page: Page = Page(),
) -> None:
    """Mark five landmarks on each recording's mean image, in the browser.

    Args:
        file: A landmark file, instead of the speaker's own, which `fit` finds without a flag.
        import_csv: Add the points of a CSV of recording,landmark,x,y, and exit.
        export_csv: Write the points to a new CSV, and exit.
    """
    from mri_inv.landmarks import tool
    from mri_inv.landmarks.file import default_path
    from mri_inv.run.check import heads

    speaker = source.speaker(name)
    if speaker.kind != "mri":
        raise InputError(f"{speaker.name}: landmarks are marked on MRI, and this is EMA")
    if export_csv and export_csv.exists():
        raise RunError(f"{export_csv}: it is already there; give another name")
    found, file = heads(speaker), file or default_path(speaker.name)
    if import_csv:
        tool.import_csv(import_csv, found, file)
    if export_csv:
        tool.export_csv(export_csv, found, file)
    if not (import_csv or export_csv):
        tool.serve_tool(speaker.name, found, file, port=page.port, open_browser=not page.no_browser)


def cache(*, clear: bool = False) -> None:
    """Show where decoded frames and features are kept, and how much there is.

    Args:
        clear: Delete it all. It is rebuilt when needed.
    """
    from mri_inv.preprocessing.cache import Cache

    store = Cache()
    if clear:
        store.clear()
    print(f"{store.folder}: {store.size() / 1e6:,.0f} MB")
