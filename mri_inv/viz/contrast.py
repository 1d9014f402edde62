"""Words side by side: the picture with its articulators named, phones, spectrogram and traces."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import cv2
import numpy as np
import soxr
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.signal import spectrogram

from mri_inv.core.recording import Label, Sound
from mri_inv.core.time import frame_at, frame_times, seconds_to_frames
from mri_inv.evaluation.regions import REGIONS
from mri_inv.features.phones import IPA
from mri_inv.viz.figures import InlineFigure, colours, draw_phones, shortened, styled
from mri_inv.viz.region_names import name_places, spoken

_COLOURS = colours(REGIONS)
_HEIGHTS = (2.7, 0.24, 0.7, *[0.36] * len(REGIONS))
_COLUMN_INCHES = 2.7
_RATE = 16_000
_VIDEO_DPI = 120
_VIDEO_FPS = 25
_CURSOR = (213, 40, 40)


@dataclass(frozen=True)
class Word:
    """All its times are those of its own sound, which comes `delay` later than the first word's."""

    title: str
    sound: Sound
    times: np.ndarray
    frames: np.ndarray
    traces: Mapping[str, np.ndarray]
    labels: Sequence[Label]
    delay: float
    moment: float
    phone: str
    """The telling moment, and the phone that it belongs to."""

    def frame_at(self, time: float) -> np.ndarray:
        return frame_at(time, self.times, self.frames)


class Sheet(NamedTuple):
    words: Sequence[Word]
    span: tuple[float, float]
    """What is shown, in the first word's time."""
    paint: Callable[[np.ndarray], np.ndarray]
    places: np.ndarray
    """`(5, 2)` x, y of `REGIONS` in a picture."""
    unit: str
    closed: float
    remark: str


@styled
def contrast_figure(sheet: Sheet, *, still: bool = True) -> Figure:
    """Each word at its telling moment or, if not `still`, with a hole where its picture goes."""
    regions = [name for name in REGIONS if np.isfinite(sheet.words[0].traces[name]).all()]
    heights = _HEIGHTS[: 3 + len(regions)]
    figure = InlineFigure((0.8 + _COLUMN_INCHES * len(sheet.words), sum(heights) + 1.1))
    grid = figure.subplots(len(heights), len(sheet.words), height_ratios=heights)
    figure.supxlabel(f"Time (s).  {sheet.remark}.", fontsize=7)
    for word, (picture, tier, spectrum, *traces) in zip(sheet.words, grid.T, strict=True):
        _draw_picture(picture, sheet, word, still)
        start = sheet.span[0] + word.delay
        draw_phones(tier, word.labels, start)
        _draw_spectrogram(spectrum, _stretch(sheet, word))
        for name, axes in zip(regions, traces, strict=True):
            top = max(each.traces[name].max() for each in sheet.words)
            axes.fill_between(
                word.times - start, word.traces[name], color=_COLOURS[name], alpha=0.2, lw=0
            )
            axes.plot(word.times - start, word.traces[name], color=_COLOURS[name])
            axes.set(ylim=(-0.04 * top, 1.08 * top + sheet.closed), yticks=[0, round(top) or 1])
        for axes in (tier, spectrum, *traces):
            axes.set_xlim(0, np.ptp(sheet.span))
            axes.tick_params(labelbottom=False, labelleft=word is sheet.words[0])
            if still:
                axes.axvline(word.moment - start, color=np.divide(_CURSOR, 255), lw=0.9, zorder=2)
        axes.tick_params(labelbottom=True)
    names = ["Phones", "kHz", *(f"{spoken(name)}\n({sheet.unit})" for name in regions)]
    for axes, name in zip(grid[1:, 0], names, strict=True):
        axes.set_ylabel(name, rotation=0, ha="right", va="center", fontsize=7)
    return figure


def contrast_video(sheet: Sheet, slow: float) -> tuple[Iterator[np.ndarray], Fraction, Sound]:
    """Pictures, their rate and the sound. All words move together, and each is heard in turn."""
    fps = Fraction(_VIDEO_FPS * max(slow, 1)).limit_denominator(100)
    count = seconds_to_frames(float(np.ptp(sheet.span)), fps)
    length = round(count / fps * _RATE)
    sounds = [np.pad(_stretch(sheet, word), (0, length))[:length] for word in sheet.words]
    return _pictures(sheet, frame_times(count, fps)), fps, Sound(np.concatenate(sounds), _RATE)


