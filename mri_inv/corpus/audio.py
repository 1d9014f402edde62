"""Sound from an audio file, a video's sound track or an MView `.mat`."""

import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Sound, Source
from mri_inv.core.time import seconds_to_frames
from mri_inv.corpus.limits import SAMPLE_RATES, check_bytes, check_rate, check_seconds
from mri_inv.corpus.sources import first_bytes, on_disk, reading, suffix

Blocks = Iterator[tuple[np.ndarray, int]]
"""Stretches of `(channels, N)` float32 samples, each with its sample rate."""

_BLOCK = 2**16
_DEAD_POWER = 0.01
_INVERTED_CORRELATION = -0.5


def read_audio(source: Source | str | PathLike[str]) -> Sound:
    """The file's sound in mono, at its own rate. A video's sound starts with its first frame."""
    source = source if isinstance(source, zipfile.Path) else Path(source)
    with reading(source, "audio"):
        blocks = partial(_decoder(source), source)
        weights = _channel_weights(source, blocks())
        samples, rate = bytearray(), 0  # grows in place, so a long file is never held twice
        for block, rate in blocks():
            samples += (block[0] if len(weights) == 1 else weights @ block).tobytes()
            _check_length(source, len(samples) // 4, rate)
    if not samples:
        raise InputError(f"{source}: it holds no samples; record or export it again")
    sound = Sound(np.frombuffer(samples, np.float32), rate)
    if not np.isfinite([sound.samples.min(), sound.samples.max()]).all():
        seconds = np.isfinite(sound.samples).argmin() / rate
        raise InputError(f"{source}: NaN or infinite samples at {seconds:.2f} s; export it again")
    return sound


def _check_length(source: Source, count: int, rate: int) -> None:
    check_rate(source, rate, SAMPLE_RATES)
    check_seconds(source, count / rate)
    check_bytes(source, count * 4)


def _decoder(source: Source) -> Callable[[Source], Blocks]:
    if suffix(source) == ".mat":
        return _mview_blocks
    head = first_bytes(source, 12)
    return _pcm_blocks if head.endswith(b"WAVE") or head.startswith(b"NIST") else _track_blocks


def _channel_weights(source: Source, blocks: Blocks) -> np.ndarray:
    """Weights for a mean of the channels that leaves out dead ones and turns inverted ones."""
    products, sums, count = np.zeros((1, 1)), np.zeros(1), 0
    for block, rate in blocks:
        if len(block) == 1:
            break
        finite = np.where(np.isfinite(block), block, 0).astype(np.float64)
        products, sums = products + finite @ finite.T, sums + finite.sum(1)
        count += block.shape[1]
        _check_length(source, count, rate)
    covariance = products - np.outer(sums, sums) / max(count, 1)
    power = covariance.diagonal().clip(0)
    inverted = covariance[power.argmax()] < _INVERTED_CORRELATION * np.sqrt(power * power.max())
    live = power >= _DEAD_POWER * power.max()
    return (np.where(inverted, -1, 1) * live / live.sum()).astype(np.float32)


def _pcm_blocks(source: Source) -> Blocks:
    import soundfile

    with on_disk(source) as path, path.open("rb") as raw, soundfile.SoundFile(raw) as file:
        _check_length(source, file.frames, file.samplerate)
        while len(block := file.read(_BLOCK, dtype="float32", always_2d=True)):
            yield block.T, file.samplerate


def _track_blocks(source: Source) -> Blocks:
    import av

    from mri_inv.corpus.containers import open_container, sound_delay, unpadded_length

    with open_container(source) as container:
        if not container.streams.audio:
            raise InputError(f"{source}: it has no sound track; give the audio file instead")
        to_float = av.AudioResampler(format="fltp")
        early = 0  # samples still to drop, of sound from before the picture
        for index, frame in enumerate(container.decode(audio=0)):
            if index == 0:
                delay = seconds_to_frames(sound_delay(container, frame), frame.rate)
                _check_length(source, delay, frame.rate)
                yield np.zeros((frame.layout.nb_channels, max(delay, 0)), np.float32), frame.rate
                early = max(-delay, 0)
            for converted in to_float.resample(frame):
                yield (
                    converted.to_ndarray()[:, early : unpadded_length(container, frame)],
                    frame.rate,
                )
                early = max(early - converted.samples, 0)


def _mview_blocks(source: Source) -> Blocks:
    from mri_inv.corpus.mview import read_signals

    audio = read_signals(source).get("AUDIO")
    if audio is None:
        raise InputError(f"{source}: it has no entry named AUDIO; give the audio file instead")
    full_scale = np.iinfo(audio.values.dtype).max + 1 if audio.values.dtype.kind == "i" else 1
    yield (audio.values.T / full_scale).astype(np.float32), round(audio.rate)
