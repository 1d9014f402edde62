"""Which files hold the movement of each kind of target. This is the list of the known kinds."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal

from mri_inv.core.per_kind import PerKind
from mri_inv.corpus import kinds

if TYPE_CHECKING:  # `--help` lists the kinds, and should not wait for numpy.
    from mri_inv.core.recording import Source
    from mri_inv.core.target import Target
    from mri_inv.corpus.file_group import FileGroup
    from mri_inv.corpus.layout import Layout


class Files:
    """One kind's movement files."""

    target: ClassVar[type[Target]]
    """What they are read into, and what a saved run of this kind names."""
    suffixes: ClassVar[tuple[str, ...]]
    """In lower case, the preferred one first."""
    called: ClassVar[str] = "track"
    """As in "no track for a.wav"."""
    has_pixels: ClassVar[bool] = False

    def holds(self, source: Source, group: FileGroup, layout: Layout) -> bool:
        """Whether `source` is one of them. Where kinds share a suffix, this looks into the file."""
        return source.name.lower().endswith(self.suffixes)


FILES = PerKind[type[Files]](kinds)


def movement_suffixes() -> tuple[str, ...]:
    """Those of all kinds."""
    return tuple(each for kind in FILES.kinds for each in FILES[kind].suffixes)


def known_kind() -> Any:
    """A `Literal` of the kinds' names, against which a flag or a setting is checked."""
    return Literal[tuple(FILES.kinds)]
