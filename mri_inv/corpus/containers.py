"""Opening video and compressed audio with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av

from mri_inv.core.recording import Source
from mri_inv.core.time import seconds_to_frames
from mri_inv.corpus.limits import check_seconds
from mri_inv.corpus.sources import on_disk

# A playlist under a video's name must not send FFmpeg to other files, or to the network.
_FORMATS = "avi,mov,matroska,mpeg,mpegts,asf,flv,ogg,mp3,aac,flac,wav,w64,aiff,caf,au,amr"
# Tags need not be UTF-8. PyAV 18 has to be told so, and later ones refuse the option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__[:3] == "18." else {}


@contextmanager
def open_container(source: Source) -> Iterator[av.container.InputContainer]:
    options = {"format_whitelist": _FORMATS}
    with (
        on_disk(source) as path,
        av.open(str(path), container_options=options, **_ANY_TAGS) as container,
    ):
        check_seconds(source, (container.duration or 0) / av.time_base)
        yield container


def picture_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    """The moving picture, which cover art is not."""
    cover = av.stream.Disposition.attached_pic
    return next((each for each in container.streams.video if not each.disposition & cover), None)


def sound_delay(container: av.container.InputContainer, first: av.AudioFrame) -> float:
    """Seconds by which the first decoded sound follows the first picture; 0 without a picture."""
    picture = picture_stream(container)
    if picture is None or picture.time_base is None or first.time is None:
        return 0.0
    return first.time - float((picture.start_time or 0) * picture.time_base)


def unpadded_length(container: av.container.InputContainer, frame: av.AudioFrame) -> int:
    """How many of a frame's samples are sound. AAC pads the last one, and MP4 says how far."""
    track = container.streams.audio[0]
    if "mp4" in container.format.name and track.duration and track.time_base and frame.time:
        end = float(((track.start_time or 0) + track.duration) * track.time_base)
        left = seconds_to_frames(end - frame.time, frame.rate)
        if 0 < left < frame.samples:
            return left
    return frame.samples


def has_sound(source: Source) -> bool:
    with open_container(source) as container:
        return bool(container.streams.audio)
