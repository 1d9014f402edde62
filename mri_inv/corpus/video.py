"""The frames of a video, as a player would show them."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from scipy import ndimage

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.containers import open_container, picture_stream, unstated_priming
from mri_inv.corpus.frame_clock import frame_clock
from mri_inv.corpus.geometry import is_square, resampled, turned
from mri_inv.corpus.limits import check_bytes, check_frame
from mri_inv.corpus.stack import Stack

_OUTVOTING_STAMPS = 15


def read_video(source: Source) -> Stack:
    """Decode from the start without seeking, which would lose a palette."""
    with open_container(source) as container:
        stream = picture_stream(container)
        if stream is None:
            raise InputError(f"{source}: it has no picture; give the video file instead")
        codec = stream.codec_context
        if codec is None:
            raise InputError(f"{source}: there is no decoder for its picture; convert it to H.264")
        aspect = float(stream.sample_aspect_ratio or 1)
        height, width = codec.height, round(codec.width * (1 if is_square(aspect) else aspect))
        repairs = () if width == codec.width else (resampled(aspect),)
        check_frame(source, height, max(width, codec.width))
        check_bytes(source, stream.frames * height * width)
        converter, pixels, stamps = VideoReformatter(), bytearray(), []
        for frame in _decode(source, container, stream):
            if not pixels:
                axes = _display_axes(frame)
            rgb = converter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
            pixels += rgb[..., 1].tobytes()
            # An AVI has only the times at which frames are decoded.
            stamps.append(frame.dts if container.format.name == "avi" else frame.pts)
            check_bytes(source, len(pixels))
        if not pixels:
            raise InputError(f"{source}: it holds no frames; copy or export it again")
        stack = Stack(np.frombuffer(pixels, np.uint8).reshape(-1, height, width), repairs=repairs)
        times = _in_seconds(stamps, float(stream.time_base), container.format.name == "mpeg")
        times = _without_lead_in(times, unstated_priming(container))
        return turned(_timed(source, stack, times, stream), axes)


def _decode(
    source: Source, container: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame]:
    codec = stream.codec_context
    codec.thread_count = 1  # frames this small decode faster without threads
    shape = (codec.height, codec.width)
    for packet in container.demux(stream):
        # FFmpeg would fill in the rest of a frame that the file breaks off in.
        if packet.is_corrupt:
            raise InputError(f"{source}: the video is truncated or damaged; copy it again")
        for frame in packet.decode():
            if (frame.height, frame.width) != shape:
                raise InputError(f"{source}: the frame size changes midway; export it at one size")
            yield frame


def _display_axes(frame: av.VideoFrame) -> np.ndarray:
    """Where the rotation and mirror flags send the picture's down and right, as (down, right)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return np.eye(2)
    return np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[1::-1, 1::-1].astype(np.float64)


def _in_seconds(stamps: list[int | None], time_base: float, by_packet: bool) -> np.ndarray:
    """The frames' times in order. Frames without a stamp are spaced like those round them.

    Where a stamp marks a packet of several frames, FFmpeg now and then gives it to the wrong one.
    """
    times = np.array(stamps, np.float64) * time_base
    known = np.flatnonzero(np.isfinite(times))
    if len(known) < 2:
        return times
    stamped = np.sort(times[known])
    voters = _OUTVOTING_STAMPS if by_packet else 1
    steps = [(stamped[n:] - stamped[:-n]) / (known[n:] - known[:-n]) for n in range(1, voters + 1)]
    steady = np.arange(len(times)) * np.median(np.concatenate(steps))
    late = ndimage.median_filter(stamped - steady[known], voters, mode="mirror")
    return steady + np.interp(np.arange(len(times)), known, late)


def _without_lead_in(times: np.ndarray, priming: float) -> np.ndarray:
    """FFmpeg holds an AVI's first frame while the sound's priming plays. That drops no frame."""
    if not priming or len(times) < 3:
        return times
    step = np.median(np.diff(times))
    held = times[1] - times[0] - step
    return np.r_[times[1] - step, times[1:]] if 0 < held < priming + step else times


def _timed(source: Source, stack: Stack, times: np.ndarray, stream: av.VideoStream) -> Stack:
    """The time stamps decide, as a header's rate may be an average over dropped frames."""
    headers = (stream.average_rate, stream.codec_context.framerate, stream.guessed_rate)
    stated = [Fraction(rate.num, rate.den) for rate in headers if rate]
    clock = frame_clock(source, times, stated, float(stream.time_base))
    if clock is None:
        return replace(stack, fps=next(iter(stated), None))
    uneven = "its frame rate varies, so each frame is put at the nearest time of a steady rate"
    repairs = stack.repairs if clock.even else (*stack.repairs, uneven)
    return replace(stack, fps=clock.fps, ticks=clock.ticks, repairs=repairs)
