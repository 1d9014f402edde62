"""Pictures and sound to an MP4 or a GIF, streamed so that memory does not grow with length."""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import av.filter
import cv2
import numpy as np
from PIL import Image

from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.files import atomic_write
from mri_inv.core.recording import Sound

_AAC_RATES = (16000, 22050, 24000, 32000, 44100, 48000)
_ATEMPO_LEAD = 0.016  # seconds of input by which speech that atempo slows right down comes early
_X264 = {"preset": "ultrafast", "qp": "22"}  # a fixed quantiser spares a third of the work
_FAST_START = {"movflags": "+faststart"}
_BT601 = 6  # FFmpeg's number for the colour matrix that OpenCV converts with
_GIF_TICKS = 100  # delays are whole hundredths of a second
_GIF_SHORTEST = 2  # browsers play a shorter delay as ten


def write_video(
    path: Path,
    pictures: Iterable[np.ndarray],
    fps: Fraction,
    sound: Sound | None,
    *,
    slow: float = 1.0,
) -> None:
    """Write `(H, W)` grey or `(H, W, 3)` RGB uint8 pictures to `.mp4` or `.gif`, by suffix.

    Picture `i` is shown from `i / fps`, and the sound starts with the first. `slow=4` plays
    four times slower at the same pitch. An MP4 holds one frame per picture. A GIF is silent, and
    leaves out the pictures that its 50 frames a second have no room for.
    """
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif"):
        raise RunError(f"{path}: a video's name must end in .mp4 or .gif")
    if not 0.1 <= slow <= 100:
        raise SettingsError(f"slow is {slow:g}; give a factor from 0.1 to 100, such as 4")
    pictures = iter(pictures)
    first = next(pictures, None)
    if first is None:
        raise RunError(f"{path}: there is not one frame to show; give a longer recording")
    pictures = itertools.chain([first], pictures)
    rate = (fps / Fraction(slow)).limit_denominator(100_000)
    with atomic_write(path) as partial:
        if suffix == ".gif":
            _write_gif(partial, pictures, first.shape, rate)
        else:
            _write_mp4(partial, pictures, first.shape, rate, sound, slow)


def copy_without_sound(source: Path, path: Path) -> Path:
    """Write the pictures of an MP4 as they are, without encoding them again."""
    with (
        av.open(str(source)) as old,
        atomic_write(path) as partial,
        av.open(str(partial), "w", format="mp4", options=_FAST_START) as new,
    ):
        video = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.dts is not None:
                packet.stream = video
                new.mux(packet)
    return path


def _write_mp4(
    path: Path,
    pictures: Iterable[np.ndarray],
    shape: tuple[int, ...],
    rate: Fraction,
    sound: Sound | None,
    slow: float,
) -> None:
    """H.264 in yuv420p with AAC. The muxer's edit list skips the AAC encoder's priming."""
    with av.open(str(path), "w", format="mp4", options=_FAST_START) as container:
        video = container.add_stream("libx264", rate, _X264)
        codec = video.codec_context
        codec.height, codec.width = (side + side % 2 for side in shape[:2])
        codec.pix_fmt, codec.colorspace, codec.thread_type = "yuv420p", _BT601, "FRAME"
        tracks = [_encoded(video, _yuv_frames(pictures, rate))]
        if sound is not None and len(sound.samples):
            sample_rate = min(_AAC_RATES, key=lambda each: abs(each - sound.sample_rate))
            audio = container.add_stream("aac", sample_rate, {"aac_coder": "fast"}, layout="mono")
            audio.codec_context.bit_rate = 2 * sample_rate + 32_000
            tracks.append(_encoded(audio, _stretched(sound, slow)))
        for packet in heapq.merge(*tracks, key=_decoding_time):
            container.mux(packet)


def _decoding_time(packet: av.Packet) -> float:
    return (packet.dts or 0) * float(packet.time_base)


def _encoded(stream: av.VideoStream | av.AudioStream, frames: Iterable[Any]) -> Iterator[av.Packet]:
    for frame in itertools.chain(frames, [None]):
        yield from stream.encode(frame)


def _yuv_frames(pictures: Iterable[np.ndarray], rate: Fraction) -> Iterator[av.VideoFrame]:
    """Frames in video range, with the last row or column repeated where a side is odd."""
    time_base = 1 / rate
    for index, picture in enumerate(pictures):
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            height, width = picture.shape[:2]
        if picture.ndim == 3:
            planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), np.uint8)
        else:
            planes = np.full((height * 3 // 2, width), 128, np.uint8)
            cv2.convertScaleAbs(picture, planes[:height], 219 / 255, 16)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts, frame.time_base = index, time_base
        yield frame


def _stretched(sound: Sound, slow: float) -> Iterator[av.AudioFrame]:
    """The sound in blocks, `slow` times as long at the same pitch."""
    rate = sound.sample_rate
    steps = math.ceil(abs(math.log2(slow)))  # one atempo filter at most doubles a length
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(sample_rate=rate, format="flt", layout="mono"),
        *(graph.add("atempo", str(slow ** (-1 / steps))) for _ in range(steps)),
        graph.add("abuffersink"),
    ).configure()
    delay = round(_ATEMPO_LEAD * max(1 - 1 / slow, 0) * rate)
    for block in itertools.chain(_blocks(sound, delay), [None]):
        graph.push(block)
        while True:
            try:
                yield cast(av.AudioFrame, graph.pull())
            except av.BlockingIOError, av.EOFError:
                break


def _blocks(sound: Sound, delay: int) -> Iterator[av.AudioFrame]:
    """A second at a time, after `delay` samples of silence."""
    for start in range(0, len(sound.samples) + delay, sound.sample_rate):
        samples = sound.samples[max(start - delay, 0) : start - delay + sound.sample_rate]
        samples = np.pad(samples.astype(np.float32), (max(delay - start, 0), 0))
        block = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        block.sample_rate, block.time_base = sound.sample_rate, Fraction(1, sound.sample_rate)
        block.pts = start
        yield block


def _write_gif(
    path: Path, pictures: Iterable[np.ndarray], shape: tuple[int, ...], rate: Fraction
) -> None:
    """Start times are rounded, not delays, so the rounding does not add up."""
    with av.open(str(path), "w", format="gif") as container:
        video = container.add_stream("gif", _GIF_TICKS)
        codec = video.codec_context
        codec.height, codec.width = shape[:2]
        codec.pix_fmt = "pal8"
        start = 0
        for count, picture in enumerate(pictures, start=1):
            end = round(count * _GIF_TICKS / rate)
            if end - start >= _GIF_SHORTEST or count == 1:
                end = max(end, _GIF_SHORTEST)
                frame = _palette_frame(picture)
                frame.pts = start
                for packet in video.encode(frame):
                    packet.duration = end - start
                    container.mux(packet)
                start = end


def _palette_frame(picture: np.ndarray) -> av.VideoFrame:
    """Grey pictures share one palette, so that the file holds only what changes between them."""
    image = Image.fromarray(picture)
    image = image.convert("P") if picture.ndim == 2 else image.quantize()
    colours = np.array(image.getpalette()).reshape(-1, 3)
    argb = np.full((256, 4), 255, np.uint8)
    argb[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(image), argb), format="pal8")
