from fractions import Fraction

import av
import numpy as np
import pytest
from scipy.io import savemat


@pytest.fixture
def frames():
    """A still pattern with a little noise, as `(12, 16, 16)` uint8."""
    random = np.random.default_rng(0)
    return (random.integers(0, 240, (16, 16)) + random.integers(0, 16, (12, 16, 16))).astype("u1")


@pytest.fixture
def scan(frames):
    """The same as a scanner's 12-bit values."""
    return frames.astype(np.uint16) * 13


@pytest.fixture
def write_media():
    """Encode grey frames, sound at 16 kHz, or both; `late` delays the sound's time stamps.

    `adjust` is given the picture's stream before anything is written.
    """

    def write(
        path,
        frames=(),
        *,
        video=("ffv1", "gray"),
        ticks=None,
        sound=None,
        audio="aac",
        late=0,
        adjust=None,
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w") as file:
            if len(frames):
                picture = file.add_stream(video[0], rate=Fraction(1159, 50))
                picture.codec_context.height, picture.codec_context.width = frames.shape[1:]
                picture.codec_context.pix_fmt = video[1]
                if adjust:
                    adjust(picture)
            if sound is not None:
                track = file.add_stream(audio, rate=16000, layout="mono")
                block = av.AudioFrame.from_ndarray(sound[None].astype("f4"), "fltp", "mono")
                block.rate, block.pts, block.time_base = 16000, late, Fraction(1, 16000)
                file.mux([*track.encode(block), *track.encode()])
            for tick, grey in zip(ticks or range(len(frames)), frames, strict=True):
                if video[1] == "pal8":
                    palette = np.arange(256, dtype="u1").repeat(4).reshape(256, 4)
                    frame = av.VideoFrame.from_ndarray((grey, palette), "pal8")
                else:
                    frame = av.VideoFrame.from_ndarray(np.dstack([grey] * 3), "rgb24")
                frame.pts = tick
                file.mux(picture.encode(frame))
            if len(frames):
                file.mux(picture.encode())
        return path

    return write


@pytest.fixture
def write_mview():
    """Save `name: (rate, signal)` entries as an MView struct array."""

    def write(path, entries):
        rows = [(name, rate, signal) for name, (rate, signal) in entries.items()]
        savemat(path, {"data": np.array(rows, [("NAME", "O"), ("SRATE", "O"), ("SIGNAL", "O")])})
        return path

    return write
