"""Figures of trajectories, learning curves and errors."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mri_inv.core.example import Trial
from mri_inv.core.recording import Label
from mri_inv.core.time import seconds_to_frames
from mri_inv.viz.figures import (
    INK,
    WIDTH,
    add_legend,
    colours,
    draw_phones,
    panels,
    shortened,
    styled,
)
from mri_inv.viz.results import Report
from mri_inv.viz.stretch import busiest_stretch

_SECONDS_SHOWN = 4
_MOST_PHONES = 60
_BY_MODEL = "Model-labelled phones"
_CURVE_NAMES = {"train": "training", "valid": "validation"}


@styled
def trajectory_figure(report: Report, channels: Sequence[str]) -> Figure:
    """Wu's Fig. 4, for every channel."""
    models = [entry for entry in report.models if entry.trials]
    index, frames = _stretch(report, models[0].trials)
    trial = models[0].trials[index]
    predicted = {entry.name: entry.trials[index].shown for entry in models}
    labels = [f"{channel} ({report.target.unit})" for channel in channels]
    actual = None if report.anonymous else trial.actual
    return _traces(report, trial, frames, actual, predicted, labels, columns=2)


@styled
def constriction_figure(report: Report) -> Figure:
    """The width of the airway in each region, from predicted and from actual frames."""
    tracts = {entry.name: entry.tract for entry in report.models if entry.tract}
    trials = next(entry.trials for entry in report.models if entry.tract)
    index, frames = _stretch(report, trials)
    first = next(iter(tracts.values()))
    predicted = {name: tract.predicted[index] for name, tract in tracts.items()}
    labels = [f"{region.replace('_', ' ')}\n({first.unit})" for region in first.correlations]
    return _traces(report, trials[index], frames, first.actual[index], predicted, labels, columns=1)


@styled
def curves_figure(report: Report) -> Figure:
    """The loss of each epoch, in a panel for each training stage."""
    stages = {
        f"{entry.name}: {stage}": curves
        for entry in report.entries
        for stage, curves in entry.curves.items()
        if curves
    }
    columns = 3 if len(stages) in (3, 5, 6, 9) else 4
    size = (min(WIDTH / min(len(stages), columns), 3), 1.55)
    figure, all_axes = panels(len(stages), columns, size, simulated=report.simulated)
    palette = colours(sorted({name for curves in stages.values() for name in curves}))
    for axes, (title, curves) in zip(all_axes, stages.items(), strict=True):
        for name, losses in curves.items():
            axes.plot(
                np.arange(1, len(losses) + 1),
                losses,
                color=palette[name],
                marker="o" if len(losses) == 1 else "",
                label=_CURVE_NAMES.get(name, name),
            )
        axes.set_title(title, fontsize=7.5)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5], min_n_ticks=1))
        axes.locator_params("y", nbins=4)
    for axes in all_axes[-columns:]:
        axes.set_xlabel("Epoch")
    for axes in all_axes[::columns]:
        axes.set_ylabel("Loss")
    add_legend(figure)
    return figure


@styled
def errors_figure(report: Report) -> Figure:
    """The RMSE of each trial and, given labels, of each phone."""
    palette = _palette(report)
    heard = next(report.scores[e.name].phones for e in report.models if e.scores)
    commonest = sorted(heard, key=lambda phone: -heard[phone]["frames"])[:_MOST_PHONES]
    phones = sorted(commonest, key=lambda phone: heard[phone]["rmse"])
    figure, all_axes = panels(1 + bool(phones), 1, (WIDTH, 1.9), simulated=report.simulated)
    for name, scores in report.scores.items():
        groups = (scores.trials, [scores.phones[phone] for phone in phones])
        for axes, rows in zip(all_axes, groups, strict=False):
            errors = [row["rmse"] for row in rows]
            axes.plot(range(1, len(rows) + 1), errors, "o", color=palette[name], label=name)
            axes.set_xlim(0.3, len(rows) + 0.7)
            axes.locator_params("y", nbins=5)
    all_axes[0].set_xlabel("Test trial")
    all_axes[0].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if phones:
        names = [shortened(phone, 8) for phone in phones]
        crowded = len(names) * max(map(len, names)) > 90
        all_axes[1].set_xticks(range(1, len(phones) + 1), names, rotation=90 * crowded)
        all_axes[1].set_xlabel("Phone")
    for axes in all_axes:
        axes.set_ylabel(f"RMSE ({report.target.unit})")
    add_legend(figure)
    return figure


def _palette(report: Report) -> dict[str, str]:
    return colours(entry.name for entry in report.entries)


def _stretch(report: Report, trials: Sequence[Trial]) -> tuple[int, slice]:
    return busiest_stretch(trials, seconds_to_frames(_SECONDS_SHOWN, report.target.fps))


def _traces(
    report: Report,
    trial: Trial,
    frames: slice,
    actual: np.ndarray | None,
    predicted: Mapping[str, np.ndarray],
    labels: Sequence[str],
    *,
    columns: int,
) -> Figure:
    """Of a trial's `(T, columns)` traces, with gaps where it is masked."""
    known = {} if actual is None else {"actual": np.where(trial.mask[:, None], actual, np.nan)}
    series = {name: each[frames] for name, each in (known | dict(predicted)).items()}
    figure = traces_figure(
        trial.times[frames],
        series,
        labels,
        trial.tier,
        columns=columns,
        simulated=report.simulated,
        palette=_palette(report),
    )
    figure.axes[-1].set_xlabel(f"Time in the sound of {shortened(trial.recording, 40)} (s)")
    return figure


@styled
def traces_figure(
    times: np.ndarray,
    series: Mapping[str, np.ndarray],
    labels: Sequence[str],
    phones: Sequence[Label],
    *,
    columns: int,
    simulated: bool,
    palette: Mapping[str, str] | None = None,
) -> Figure:
    """A panel for each column of the `(T, columns)` series, under a tier of any phones."""
    columns, palette = min(columns, len(labels)), {**(palette or colours(series)), "actual": INK}
    size = (WIDTH / columns, 0.8 + 0.6 / len(labels))
    figure, all_axes = panels(len(labels), columns, size, simulated=simulated)
    shown = [each for each in phones if each.end > times[0] and each.start < times[-1]]
    for column, (axes, label) in enumerate(zip(all_axes, labels, strict=True)):
        for name, values in series.items():
            width = 1.5 if name == "actual" else 0.9
            axes.plot(times, values[:, column], color=palette[name], linewidth=width, label=name)
        axes.set(ylabel=label, xmargin=0)
        axes.locator_params("y", nbins=3)
        if column < len(labels) - columns:
            axes.set_xticks([])
        if column < columns and 0 < len(shown) <= _MOST_PHONES:
            tier = axes.inset_axes((0, 1.04, 1, 0.26), xlim=axes.get_xlim(), xticks=[])
            draw_phones(tier, shown)
            tier.set_title(_BY_MODEL * shown[0].model_labelled, fontsize=6, loc="left", pad=2)
    all_axes[-1].set_xlabel("Time (s)")
    figure.align_ylabels()
    add_legend(figure)
    return figure
