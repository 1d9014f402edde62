"""Sound from an audio file, a video's sound track or an MView `.mat`."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Sound, Source
from mri_inv.corpus.channels import channel_weights
from mri_inv.corpus.limits import SAMPLE_RATES, check_bytes, check_rate, check_seconds
from mri_inv.corpus.sources import byte_count, first_bytes, on_disk, reading, stem, suffix

_BLOCK = 2**16
_JITTER_SECONDS = 0.01
_JITTER_BLOCKS = 7
_RESTART_SECONDS = 0.5  # stamps that go back further start anew, as in files joined end to end
_TRAILING_BYTES = 1024


@dataclass(frozen=True)
class SampleBlock:
    """A stretch of `(channels, N)` float32 samples."""

    samples: np.ndarray
    rate: int
    time: float | None = None
    """When it starts, if the file says so. Otherwise it follows the block before."""


def read_audio(source: Source | str | PathLike[str]) -> Sound:
    """The file's sound in mono, at its own rate. A video's sound starts with its first frame."""
    source = source if isinstance(source, zipfile.Path) else Path(source)
    with reading(source, "audio"):
        weights = channel_weights((each.samples, each.rate) for each in _blocks(source))
        mono, rate, stamps = bytearray(), 0, []  # grows in place, so a long file is not held twice
        for block in _blocks(source):
            rate = block.rate
            if block.time is not None:
                stamps.append((len(mono) // 4, round(block.time * rate)))
            mono += (block.samples[0] if len(weights) == 1 else weights @ block.samples).tobytes()
    shifts = _shifts(np.array(stamps), rate) if stamps else [(0, 0)]
    samples = _shifted(source, np.frombuffer(mono, np.float32), rate, shifts)
    if not len(samples):
        raise InputError(f"{source}: it holds no samples; record or export it again")
    sound = Sound(samples, rate, _repairs(source, weights, shifts, rate))
    if not np.isfinite([sound.samples.min(), sound.samples.max()]).all():
        seconds = np.isfinite(sound.samples).argmin() / rate
        raise InputError(f"{source}: NaN or infinite samples at {seconds:.2f} s; set them to 0")
    return sound


def _shifts(stamps: np.ndarray, rate: int) -> list[tuple[int, int]]:
    """From which decoded sample on the sound belongs how many samples later.

    `stamps` has a row for each block: its first sample as decoded, and as stamped.
    """
    jumps = np.diff(stamps[:, 1] - stamps[:, 0], prepend=0)
    jumps[1:][jumps[1:] < -_RESTART_SECONDS * rate] = 0
    lags = np.pad(jumps.cumsum(), _JITTER_BLOCKS // 2, "edge")
    lags = np.median(np.lib.stride_tricks.sliding_window_view(lags, _JITTER_BLOCKS), axis=1)
    shifts = [(0, int(lags[0]))]
    for start, lag in zip(stamps[:, 0].tolist(), lags.tolist(), strict=True):
        if abs(lag - shifts[-1][1]) > _JITTER_SECONDS * rate:
            shifts.append((start, int(lag)))
    return shifts


def _shifted(
    source: Source, samples: np.ndarray, rate: int, shifts: list[tuple[int, int]]
) -> np.ndarray:
    """Each stretch at its own time, with silence in the gaps."""
    if len(shifts) == 1 and shifts[0][1] <= 0:
        return samples[-shifts[0][1] :]
    ends = [*(start for start, _ in shifts[1:]), len(samples)]
    count = max(0, *(end + lag for end, (_, lag) in zip(ends, shifts, strict=True)))
    _check_length(source, count, rate)
    placed = np.zeros(count, np.float32)
    for (start, lag), end in zip(shifts, ends, strict=True):
        stretch = samples[max(start, -lag) : end]
        placed[max(start + lag, 0) :][: len(stretch)] = stretch
    return placed


def _repairs(
    source: Source, weights: np.ndarray, shifts: list[tuple[int, int]], rate: int
) -> tuple[Problem, ...]:
    messages = []
    if unused := " and ".join(str(at + 1) for at in np.flatnonzero(weights == 0)):
        messages.append(f"sound channel {unused} holds no voice, and is left out")
    if len(shifts) > 1:
        (_, before), (start, after) = shifts[:2]
        messages.append(
            f"its sound track jumps by {(after - before) / rate:+.2f} s at "
            f"{(start + before) / rate:.2f} s"
            + (f", and {len(shifts) - 2} more times" if len(shifts) > 2 else "")
            + "; each stretch is put at its own time, with silence in any gap"
        )
    return tuple(Problem(stem(source), each, "repaired") for each in messages)


def _check_length(source: Source, count: int, rate: int) -> None:
    check_rate(source, rate, SAMPLE_RATES)
    check_seconds(source, count / rate)
    check_bytes(source, count * 4)


def _blocks(source: Source) -> Iterator[SampleBlock]:
    count = 0
    for block in _mview_blocks(source) if suffix(source) == ".mat" else _file_blocks(source):
        count += block.samples.shape[1]
        _check_length(source, count, block.rate)
        yield block


def _file_blocks(source: Source) -> Iterator[SampleBlock]:
    """Plain WAV and SPHERE are libsndfile's, as FFmpeg can take raw samples for MP3 or DTS."""
    import soundfile

    head = first_bytes(source, 28)
    unfinished = head[8:12] == b"WAVE" and _is_unfinished(source, head)
    if (head[8:12] == b"WAVE" or head[:4] == b"NIST") and not unfinished:
        with on_disk(source) as path, path.open("rb") as raw:
            try:
                file = soundfile.SoundFile(raw)
            except soundfile.LibsndfileError:  # such as for 64-bit integers
                file = None
            if file is not None and file.frames:
                _check_length(source, file.frames, file.samplerate)
                while len(block := file.read(_BLOCK, dtype="float32", always_2d=True)):
                    yield SampleBlock(block.T, file.samplerate)
                return
    yield from _track_blocks(source, unfinished)


