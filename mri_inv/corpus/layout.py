"""How a corpus names its files, and the list of the corpora that are known."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from mri_inv.core.recording import Part, Source
from mri_inv.corpus import layouts
from mri_inv.corpus.kind import movement_suffixes


@dataclass(frozen=True)
class Layout:
    name: str
    stems: str
    """A pattern for a file name without its suffix, in any letter case. The group `recording` is
    what a recording's files share; `speaker`, `text` and `kind` (such as ema) are optional."""
    movements: tuple[str, ...] = ()
    """The suffixes of its videos or coil tracks, if it has only certain ones."""
    subfolders: str = ""
    """A pattern for the folders over which one speaker's files are spread."""
    pixel_mm: float | None = None
    part: Callable[[str], Part | None] = lambda recording: None
    """A recording's place in the official split."""
    refusal: Callable[[Source], str | None] = lambda folder: None
    """Why a speaker's folder cannot be used, if so."""
    faulty: Callable[[Source], Mapping[str, str]] = lambda folder: {}
    """For a speaker's folder: the recordings that the corpus itself warns of, and why."""
    est_channels: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    """For each channel of its EST tracks: our name, and the factor to mm, x forward and y up."""

    @property
    def suffixes(self) -> tuple[str, ...]:
        return self.movements or movement_suffixes()

    def match(self, stem: str) -> re.Match[str] | None:
        return re.fullmatch(self.stems, stem, re.IGNORECASE)


@cache
def known_layouts() -> tuple[Layout, ...]:
    """The `LAYOUT` of every module in `layouts/`."""
    modules = pkgutil.iter_modules(layouts.__path__, f"{layouts.__name__}.")
    return tuple(importlib.import_module(module.name).LAYOUT for module in modules)
