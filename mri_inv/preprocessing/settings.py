"""How a speaker's recordings are prepared. These are the same for every model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mri_inv.core.conversion import convert_fields
from mri_inv.core.errors import SettingsError, require_positive
from mri_inv.core.target import Crop
from mri_inv.corpus.split_rules import TEST_FRACTION
from mri_inv.corpus.splits import GUARD_SECONDS


@dataclass(frozen=True)
class DataSettings:
    crop: Literal["auto", "paper", "full"] | Crop | None = None
    """None is the paper's crop for USC-TIMIT's f1, and the automatic one for other speakers."""
    align: Literal["auto", "landmarks", "none"] = "auto"
    sync: Literal["auto", "none"] = "auto"
    brightness: Literal["auto", "none"] = "auto"
    upright: Literal["auto", "none"] = "auto"
    """With none, a head is never turned or mirrored for the way it looks."""
    captions: Literal["auto", "none"] = "auto"
    """With none, nothing is taken for burnt-in writing."""
    landmarks: Path | None = None
    """A landmark file or CSV, instead of the one that the marking tool keeps for the speaker."""
    offsets: Path | None = None
    """A CSV of `recording,audio_offset`, which replaces the estimates for those recordings."""
    regions: Path | None = None
    """A CSV that replaces the automatic places of the constriction traces."""
    split: Path | None = None
    test_fraction: float = TEST_FRACTION
    guard: float = GUARD_SECONDS
    """Seconds left unused round held-out stretches. A model with a wider context widens it."""

    def __post_init__(self) -> None:
        convert_fields(self)
        require_positive(self, "guard", or_zero=True)
        if not 0 <= self.test_fraction <= 0.9:
            raise SettingsError(f"test_fraction must be from 0 to 0.9, not {self.test_fraction}")
        for path in (self.landmarks, self.offsets, self.regions, self.split):
            if path is not None and not path.is_file():
                raise SettingsError(f"{path}: no such file; check the path")

    def absolute_files(self) -> dict[str, Path]:
        """The files that it names, by setting, as a process in another folder would need them."""
        return {
            name: each.absolute() for name, each in vars(self).items() if isinstance(each, Path)
        }