def _is_unfinished(wav: Source, head: bytes) -> bool:
    """Whether samples go on after the end that the header gives, as when a recorder is stopped."""
    size = head[20:28] if head[:4] in (b"RF64", b"BW64") else head[4:8]
    end = 8 + int.from_bytes(size, "big" if head[:4] == b"RIFX" else "little")
    if byte_count(wav) < end + _TRAILING_BYTES:
        return False
    with wav.open("rb") as file:
        file.seek(end)
        return not file.read(4).upper().startswith((b"ID3", b"LIST"))  # tags that were added later


def _track_blocks(source: Source, to_the_end: bool) -> Iterator[SampleBlock]:
    import av

    from mri_inv.corpus.containers import open_container, sound_origin, unpadded_length

    options = {"ignore_length": "1"} if to_the_end else {}
    with open_container(source, **options) as container:
        if not container.streams.audio:
            raise InputError(f"{source}: it has no sound track; give the audio file instead")
        if container.streams.audio[0].codec_context is None:
            raise InputError(f"{source}: there is no decoder for its sound; convert it to WAV")
        origin = sound_origin(source, container)
        to_float = av.AudioResampler(format="flt")
        for frame in container.decode(audio=0):
            time, length = frame.time, unpadded_length(container, frame)
            if origin is None:
                origin = time
            for converted in to_float.resample(frame):
                samples = converted.to_ndarray().reshape(converted.samples, -1)[:length].T
                yield SampleBlock(
                    samples, frame.rate, None if time is None else time - (origin or 0)
                )


def _mview_blocks(source: Source) -> Iterator[SampleBlock]:
    from mri_inv.corpus.mview import read_signals

    audio = read_signals(source).get("AUDIO")
    if audio is None:
        raise InputError(f"{source}: it has no entry named AUDIO; give the audio file instead")
    full_scale = np.iinfo(audio.values.dtype).max + 1 if audio.values.dtype.kind == "i" else 1
    yield SampleBlock((audio.values.T / full_scale).astype(np.float32), round(audio.rate))
