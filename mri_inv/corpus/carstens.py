"""Carstens' `.pos` sweeps, from the AG500 and the AG501."""

import re

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.clock import exact_rate
from mri_inv.corpus.limits import check_bytes
from mri_inv.corpus.sensors import Sensors
from mri_inv.corpus.sources import byte_count

_VALUES = 7  # x, y and z in mm, two angles, the error of the fit, and a spare
_AG500 = (0, 12, 200.0)  # no header, 12 channels, 200 Hz


def read_pos(source: Source) -> Sensors:
    """The channels that are in use, numbered from 1."""
    check_bytes(source, byte_count(source))
    data = source.read_bytes()
    start, channels, rate = _header(source, data) if data.startswith(b"AG50xDATA") else _AG500
    if len(data) <= start or (len(data) - start) % (4 * _VALUES * channels):
        raise InputError(
            f"{source}: not whole samples of {channels} channels, so it is cut short or no "
            "Carstens .pos file; copy it again, or calculate the positions again"
        )
    values = np.frombuffer(data, "<f4", offset=start).reshape(-1, channels, _VALUES)[..., :3]
    used = np.flatnonzero(np.nan_to_num(values).any((0, 2)))
    if not len(used):
        raise InputError(f"{source}: no channel holds a position; calculate the positions again")
    positions = {str(channel + 1): values[:, channel] for channel in used}
    return Sensors("a Carstens .pos sweep", positions, exact_rate(rate))


def _header(source: Source, data: bytes) -> tuple[int, int, float]:
    """Its length in bytes, which its second line gives, the number of channels, and the rate."""
    patterns = (rb"\s(\d+)\s", rb"NumberOfChannels=([1-9]\d*)", rb"SamplingFrequencyHz=([\d.]+)")
    length, channels, rate = (re.search(each, data[:4096]) for each in patterns)
    if not (length and channels and rate):
        raise InputError(
            f"{source}: its header lacks its length, NumberOfChannels or SamplingFrequencyHz; "
            "calculate the positions again"
        )
    return int(length[1]), int(channels[1]), float(rate[1])
