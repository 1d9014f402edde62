"""Opening video and compressed audio with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager

import av

from mri_inv.core.recording import Source
from mri_inv.corpus.sources import on_disk

# A playlist under a video's name must not send FFmpeg to other files, or to the network.
_FORMATS = "avi,mov,matroska,mpeg,mpegts,asf,flv,ogg,mp3,aac,flac,wav,w64,aiff,caf,au,amr"


@contextmanager
def open_container(source: Source) -> Iterator[av.container.InputContainer]:
    options = {"format_whitelist": _FORMATS}
    with (
        on_disk(source) as path,
        av.open(str(path), container_options=options, metadata_errors="replace") as container,
    ):
        yield container


def picture_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    """The moving picture, which cover art is not."""
    cover = av.stream.Disposition.attached_pic
    return next((each for each in container.streams.video if not each.disposition & cover), None)


def has_sound(source: Source) -> bool:
    with open_container(source) as container:
        return bool(container.streams.audio)
