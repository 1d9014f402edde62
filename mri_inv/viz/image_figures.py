"""Figures made of MRI images. Numbers are those of Li et al. 2015."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from mri_inv.core.example import Trial
from mri_inv.core.figure import mosaic
from mri_inv.core.target import Crop
from mri_inv.core.time import seconds_to_frames
from mri_inv.evaluation.regions import REGIONS
from mri_inv.viz.figures import WIDTH, add_legend, colours, panels, phone_symbol, shortened, styled
from mri_inv.viz.region_names import spoken
from mri_inv.viz.results import Report
from mri_inv.viz.stretch import busiest_stretch

_CROP_COLOUR, _LANDMARK_COLOUR = "#ffd166", "#4cc9f0"
_FRAMES, _SECONDS_BETWEEN_FRAMES = 8, 0.043
_MOST_HEADS = 8


def white_level(image: np.ndarray) -> float:
    """The grey level to show as white, so that a few bright pixels do not darken the tissue."""
    return float(np.percentile(image, 99.5)) or 1.0


def draw_head(axes: Axes, image: np.ndarray, crop: Crop | None, title: str) -> None:
    """A mean image with the outline of the crop."""
    axes.imshow(image, vmin=0, vmax=white_level(image))
    axes.set_title(title)
    axes.set_axis_off()
    draw_crop(axes, crop)


def draw_crop(axes: Axes, crop: Crop | None) -> None:
    if crop:
        corner = (crop.x - 0.5, crop.y - 0.5)
        axes.add_artist(Rectangle(corner, *crop[2:], fill=False, color=_CROP_COLOUR, linewidth=1))


def draw_heatmaps(all_axes: Sequence[Axes], maps: Mapping[str, np.ndarray], label: str) -> None:
    """Titled maps on one colour scale from zero, with its bar beside the last."""
    top = max(float(each.max()) for each in maps.values()) or 1.0
    for axes, (title, values) in zip(all_axes, maps.items(), strict=True):
        image = axes.imshow(values, cmap="magma", vmin=0, vmax=top)
        axes.set_title(title)
        axes.set_axis_off()
    _add_colour_bar(axes, image, label)


@styled
def heads_figure(report: Report) -> Figure:
    """Fig. 2: landmarks and the crop on mean images."""
    heads = report.heads[:_MOST_HEADS]
    side = min(WIDTH / min(len(heads), 4), 2.3)
    figure, all_axes = panels(len(heads), 4, (side, side), simulated=report.simulated)
    for axes, head in zip(all_axes, heads, strict=True):
        draw_head(axes, head.image, head.crop, "")
        axes.set_title(shortened(head.name, int(side * 14)), fontsize=7)
        if head.points is not None:
            axes.autoscale(False)
            x, y = head.points.T
            axes.scatter(x, y, s=16, c=_LANDMARK_COLOUR, edgecolors="k", linewidths=0.5)
    return figure


@styled
def heatmap_figure(report: Report) -> Figure:
    """Fig. 6: each model's RMSE at each pixel, on one colour scale."""
    maps = {f"{name}: {each.error:.2f}": each.rmse_map for name, each in report.scores.items()}
    columns = len(maps) if len(maps) <= 5 else 4
    side = min(WIDTH / columns, 2.4)
    figure, all_axes = panels(len(maps), columns, (side, side * 0.9), simulated=report.simulated)
    draw_heatmaps(all_axes, maps, "RMSE (grey levels)")
    return figure


