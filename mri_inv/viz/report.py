"""The report of a fit or a comparison: its pages, and its figures and tables as files."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import av
from matplotlib.figure import Figure

from mri_inv.viz import image_figures, line_figures
from mri_inv.viz.conclusion import conclusion
from mri_inv.viz.figures import model_figure, save_figure
from mri_inv.viz.page import data_uri, write_page
from mri_inv.viz.results import (
    BASELINE,
    PAGE,
    PRIVATE,
    PRIVATE_PAGE,
    HeadPicture,
    ModelResult,
    Report,
)
from mri_inv.viz.table import save_table, table_files
from mri_inv.viz.tables import report_tables

__all__ = ["HeadPicture", "ModelResult", "Report", "write_report"]

_ALIKE_IN_BOTH = {"errors", "heatmaps", "curves"}
"""The figures that neither show nor name a recording."""


def write_report(folder: Path, report: Report, private: Report | None = None) -> Path:
    """Write `figures/`, `tables/` and `report.html`, which needs neither; return the page.

    The `private` version gets a page of its own, and those of its files that differ.
    """
    tables = report_tables(report)
    for name, table in tables.items():
        save_table(table, folder / "tables" / name, simulated=report.simulated)
    figures = _save_figures(folder, figures_of(report))
    if private:
        for name, table in report_tables(private).items():
            if name not in tables or table.rows != tables[name].rows:
                save_table(table, folder / PRIVATE / "tables" / name, simulated=private.simulated)
        own = {
            name: draw for name, draw in figures_of(private).items() if name not in _ALIKE_IN_BOTH
        }
        _write_page(folder / PRIVATE_PAGE, private, figures | _save_figures(folder / PRIVATE, own))
    return _write_page(folder / PAGE, report, figures)


def _save_figures(folder: Path, figures: Mapping[str, Callable[[], Figure]]) -> dict[str, Path]:
    return {name: save_figure(draw(), folder / "figures" / name) for name, draw in figures.items()}


def _write_page(path: Path, report: Report, figures: Mapping[str, Path]) -> Path:
    videos = {entry.name: entry.video for entry in report.entries if entry.video}
    tables = report_tables(report)
    downloads = {
        f"table-{name}": {
            f"{name}.{suffix}": data_uri(text.encode(), "text/plain")
            for suffix, text in table_files(table, simulated=report.simulated).items()
        }
        for name, table in tables.items()
    }
    for name, png in figures.items():
        files = ((png, "image/png"), (png.with_suffix(".pdf"), "application/pdf"))
        downloads[f"figure-{name}"] = {e.name: data_uri(e.read_bytes(), kind) for e, kind in files}
    return write_page(
        path,
        "report.html",
        report=report,
        conclusion=conclusion(report),
        speaker=report.speaker,
        simulated=report.simulated,
        tables=tables,
        figures={name: downloads[f"figure-{name}"][png.name] for name, png in figures.items()},
        downloads=downloads,
        videos={name: _video(each) for name, each in videos.items()},
    )


def _video(path: Path) -> tuple[str, int, int]:
    """Its address, width and height."""
    with av.open(path) as video:
        size = video.streams.video[0].codec_context
        return data_uri(path.read_bytes(), "video/mp4"), size.width, size.height


def figures_of(report: Report) -> dict[str, Callable[[], Figure]]:
    """How to draw each figure that the report has data for, by the stem of its files."""
    figures: dict[str, Callable[[], Figure]] = {}
    if any(entry.scores for entry in report.models):
        figures["errors"] = partial(line_figures.errors_figure, report)
        figures |= report.presentation.error_figures(report)
    # All that the baseline predicts is the speaker's mean image or posture.
    if any(e.trials and not (report.anonymous and e.name == BASELINE) for e in report.models):
        figures |= report.presentation.prediction_figures(report)
    if any(entry.tract for entry in report.models):
        figures["constrictions"] = partial(line_figures.constriction_figure, report)
    if any(any(entry.curves.values()) for entry in report.entries):
        figures["curves"] = partial(line_figures.curves_figure, report)
    for stem, (model, figure) in report.model_figures.items():
        figures[stem] = partial(model_figure, model, figure, simulated=report.simulated)
    if report.heads:
        figures["heads"] = partial(image_figures.heads_figure, report)
    return figures