def _pictures(sheet: Sheet, times: np.ndarray) -> Iterator[np.ndarray]:
    """The figure is drawn once. Each picture is laid under its names, and a cursor on top."""
    overlay, boxes = _laid_out(sheet)
    cover = overlay[..., 3].astype(np.float32) / 255
    white = np.full_like(overlay[..., :3], 255)
    page = cv2.blendLinear(overlay[..., :3].copy(), white, cover, 1 - cover)
    for heard in range(len(sheet.words)):
        for time in times:
            picture = page.copy()
            for index, (word, (box, plots)) in enumerate(zip(sheet.words, boxes, strict=True)):
                inside = np.s_[box[1] : box[3], box[0] : box[2]]
                head = sheet.paint(word.frame_at(sheet.span[0] + word.delay + time))
                head = cv2.resize(
                    head, (box[2] - box[0], box[3] - box[1]), None, 0, 0, cv2.INTER_AREA
                )
                head = head if head.ndim == 3 else cv2.cvtColor(head, cv2.COLOR_GRAY2RGB)
                picture[inside] = cv2.blendLinear(
                    page[inside], head, cover[inside], 1 - cover[inside]
                )
                x = round(np.interp(time, [0, np.ptp(sheet.span)], plots[::2]))
                cv2.line(picture, (x, plots[1]), (x, plots[3]), _CURSOR, 1 + (index == heard))
                if index == heard:
                    cv2.rectangle(picture, box[:2], box[2:], _CURSOR, 3)
            yield picture


@styled
def _laid_out(sheet: Sheet) -> tuple[np.ndarray, list[tuple[list[int], list[int]]]]:
    """RGBA, and each word's picture and plots as left, top, right and bottom in its pixels."""
    figure = contrast_figure(sheet, still=False)
    figure.set(dpi=_VIDEO_DPI, facecolor="none")
    figure.set_layout_engine("constrained", h_pad=0.06)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    overlay = np.array(canvas.buffer_rgba())

    def box(top: Axes, bottom: Axes) -> list[int]:
        first, last = top.get_window_extent(), bottom.get_window_extent()
        return [
            round(x) for x in (first.x0, len(overlay) - first.y1, last.x1, len(overlay) - last.y0)
        ]

    columns = (figure.axes[index :: len(sheet.words)] for index in range(len(sheet.words)))
    return overlay, [(box(each[0], each[0]), box(each[1], each[-1])) for each in columns]


def _draw_picture(axes: Axes, sheet: Sheet, word: Word, still: bool) -> None:
    picture = sheet.paint(word.frame_at(word.moment))
    axes.imshow(picture, vmin=0, vmax=255, interpolation="antialiased", visible=still)
    axes.set_axis_off()
    sound = f"   [{_symbol(word.phone)}]" if still and word.phone else ""
    axes.set_title(shortened(word.title, 22) + sound, fontsize=12)
    for name, place, (x, y) in zip(REGIONS, sheet.places, name_places(sheet.places), strict=True):
        width = np.interp(word.moment, word.times, word.traces[name])
        state = _state(name, width < sheet.closed) if still and np.isfinite(width) else ""
        if np.isfinite(place).all():
            axes.annotate(
                spoken(name) + state,
                tuple(place),
                (x, 1 - y),
                textcoords="axes fraction",
                ha="left" if x < 0.1 else "right" if x > 0.9 else "center",
                va="center",
                color="white",
                fontsize=7,
                fontweight="bold" if state else "normal",
                bbox={"boxstyle": "round,pad=0.25", "color": _COLOURS[name]},
                arrowprops={"arrowstyle": "-", "color": _COLOURS[name], "shrinkA": 0, "lw": 0.9},
            ).set_in_layout(False)


def _state(region: str, closed: bool) -> str:
    """What is worth saying: that an articulator is closed, or that the way to the nose is open."""
    if region == "velum":
        return "" if closed else "\nopen"
    return "\nclosed" if closed and region != "tongue_root" else ""


def _draw_spectrogram(axes: Axes, samples: np.ndarray) -> None:
    """Wide-band, as phoneticians read them: 5 ms windows, pre-emphasis, and 55 dB of range."""
    lifted = np.diff(samples, prepend=0)
    power = spectrogram(lifted, _RATE, ("gaussian", 24), 128, 112, 512)[2]
    levels = 10 * np.log10(power + 1e-20)
    extent, top = (0, len(samples) / _RATE, 0, _RATE / 2000), levels.max()
    options = {"origin": "lower", "aspect": "auto", "interpolation": "antialiased"}
    axes.imshow(levels, "gray_r", vmin=top - 55, vmax=top, extent=extent, **options)  # type: ignore[arg-type]
    axes.set_yticks([0, 4, 8])
    axes.grid(False)


def _stretch(sheet: Sheet, word: Word) -> np.ndarray:
    """The word's sound within the span, with silence where it has none."""
    samples = soxr.resample(np.float32(word.sound.samples), word.sound.sample_rate, _RATE)
    places = np.arange(*(round((time + word.delay) * _RATE) for time in sheet.span))
    return np.where((places >= 0) & (places < len(samples)), samples.take(places, mode="clip"), 0)


def _symbol(phone: str) -> str:
    return IPA.get(phone, phone)
