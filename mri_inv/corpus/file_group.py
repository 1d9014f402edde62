"""The files that may make up one recording."""

from dataclasses import dataclass, field

from mri_inv.core.per_kind import Kind
from mri_inv.core.recording import Source
from mri_inv.corpus.sources import suffix


@dataclass(frozen=True)
class FileGroup:
    """The files that share a name."""

    name: str
    text: str | None
    kind: Kind | None
    """Known where the corpus puts it in its file names."""
    files: list[Source] = field(default_factory=list)
    series: list[Source] = field(default_factory=list)
    pictures: list[Source] = field(default_factory=list)
    """These two are folders, as in `SpeakerFolder`."""

    def having(self, suffixes: tuple[str, ...]) -> list[Source]:
        """Its files with these suffixes, the preferred one first."""
        files = (each for each in self.files if suffix(each) in suffixes)
        return sorted(files, key=lambda each: (suffixes.index(suffix(each)), len(each.name)))
