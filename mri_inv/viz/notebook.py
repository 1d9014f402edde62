"""How results show themselves in a notebook."""

from collections.abc import Sequence

from mri_inv.viz.page import data_uri, filled
from mri_inv.viz.table import Table


def inline(
    title: str, tables: Sequence[Table] = (), *, lines: Sequence[str] = (), video: bytes = b""
) -> str:
    """HTML without scripts or styles of its own. `video` is an MP4."""
    source = video and data_uri(video, "video/mp4")
    return filled("inline.html", title=title.strip("<>"), tables=tables, lines=lines, video=source)
