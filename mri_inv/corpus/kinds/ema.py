"""EMA comes in an articulograph's own formats, in MView's `.mat`, or as a table."""

import re

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.core.target import CoilTarget
from mri_inv.corpus.file_group import FileGroup
from mri_inv.corpus.kind import FILES, Files, movement_suffixes
from mri_inv.corpus.layout import Layout
from mri_inv.corpus.layouts import folder
from mri_inv.corpus.roles import AUDIO, TABLES
from mri_inv.corpus.sources import byte_count, first_bytes, reading, suffix

_COIL_HEADER = re.compile(rb"(?is)(?=.*\btime).*\b(ul|ll|jaw|li|t[1-3tbd]|v)[ _.-]?x")


@FILES.register("ema")
class CoilFiles(Files):
    target = CoilTarget
    suffixes = (".mat", ".ema", ".bvh", ".pos", *TABLES)
    called = "coil track"

    def holds(self, source: Source, group: FileGroup, layout: Layout) -> bool:
        """A table may hold labels or landmarks instead, and a user's own `.mat` may hold MRI."""
        if source not in group.having(self.suffixes):
            return False
        try:
            with reading(source, "a recording"):
                if suffix(source) in TABLES:
                    return _is_track(source, group)
                if suffix(source) == ".mat" and layout is folder.LAYOUT:
                    from mri_inv.corpus.mview import is_mview

                    return is_mview(source)
        except InputError:
            pass  # listed by its suffix, so that reading it tells the user what is wrong
        return True


def _is_track(table: Source, group: FileGroup) -> bool:
    """True if it names coils, or if the recording's sound has nothing else to go with."""
    if _COIL_HEADER.match(first_bytes(table, 2048)):
        return True
    others = [each for each in group.having(movement_suffixes()) if each != table]
    if group.series or group.pictures or any(suffix(each) not in TABLES for each in others):
        return False
    return bool(group.having(AUDIO)) and all(byte_count(e) <= byte_count(table) for e in others)
