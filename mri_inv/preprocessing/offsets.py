"""Each recording's clock: estimated, or set by hand in a CSV, and what to tell the user of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from mri_inv.core.clock_map import ClockMap, Jump
from mri_inv.core.errors import InputError
from mri_inv.core.progress import track
from mri_inv.core.recording import Problem
from mri_inv.corpus.sources import fold
from mri_inv.corpus.tables import read_table
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.sync import Offset, estimate_offsets

_OFFSETS = TypeAdapter(list[Offset])
_LARGE_GAP_SECONDS = 0.5
_DISAGREEMENT_SECONDS = 0.2


def estimated(
    infos: Sequence[RecordingInfo],
    summary: Callable[[RecordingInfo], Arrays],
    key: object,
    cache: Cache,
) -> dict[str, RecordingInfo]:
    """The infos by name, with their clocks. `key` is whatever else `summary` depends on."""

    def estimate() -> Arrays:
        offsets = estimate_offsets([summary(info) for info in track(infos, "Checking sync")])
        return {"offsets": np.array(_OFFSETS.dump_json(offsets).decode())}

    offsets = _OFFSETS.validate_json(str(cache.get(("offsets", infos, key), estimate)["offsets"]))
    return {
        info.name: replace(
            info.with_clock(found.clock),
            audio_offset=found.seconds,
            offset_confidence=found.confidence,
            mismatched=found.mismatched,
            partner=None if found.partner is None else infos[found.partner].name,
        )
        for info, found in zip(infos, offsets, strict=True)
    }


def read_offsets(path: Path, names: Sequence[str]) -> dict[str, ClockMap]:
    """Seconds by which the sound is late, by recording, and from any `start` in its movement.

    A blank offset leaves the recording to the estimate.
    """
    known = {fold(name): name for name in names}
    offsets: dict[str, dict[float, float]] = {}
    for row in read_table(path, ["recording", "audio_offset"], units={"s": 1, "ms": 0.001}):
        name, seconds = known.get(fold(row.text("recording"))), row.number("audio_offset")
        if name is None:
            raise InputError(f"{row.place}: no recording is named {row.text('recording')!r}")
        if abs(seconds) > 60:
            raise InputError(f"{row.place}: audio_offset is {seconds:g}; give it in seconds")
        if math.isnan(seconds):
            continue
        start = float(np.fmax(row.number("start"), 0))
        if (first := offsets.setdefault(name, {}).setdefault(start, seconds)) != seconds:
            raise InputError(
                f"{row.place}: {name} already has the offset {first:g}; "
                "to change it in mid-file, say from when in a column named start"
            )
    return {name: _clock(by_start) for name, by_start in offsets.items()}


def _clock(by_start: dict[float, float]) -> ClockMap:
    starts, offsets = zip(*sorted(({0.0: 0.0} | by_start).items()), strict=True)
    jumps = map(Jump, starts[1:], np.diff(offsets).tolist(), strict=True)
    return ClockMap(offsets[0], jumps=tuple(jumps))


def set_by_hand(info: RecordingInfo, clock: ClockMap) -> RecordingInfo:
    """What was measured stays, to compare with."""
    return replace(info.with_clock(clock), by_hand=True, mismatched=False, partner=None)


def describe_clock(info: RecordingInfo) -> str:
    """How a recording is retimed, with times in its movement file; empty if it is not."""
    clock, said = info.clock, []
    if clock.stretch != 1:
        said.append(f"its rate is {float(info.true_fps):.2f}, not {float(info.fps):.2f} a second")
    shifts = np.cumsum([clock.shift, *(jump.seconds for jump in clock.jumps)]).tolist()
    if clock.shift or clock.jumps:
        said.append(f"sound is {_late(shifts[0])}")
    said += [
        f"then {_late(shift)} from {jump.at:.2f} s of the movement"
        for jump, shift in zip(clock.jumps, shifts[1:], strict=True)
    ]
    return ", ".join(said)


def _late(seconds: float) -> str:
    if not round(seconds, 2):
        return "in sync"
    return f"{abs(seconds):.2f} s {'late' if seconds > 0 else 'early'}"


def offset_problems(info: RecordingInfo) -> list[Problem]:
    if info.mismatched:
        cause = f"they fit those of {info.partner}" if info.partner else "they fit at no offset"
        message = (
            f"its sound and movement do not belong together ({cause}); put the right files under "
            "one name or, if they are right, give the offset with --offsets"
        )
        return [Problem(info.name, message, "skipped")]
    problems = _length_problems(info)
    if how := describe_clock(info):
        by = "as set by hand" if info.by_hand else "corrected"
        problems.append(Problem(info.name, f"{how}; {by}", "repaired"))
    if info.by_hand and info.audio_offset is not None:
        if abs(info.audio_offset - info.clock.usual_shift(info.seconds)) > _DISAGREEMENT_SECONDS:
            message = (
                f"the sound measures {_late(info.audio_offset)}, unlike the offset set by hand"
            )
            problems.append(Problem(info.name, message))
    elif info.sync == "undetermined" and not how:
        problems.append(Problem(info.name, "sync is undetermined; left as it is", routine=True))
    return problems


def _length_problems(info: RecordingInfo) -> list[Problem]:
    seconds = info.seconds * info.stretch
    if not info.audio_seconds or abs(info.audio_seconds - seconds) < _LARGE_GAP_SECONDS:
        return []
    message = f"audio {info.audio_seconds:.1f} s, movement {seconds:.1f} s; paired by time"
    if abs(info.audio_seconds / seconds - 1) > 0.1 and info.audio_offset is None:
        rate = info.frames / info.audio_seconds
        message += f" (if they are of one length, the rate is wrong: give --fps {rate:.2f})"
    return [Problem(info.name, message)]
