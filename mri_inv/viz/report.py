"""The report of a fit or a comparison: one page, and its figures and tables as files."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from mri_inv.evaluation.published import PUBLISHED
from mri_inv.viz import image_figures, line_figures
from mri_inv.viz.figures import save_figure
from mri_inv.viz.page import data_uri, write_page
from mri_inv.viz.results import Entry, HeadPicture, Report
from mri_inv.viz.tables import report_tables, save_table

__all__ = ["Entry", "HeadPicture", "Report", "write_report"]


def write_report(folder: Path, report: Report) -> Path:
    """Write `figures/`, `tables/` and `report.html`, which needs neither; return the page."""
    tables = report_tables(report)
    for name, table in tables.items():
        save_table(table, folder / "tables" / name, simulated=report.simulated)
    figures = {
        name: data_uri(save_figure(figure, folder / "figures" / name).read_bytes(), "image/png")
        for name, figure in _figures(report)
    }
    videos = {
        entry.name: data_uri(entry.video.read_bytes(), "video/mp4")
        for entry in report.entries
        if entry.video
    }
    return write_page(
        folder / "report.html",
        "report.html",
        report=report,
        speaker=report.speaker,
        simulated=report.simulated,
        published=PUBLISHED[report.target.kind],
        tables=tables,
        figures=figures,
        videos=videos,
    )


def _figures(report: Report) -> Iterator[tuple[str, Figure]]:
    """Each figure that the report has data for, with the stem of its files."""
    if any(entry.scores for entry in report.models):
        yield "errors", line_figures.errors_figure(report)
        if report.target.kind == "mri":
            yield "heatmaps", image_figures.heatmap_figure(report)
    if any(entry.trials for entry in report.models):
        if report.target.kind == "mri":
            yield "frames", image_figures.frames_figure(report)
        else:
            yield "trajectories", line_figures.trajectory_figure(report, report.target.channels)
    if any(entry.tract for entry in report.models):
        yield "constrictions", line_figures.constriction_figure(report)
    if any(any(entry.curves.values()) for entry in report.entries):
        yield "curves", line_figures.curves_figure(report)
    if weights := {e.name: e.weights for e in report.entries if e.weights is not None}:
        yield "weights", image_figures.weights_figure(weights, simulated=report.simulated)
    if report.heads:
        yield "heads", image_figures.heads_figure(report)
