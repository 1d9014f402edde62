"""Edinburgh's EST_Track files, and the two text forms in which MOCHA-TIMIT is passed around."""

import re

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.core.time import sample_times
from mri_inv.corpus.layouts import mocha
from mri_inv.corpus.limits import check_bytes
from mri_inv.corpus.sources import byte_count, read_text

Columns = tuple[np.ndarray, list[str], np.ndarray]
"""`(N,)` times, the channels' names in lower case, and `(N, channels)` values as stored."""

_HEADER_END = re.compile(rb"EST_Header_End[ \t]*\r?\n")
_CM_TO_MOCHA_UNITS = 1000


def read_est(source: Source) -> Columns:
    """An EST_Track, binary or ASCII. Text without the header is taken to be MOCHA's."""
    check_bytes(source, byte_count(source))
    data = source.read_bytes()
    if not data.lstrip().startswith(b"EST_File"):
        return _headerless(source, data)
    end = _HEADER_END.search(data)
    if end is None:
        raise InputError(f"{source}: it is cut short within its header; copy it again")
    lines = (line.split(None, 1) for line in data[: end.start()].decode("latin-1").splitlines())
    header = {words[0]: words[1].strip() for words in lines if len(words) == 2}
    if not all(header.get(key, "").isdigit() for key in ("NumFrames", "NumChannels")):
        raise InputError(f"{source}: its header lacks NumFrames or NumChannels; copy it again")
    count, channels = int(header["NumFrames"]), int(header["NumChannels"])
    body = data[end.end() :]
    if header.get("DataType") == "ascii":
        numbers = np.array(body.split(), np.float64)
    else:
        order = ">" if header.get("ByteOrder") == "10" else "<"
        numbers = np.frombuffer(body, f"{order}f4", len(body) // 4)
    # Unless the header mentions the column of breaks, only the file's length can show one.
    has_flag = header.get("BreaksPresent") == "true" or len(numbers) == count * (2 + channels)
    width = 1 + has_flag + channels
    if not 0 < len(numbers) == count * width:
        raise InputError(
            f"{source}: its header gives {count} samples but it holds {len(numbers) // width}, "
            "so it is truncated or damaged; copy it again"
        )
    rows = numbers.reshape(count, width).astype(np.float64)
    values = rows[:, 1 + has_flag :]
    if has_flag and rows[:, 1].any():  # 0 marks a break, unless the writer never sets the flag
        values[rows[:, 1] == 0] = np.nan
    return rows[:, 0], [header.get(f"Channel_{i}", "").lower() for i in range(channels)], values


def _headerless(source: Source, data: bytes) -> Columns:
    rows = [cells for line in data.splitlines() if (cells := line.split())]
    if {len(cells) for cells in rows} != {2 + len(mocha.CHANNELS)}:
        raise InputError(
            f"{source}: neither an EST_Track nor whole rows of MOCHA's 22 columns, so it is "
            "truncated or its units are unknown; copy it again, or save it as CSV in mm"
        )
    table = np.array(rows, np.float64)
    return table[:, 0], list(mocha.CHANNELS), table[:, 2:]


def read_bvh(source: Source) -> Columns:
    """MOCHA as motion capture: one root of three positions for each coil, in cm."""
    text = read_text(source)
    motion = re.search(r"Frames:\s*(\d+)\s+Frame Time:\s*(\S+)", text)
    roots = re.findall(r"ROOT\s+(\S+)", text)
    numbers = np.array(text[motion.end() :].split() if motion else [], np.float64)
    if not motion or not 0 < len(numbers) == int(motion[1]) * len(roots) * 3:
        raise InputError(
            f"{source}: truncated, or not three positions for each coil; copy it again"
        )
    names = [f"{root.lower()}_{axis}" for root in roots for axis in "xyz"]
    times = sample_times(int(motion[1]), 1) * float(motion[2])
    return times, names, numbers.reshape(len(times), -1) * _CM_TO_MOCHA_UNITS
