"""Commands that make, fetch, check and mark recordings."""

import json as json_format
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mri_inv.cli.options import (
    Captions,
    CorpusOptions,
    Name,
    PageOptions,
    RepairOptions,
    Seed,
    Upright,
    Word,
)
from mri_inv.cli.printing import say
from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.progress import log, megabytes
from mri_inv.core.spelling import listed


def simulate(folder: Path, /, *, sentences: int = 460, speakers: int = 1, seed: Seed = 0) -> None:
    """Write simulated speakers, with MRI and EMA, in USC-TIMIT's layout.

    Args:
        folder: A new or empty folder.
        sentences: Each lasts about five seconds.
        speakers: How many: f1, m1, f2, m2 and so on.
        seed: The same seed gives the same files.
    """
    from mri_inv.phantom.simulate import simulate

    say(simulate(folder, sentences=sentences, seed=seed, speakers=speakers))


def download(
    corpus: Annotated[str, Parameter(name="NAME")],
    /,
    *,
    speakers: str | None = None,
    to: Path | None = None,
    list_speakers: Annotated[bool, Parameter(name="--list")] = False,
) -> None:
    """Fetch some speakers of an open corpus. Repeat the command to resume it.

    Args:
        corpus: usc75 or usc-timit.
        speakers: Their names with commas between, or all.
        to: A new or empty folder, or one that was downloaded to before.
        list_speakers: Show the speakers and their sizes, and fetch none.
    """
    from mri_inv.corpus.download import download, remote_speakers

    if list_speakers:
        for name, size in remote_speakers(corpus).items():
            say(f"{name:8}{megabytes(size):>9}")
    elif to is None:
        raise SettingsError("give --speakers and the folder to download --to, or else --list")
    else:
        say(download(corpus, listed(speakers), to))


def check(
    word: Word,
    name: Name,
    /,
    *,
    json: bool = False,
    page: Path | None = None,
    source: CorpusOptions = CorpusOptions(),
    repairs: RepairOptions = RepairOptions(),
) -> None:
    """Say what is missing, short, out of sync or moved in a speaker's recordings.

    Args:
        json: Print JSON instead of a table, and write a page only if --page is given.
        page: Where to write the page with pictures; by default runs/NAME-check.html.
    """
    from mri_inv.preprocessing.settings import DataSettings
    from mri_inv.run.check import check, page_file
    from mri_inv.run.settings import changed

    speaker = source.speaker(name)
    if page:
        page_file(speaker, page)
    result = check(speaker, changed(DataSettings(), repairs.given()))
    say(json_format.dumps(result.summary(), indent=1) if json else result.table())
    if page:
        result.write_page(page)
    elif not json:
        try:
            result.write_page()
        except RunError as error:
            log.warning("No page was written: %s, with --page", error)


def landmarks(
    word: Word,
    name: Name,
    /,
    *,
    file: Path | None = None,
    import_csv: Annotated[Path | None, Parameter(name="--import")] = None,
    export_csv: Annotated[Path | None, Parameter(name="--export")] = None,
    upright: Upright = "auto",
    captions: Captions = "auto",
    source: CorpusOptions = CorpusOptions(),
    page: PageOptions = PageOptions(),
) -> None:
    """Mark five landmarks on each recording's mean image, in the browser.

    Args:
        file: A landmark file, instead of the speaker's own, which `fit` finds without a flag.
        import_csv: Add the points of a CSV of recording,landmark,x,y, and exit.
        export_csv: Write the points to a new CSV, and exit.
    """
    from mri_inv.core.outputs import OutputFile, check_data_folder, keep_out
    from mri_inv.corpus.protection import protecting
    from mri_inv.landmarks import tool
    from mri_inv.landmarks.file import default_path, read_points
    from mri_inv.preprocessing.settings import DataSettings
    from mri_inv.run.check import heads

    speaker = source.speaker(name)
    protected, file = protecting(speaker), file or default_path(speaker.name)
    table = export_csv and OutputFile(export_csv, "landmark table", protected)
    if table:
        table.check()
    if import_csv or not export_csv:
        keep_out(file, protected, "give --file, or set MRI_INV_DATA to, a place outside it")
    if not (import_csv or export_csv):
        check_data_folder(protected)  # where the port is noted
    read_points(file, ())  # refuses what is no landmark file, before the recordings are read
    found, problems = heads(speaker, DataSettings(upright=upright, captions=captions))
    if import_csv:
        tool.import_csv(import_csv, found, file)
    if table:
        with table.writing() as draft:
            tool.export_csv(draft, found, file, problems=problems)
    if not (import_csv or export_csv):
        tool.serve_tool(
            speaker.name,
            found,
            file,
            port=page.port,
            open_browser=not page.no_browser,
            problems=problems,
        )


def cache(*, clear: bool = False) -> None:
    """Show where decoded frames and features are kept, and how much there is.

    Args:
        clear: Delete the entries, which are rebuilt when needed. Other files there are kept.
    """
    from mri_inv.preprocessing.cache import Cache

    store = Cache()
    if clear:
        store.clear()
        if any(store.folder.glob("[!.]*")):
            log.info("%s: files that this mri-inv did not write were kept", store.folder)
    say(f"{store.folder}: {megabytes(store.size())}")
