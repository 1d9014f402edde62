"""MRI frames from a video or from a scanner's image stack."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Movie, Recording, Source
from mri_inv.corpus.containers import open_container, picture_stream
from mri_inv.corpus.limits import check_bytes, check_frame, check_rate, check_seconds
from mri_inv.corpus.roles import VIDEO
from mri_inv.corpus.sources import reading, suffix
from mri_inv.corpus.stacks import Stack, read_stack

_FRAMES_OUT_OF_STEP = 0.75


def read_movie(recording: Recording) -> Movie:
    """All frames of a recording, at `recording.fps` if that is set and else at the file's rate."""
    source = recording.movement
    is_video = suffix(source) in VIDEO
    with reading(source, "a video" if is_video else "an image stack"):
        stack = _read_video(source) if is_video else read_stack(source)
    fps = recording.fps or stack.fps
    if not fps:
        raise InputError(f"{source}: it does not give its frame rate; pass --fps")
    check_rate(source, float(fps))
    check_seconds(source, float(len(stack.frames) / fps))
    return Movie(stack.frames, fps, stack.pixel_mm)


def _read_video(source: Source) -> Stack:
    """Decode from the start without seeking, which would lose a palette."""
    with open_container(source) as container:
        stream = picture_stream(container)
        if stream is None:
            raise InputError(f"{source}: it has no picture; give the video file instead")
        codec = stream.codec_context
        shape = (codec.height, codec.width)
        check_frame(source, *shape)
        check_bytes(source, stream.frames * codec.height * codec.width)
        fps = stream.average_rate or stream.guessed_rate
        codec.thread_count = 1  # frames this small decode faster without threads
        converter, pixels, times = VideoReformatter(), bytearray(), []
        for frame in _decode(source, container.demux(stream)):
            if (frame.height, frame.width) != shape:
                raise InputError(f"{source}: the frame size changes midway; export it at one size")
            rgb = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
            pixels += rgb[..., 1].tobytes()
            times.append(np.nan if frame.pts is None else frame.time)
            check_bytes(source, len(pixels))
    if not pixels:
        raise InputError(f"{source}: it holds no frames; copy or export it again")
    frames = np.frombuffer(pixels, np.uint8).reshape(-1, *shape)
    return Stack(_evenly_spaced(source, frames, np.sort(times), fps) if fps else frames, fps)


def _decode(source: Source, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
    """FFmpeg would fill in the rest of a frame that the file breaks off in."""
    for packet in packets:
        if packet.is_corrupt:
            raise InputError(f"{source}: the video is truncated or damaged; copy it again")
        yield from packet.decode()


def _evenly_spaced(
    source: Source, frames: np.ndarray, times: np.ndarray, fps: Fraction
) -> np.ndarray:
    """Hold the picture where frames were dropped, so that the rest keep time with the sound."""
    places = (times - times[0]) * float(fps)
    if np.isnan(places).any() or abs(places - np.arange(len(frames))).max() < _FRAMES_OUT_OF_STEP:
        return frames
    count = round(places[-1]) + 1
    check_seconds(source, times[-1] - times[0])
    check_bytes(source, count * frames[0].nbytes)
    return frames[np.searchsorted(places, np.arange(count) + 0.5) - 1]
