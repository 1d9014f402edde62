"""The look that all figures share, saving them, and the figure of a sweep."""

import io
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from numbers import Real
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mri_inv.core.figure import ModelFigure
from mri_inv.core.files import atomic_write
from mri_inv.core.recording import Label
from mri_inv.features.phones import IPA
from mri_inv.viz.results import BASELINE

WIDTH = 7.0
"""Inches: the text width of a two-column paper."""

INK = "#1d232a"

styled = matplotlib.style.context(["default", Path(__file__).parent / "templates/figure.mplstyle"])
"""Decorates whatever draws or saves a figure, so that no global setting is read or changed."""

_PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c6d31")
_BASELINE_GREY = "#9aa3ab"
_CAUTION = "#b34700"
_MARKERS = "osD^v"
_MARGIN = 0.25
_MOST_SETTINGS = 12


class InlineFigure(Figure):
    """A notebook shows it, although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return render(self, "png")[0]


def colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each model, told apart also by colour-blind readers."""
    palette = cycle(_PALETTE)
    return {name: _BASELINE_GREY if name == BASELINE else next(palette) for name in names}


def shortened(name: str, length: int) -> str:
    """The end of a long name, which is where a speaker's files differ."""
    return name if len(name) <= length else "\N{HORIZONTAL ELLIPSIS}" + name[1 - length :]


def panels(
    count: int, columns: int, size: tuple[float, float], *, simulated: bool
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` axes in at most `columns` columns, each of `size` inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = InlineFigure((columns * size[0], rows * size[1] + _MARGIN * (1 + simulated)))
    if simulated:
        figure.suptitle("Simulated speaker", x=0.995, ha="right", color=_CAUTION)
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def add_legend(figure: Figure) -> None:
    """One legend below the figure, naming each label of its lines once."""
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    columns = min(len(lines), int(figure.get_figwidth()))
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=columns)


def draw_phones(axes: Axes, labels: Sequence[Label], start: float = 0) -> None:
    """A tier of them, whose times count from `start`."""
    for label in (each for each in labels if each.phone):
        first, last = label.start - start, label.end - start
        axes.axvspan(first, last, facecolor="#eef1f4", edgecolor="#8a939c", lw=0.5)
        middle, symbol = (first + last) / 2, phone_symbol(label)
        text = axes.text(middle, 0.45, symbol, ha="center", va="center", color=INK, clip_on=True)
        text.set_in_layout(False)
    axes.set(yticks=[], ylim=(0, 1), frame_on=False)
    axes.tick_params(length=0)


def phone_symbol(label: Label) -> str:
    """A user's own labels may be in any alphabet, and stay as they are."""
    return IPA.get(label.phone, label.phone) if label.model_labelled else label.phone


@styled
def laid_out(figure: Figure) -> Figure:
    """Ready for a user's own `savefig`."""
    ConstrainedLayoutEngine().execute(figure)
    return figure


@styled
def render(figure: Figure, *formats: str) -> list[bytes]:
    """The figure as a file of each format, laid out once for all of them."""
    files = [io.BytesIO() for _ in formats]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # drawn as a box; tables have it
        ConstrainedLayoutEngine().execute(figure)
        for file, name in zip(files, formats, strict=True):
            figure.savefig(file, format=name)
    return [file.getvalue() for file in files]


def save_figure(figure: Figure, stem: Path) -> Path:
    """Write `stem.pdf` and `stem.png`, and return the path of the latter."""
    formats = ("pdf", "png")
    for suffix, content in zip(formats, render(figure, *formats), strict=True):
        path = stem.with_name(f"{stem.name}.{suffix}")
        with atomic_write(path) as partial:
            partial.write_bytes(content)
    return path


@styled
def model_figure(model: str, added: ModelFigure, *, simulated: bool) -> Figure:
    figure, (axes,) = panels(1, 1, (WIDTH, WIDTH * added.aspect), simulated=simulated)
    axes.set_title(model)
    added.draw(axes)
    return figure


@styled
def sweep_figure(
    series: Mapping[str, tuple[Sequence[Any], Sequence[float]]],
    x_label: str,
    y_label: str,
    simulated: bool,
) -> Figure:
    """One line for each named `(x, y)` series (Li's Figs. 3 and 4, Wu's Fig. 3).

    Settings, whether numbers or names, are spaced evenly as in Li's figures. A long run of
    numbers, such as epochs, keeps its own scale.
    """
    figure, (axes,) = panels(1, 1, (4.6, 2.9), simulated=simulated)
    settings = list(dict.fromkeys(str(x) for xs, _ in series.values() for x in xs))
    numeric = all(isinstance(x, Real) for xs, _ in series.values() for x in xs)
    if numeric:
        settings.sort(key=float)
    continuous = numeric and len(settings) > _MOST_SETTINGS
    for (name, colour), marker in zip(colours(series).items(), cycle(_MARKERS)):
        xs, ys = series[name]
        places = xs if continuous else [settings.index(str(x)) for x in xs]
        order = np.argsort(places)
        line = np.take(places, order), np.take(ys, order)
        axes.plot(*line, color=colour, marker="" if continuous else marker, label=name)
    if not continuous:
        axes.set_xticks(range(len(settings)), settings)
    axes.set(xlabel=x_label, ylabel=y_label)
    if any(series):
        add_legend(figure)
    return figure
