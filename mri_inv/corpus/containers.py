"""Opening video and compressed audio with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager

import av

from mri_inv.core.recording import Source
from mri_inv.core.time import seconds_to_frames
from mri_inv.corpus.limits import check_seconds
from mri_inv.corpus.sources import on_disk

# A playlist under a video's name must not send FFmpeg to other files, or to the network.
_FORMATS = "avi,mov,matroska,mpeg,mpegts,asf,flv,ogg,mp3,aac,flac,wav,w64,aiff,caf,au,amr"
_FORMATS += ",nistsphere"
# Samples that come out of the decoder before the sound, with FFmpeg's and LAME's encoders.
_PRIMING = {"aac": 1024, "mp3": 1105, "mp2": 481, "ac3": 256}


@contextmanager
def open_container(source: Source, **options: str) -> Iterator[av.container.InputContainer]:
    options["format_whitelist"] = _FORMATS
    with (
        on_disk(source) as path,
        av.open(str(path), container_options=options) as container,
    ):
        check_seconds(source, (container.duration or 0) / av.time_base)
        yield container


def picture_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    """The moving picture, which cover art is not."""
    cover = av.stream.Disposition.attached_pic
    return next((each for each in container.streams.video if not each.disposition & cover), None)


def sound_origin(source: Source, container: av.container.InputContainer) -> float | None:
    """The time on the sound track at which the first frame begins; None without a picture."""
    picture = picture_stream(container)
    if picture is None or not picture.time_base:
        return None
    start = (picture.start_time or 0) + (
        _lost_at_cut(source, picture.index) if _is_mp4(container) else 0
    )
    return float(start * picture.time_base) + unstated_priming(container)


def unstated_priming(container: av.container.InputContainer) -> float:
    """The seconds of encoder priming in an AVI, which has no way of stating them."""
    codec = container.streams.audio[0].codec_context if container.streams.audio else None
    if container.format.name != "avi" or codec is None or not codec.sample_rate:
        return 0.0
    return _PRIMING.get(codec.codec.canonical_name, 0) / codec.sample_rate


def _lost_at_cut(source: Source, stream: int) -> int:
    """How far FFmpeg moves the picture of an MP4 that is cut within a frame, in its time base.

    It moves the first whole frame back to the cut, and leaves the sound. Told to follow the edit
    list only roughly, it gives the true times.
    """
    with open_container(source) as moved, open_container(source, advanced_editlist="0") as true:
        first = next(moved.demux(stream))
        same = next((e for e in true.demux(stream) if e.pos == first.pos), first)
        return max((same.pts or 0) - (first.pts or 0), 0)


def _is_mp4(container: av.container.InputContainer) -> bool:
    return "mp4" in container.format.name


def unpadded_length(container: av.container.InputContainer, frame: av.AudioFrame) -> int:
    """How many of a frame's samples are sound. AAC pads the last one, and MP4 says how far."""
    track = container.streams.audio[0]
    if _is_mp4(container) and track.duration and track.time_base and frame.time:
        end = float(((track.start_time or 0) + track.duration) * track.time_base)
        left = seconds_to_frames(end - frame.time, frame.rate)
        if 0 < left < frame.samples:
            return left
    return frame.samples


def has_sound(source: Source) -> bool:
    with open_container(source) as container:
        return bool(container.streams.audio)
