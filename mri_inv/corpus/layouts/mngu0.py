"""MNGU0 (Richmond et al. 2011): an hour of one speaker in EMA at 200 Hz.

Register at mngu0.org, and unpack the day 1 packages of basic EMA, audio and labels side by side.
Positions are in cm, and x (`_py`) grows backward.
"""

import re

from mri_inv.core.recording import Part, Source
from mri_inv.corpus.layout import Layout

NORMALISED = (
    "MNGU0's normalised package is trimmed of silence, so it cannot be paired with the audio; "
    "use the basic EMA package"
)

_COILS = {"upperlip": "UL", "lowerlip": "LL", "jaw": "JAW", "t1": "T1", "t2": "T2", "t3": "T3"}


def _official_part(recording: str) -> Part:
    number = int(re.findall(r"\d+", recording)[-1])
    return "test" if number % 20 == 0 else "valid" if number % 20 == 10 else "train"


def _refusal(folder: Source) -> str | None:
    normalised = "ema_norm" in folder.name.lower() or (folder / "norm_parms").exists()
    return NORMALISED if normalised else None


LAYOUT = Layout(
    name="mngu0",
    stems=r"(?P<recording>mngu0_(?P<speaker>s\d)_\d{4}[a-z]?)",
    movements=(".ema",),
    subfolders=r"(mngu0_s\d_)?(ema_basic|wav_16khz).*|mngu0_s\d_(wav|lab).*|phone_labels",
    part=_official_part,
    refusal=_refusal,
    est_channels={
        f"{theirs}_{their_axis}": (f"{ours}_{axis}", factor)
        for theirs, ours in _COILS.items()
        for their_axis, axis, factor in (("py", "x", -10.0), ("pz", "y", 10.0))
    },
)
