"""The pictures of an MRI video: frames of the crop, enlarged and set into the speaker's head."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import distribution
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mri_inv.core.recording import Label
from mri_inv.core.target import Crop
from mri_inv.core.time import rows_between

Contours = Callable[[np.ndarray], list[np.ndarray]]
"""From an `(h, w)` frame of the crop to lines of `(N, 2)` x, y in that frame's pixels."""

_WIDTH = 376  # of a panel, to the nearest whole enlargement; encoding time grows with the area
_BAND = 36  # height of the caption under a panel
_FADE = 3  # pixels outside the crop over which its difference from the mean head dies away
_GAMMA = 0.7  # lifts the pharynx, which lies far from the coils and is dark
_YELLOW = (255, 214, 64)
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Compositor:
    """Draws single frames of `crop` into the `(H, W)` mean `head`, in grey levels 0-255."""

    head: np.ndarray
    crop: Crop
    remark: str = ""
    """Written under the title, such as that the speaker is simulated."""
    contours: Contours | None = None
    title: str = "Predicted"

    def picture(
        self, predicted: np.ndarray, actual: np.ndarray | None = None, *, caption: str = ""
    ) -> np.ndarray:
        """One uint8 picture of an `(h, w)` frame; with `actual`, actual | predicted | error.

        It is grey, or RGB where it shows contours or the error.
        """
        panel = self._panel(predicted, self.title, caption)
        if actual is None:
            return panel
        panels = [self._panel(actual, "Actual", caption), panel, self._error(predicted, actual)]
        return np.hstack([_rgb(each) for each in panels])

    def without_actual(self, predicted: np.ndarray, *, caption: str = "") -> np.ndarray:
        """As `picture` with `actual`, for a moment at which no frame counts."""
        blank = self._enlarged(np.zeros_like(self._dimmed), "No usable frame here", "")
        return np.hstack([blank, _rgb(self._panel(predicted, self.title, caption)), blank])

    def bare(self, frame: np.ndarray) -> np.ndarray:
        """The picture of one frame without the strip under it."""
        return self.picture(frame)[:-_BAND]

    def placed(self, points: np.ndarray) -> np.ndarray:
        """Where x, y in the crop lie in a picture."""
        return (points + np.add(self.crop[:2], 0.5)) * self._scale - 0.5

    def export(self) -> dict[str, Any]:
        """For a page, which shows each pixel as `tones[base + fade * frame[source]]`."""
        own = self.crop.of(self._head)
        source = np.pad(
            np.arange(own.size).reshape(own.shape), np.reshape(self._margins, (2, 2)), "edge"
        )
        base = self._head - self._fade * own.ravel()[source]
        arrays = {"base": base, "fade": self._fade, "source": source, "tones": self._tones}
        lists = {
            name: (each.astype(float).round(2)).ravel().tolist() for name, each in arrays.items()
        }
        return lists | {"size": self.head.shape[::-1], "scale": self._scale}

    def _panel(self, frame: np.ndarray, title: str, caption: str) -> np.ndarray:
        levels = self._in_head(frame).clip(0, 255).round().astype(np.uint8)
        title = f"{title}\n{self.remark}".strip()
        panel = self._enlarged(cv2.LUT(levels, self._tones), title, caption)
        if self.contours is None:
            return panel
        lines = [
            (self.placed(line) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
            for line in self.contours(frame)
        ]
        return cv2.polylines(_rgb(panel), lines, False, _YELLOW, 1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _error(self, predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
        """The absolute difference, on one scale for all frames, in a dimmed head."""
        top = 10 * max(round(self._white / 20), 1)
        error = np.abs(np.subtract(predicted, actual, dtype=np.float32))
        heat = cv2.applyColorMap(cv2.convertScaleAbs(error, alpha=255 / top), cv2.COLORMAP_INFERNO)
        picture = self._dimmed.copy()
        self.crop.of(picture.transpose(2, 0, 1))[::-1] = heat.transpose(2, 0, 1)
        return self._enlarged(picture, f"Error: 0 (black) to {top} grey levels (yellow)", "")

    def _in_head(self, frame: np.ndarray) -> np.ndarray:
        """The crop stays as it is. Its edge is carried on outside, fading, to leave no seam."""
        change = np.subtract(frame, self.crop.of(self._head), dtype=np.float32)
        return self._head + self._fade * cv2.copyMakeBorder(
            change, *self._margins, cv2.BORDER_REPLICATE
        )

    def _enlarged(self, picture: np.ndarray, title: str, caption: str) -> np.ndarray:
        large = cv2.resize(picture, None, None, self._scale, self._scale, cv2.INTER_CUBIC)
        band = _band(large.shape[1], title, caption)
        return np.vstack([large, band if large.ndim == 2 else _rgb(band)])

    @cached_property
    def _head(self) -> np.ndarray:
        return self.head.astype(np.float32)

    @cached_property
    def _scale(self) -> int:
        return max(round(_WIDTH / self.head.shape[1]), 1)

    @cached_property
    def _margins(self) -> tuple[int, int, int, int]:
        """Pixels of head above, below, left and right of the crop."""
        (height, width), crop = self.head.shape, self.crop
        return crop.y, height - crop.y - crop.height, crop.x, width - crop.x - crop.width

    @cached_property
    def _fade(self) -> np.ndarray:
        outside = np.ones(self.head.shape, np.uint8)
        self.crop.of(outside)[:] = 0
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return np.clip(1 - distance / _FADE, 0, 1) ** 2

    @cached_property
    def _white(self) -> float:
        """The level shown as white: above the mean head's brightest, as moving lips are."""
        return float(np.clip(1.15 * np.percentile(self.head, 99.5), 1, 255))

    @cached_property
    def _tones(self) -> np.ndarray:
        """Display level of each grey level. Black is the level of the air."""
        black = min(float(np.percentile(self.head, 5)), self._white / 2)
        share = np.interp(np.arange(256), [black, self._white], [0, 1])
        return (255 * share**_GAMMA).round().astype(np.uint8)

    @cached_property
    def _dimmed(self) -> np.ndarray:
        return _rgb(self._tones[self.head.clip(0, 255).astype(np.uint8)] // 3)


def mri_pictures(
    compositor: Compositor,
    predicted: np.ndarray,
    *,
    times: np.ndarray,
    actual: np.ndarray | None = None,
    mask: np.ndarray | None = None,
    labels: Sequence[Label] = (),
) -> Iterator[np.ndarray]:
    """Pictures of `(T, h, w)` frames, made one at a time.

    Each is captioned with the phone and word that `labels` give for its time. Of the `actual`
    frames, only those in `mask` are shown.
    """
    captions = np.full(len(times), "", object)
    for label in labels:
        if label.phone:
            span = rows_between(times, label.start, label.end)
            captions[span] = f"{label.word}  [{label.phone}]".strip()
    for index, caption in enumerate(captions):
        if mask is None or mask[index]:
            real = None if actual is None else actual[index]
            yield compositor.picture(predicted[index], real, caption=caption)
        else:
            yield compositor.without_actual(predicted[index], caption=caption)


def _rgb(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


@lru_cache(maxsize=256)
def _band(width: int, title: str, caption: str) -> np.ndarray:
    """The strip under a panel. A long caption loses its beginning, never its phone."""
    band = Image.new("L", (width, _BAND), 20)
    draw = ImageDraw.Draw(band)
    draw.text((10, _BAND / 2), title, 190, _font(13), anchor="lm", spacing=2)
    room = width - 30 - draw.textbbox((0, 0), title, _font(13))[2]
    while caption and draw.textlength(caption, _font(18)) > room:
        caption = "…" + caption[2:] if len(caption) > 2 else ""
    draw.text((width - 10, _BAND / 2), caption, 255, _font(18), anchor="rm")
    return np.asarray(band)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans has the IPA. It comes with matplotlib, which is slow to import."""
    font = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(font), size)