@styled
def frames_figure(report: Report) -> Figure:
    """Fig. 7: each model's frames above the actual ones, where those may be shown."""
    step = max(seconds_to_frames(_SECONDS_BETWEEN_FRAMES, report.target.fps), 1)
    models = [entry for entry in report.models if entry.trials]
    index, frames = busiest_stretch(models[0].trials, _FRAMES, step)
    trial = models[0].trials[index]
    shown = [(entry.name, entry.trials[index].shown[frames]) for entry in models]
    shown += [] if report.anonymous else [("actual", trial.actual[frames])]
    names, rows = zip(*shown, strict=True)
    times = trial.times[frames]
    tiles = mosaic(np.reshape(rows, (-1, *report.target.shape)), len(times))
    height = (WIDTH - 0.3) / _FRAMES * len(times) * tiles.shape[0] / tiles.shape[1]
    figure, (axes,) = panels(
        1, 1, (WIDTH, height + 0.25 + 0.3 * bool(trial.tier)), simulated=report.simulated
    )
    axes.imshow(tiles, vmin=0, vmax=white_level(rows[-1]))
    axes.set_yticks(_centres(len(rows), tiles.shape[0]), names, rotation=90, va="center")
    ticks = [f"{time:.2f}" for time in times]
    label = f"Time in the sound of {shortened(trial.recording, 40)} (s)"
    if not np.allclose(own := trial.movement_times[frames], times, atol=0.005):
        ticks = [f"{tick} ({time:.2f})" for tick, time in zip(ticks, own, strict=True)]
        label += "; in brackets, in its video"
    axes.set_xticks(_centres(len(times), tiles.shape[1]), ticks)
    axes.set(xlabel=label, frame_on=False)
    if trial.tier:
        top = axes.secondary_xaxis("top")
        top.set_xticks(axes.get_xticks(), [_phone_at(trial, time) for time in times])
        top.set_xlabel("Phone" + " (model-labelled)" * trial.tier[0].model_labelled)
        top.tick_params(length=0)
        top.spines["top"].set_visible(False)
    axes.tick_params(length=0)
    axes.grid(False)
    return figure


@styled
def contours_figure(report: Report) -> Figure:
    """Where the regions lie, and the best model's contours at three moments."""
    entries = (each for each in report.models if each.tract and each.scores)
    entry = min(entries, key=lambda each: report.scores[each.name].error)
    grid = entry.tract and entry.tract.grid
    assert grid
    step = max(seconds_to_frames(3 * _SECONDS_BETWEEN_FRAMES, report.target.fps), 1)
    index, frames = busiest_stretch(entry.trials, 3, step)
    trial, shape = entry.trials[index], report.target.shape
    rows = range(len(trial.times))[frames]
    figure, (first, *others) = panels(
        1 + len(rows), 4, (WIDTH / 4, 2.1), simulated=report.simulated
    )
    usual = trial.shown.mean(0).reshape(shape)
    draw_head(first, usual, None, "Regions")
    for (name, colour), lines in zip(colours(REGIONS).items(), grid.lines, strict=True):
        if np.isfinite(lines).all():
            first.plot(
                *lines.T,
                color=colour,
                linewidth=0.9,
                label=spoken(name),
                scalex=False,
                scaley=False,
            )
    for axes, row in zip(others, rows, strict=True):
        shown = {entry.name: (trial.shown, _CROP_COLOUR)}
        shown |= {} if report.anonymous else {"actual": (trial.actual, _LANDMARK_COLOUR)}
        for name, (series, colour) in shown.items():
            frame = series[row].reshape(shape)
            for line in grid.contours(frame):
                axes.plot(*line.T, color=colour, linewidth=0.9, label=f"{name} contour")
        kind = "Predicted" if report.anonymous else "Actual"
        phone = f" [{phone}]" if (phone := _phone_at(trial, trial.times[row])) else ""
        draw_head(axes, frame, None, f"{kind} frame, {trial.times[row]:.2f} s{phone}")
    add_legend(figure)
    return figure


def _phone_at(trial: Trial, time: float) -> str:
    return next((phone_symbol(each) for each in trial.tier if each.start <= time < each.end), "")


def _add_colour_bar(axes: Axes, image: AxesImage, label: str) -> None:
    bar = axes.figure.colorbar(image, axes.inset_axes((1.05, 0, 0.05, 1)), label=label)
    bar.ax.spines["outline"].set_visible(False)


def _centres(count: int, length: int) -> np.ndarray:
    return (np.arange(count) + 0.5) * length / count - 0.5
