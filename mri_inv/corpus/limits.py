"""Limits on one input file, well above real use. They are checked before memory is set aside."""

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source

MAX_SIDE = 2048
MAX_SECONDS = 4 * 3600
MAX_BYTES = 4 * 2**30
MAX_TEXT_BYTES = 256 * 2**20
SAMPLE_RATES = (1_000, 384_000)
FRAME_RATES = (1, 5_000)
COIL_RATES = (5, 5_000)  # times that count rows would pass for 1 a second


def check_frame(source: Source, height: int, width: int) -> None:
    if max(height, width) > MAX_SIDE:
        raise InputError(
            f"{source}: frames of {width} x {height} pixels are over the limit of {MAX_SIDE} "
            "a side; crop or shrink them"
        )


def check_seconds(source: Source | str, seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise InputError(
            f"{source}: it runs to {seconds / 3600:.1f} hours, over the limit of "
            f"{MAX_SECONDS // 3600}; cut it into shorter recordings"
        )


def check_bytes(source: Source, size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"{source}: it needs {size / 2**20:,.0f} MiB, over the limit of {limit // 2**20:,}; "
            "cut it into shorter recordings"
        )


def check_rate(source: Source | str, rate: float, limits: tuple[int, int] = FRAME_RATES) -> None:
    if not limits[0] <= rate <= limits[1]:
        raise InputError(
            f"{source}: a rate of {rate:g} a second is outside {limits[0]} to {limits[1]}; "
            "check the rate, and the unit of time"
        )
