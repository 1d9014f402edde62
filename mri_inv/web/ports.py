"""The ports that each page was served on, so that an open page finds its restarted server."""

import hashlib
from contextlib import suppress
from pathlib import Path

from mri_inv.core.data_folder import data_folder
from mri_inv.core.files import write_text

_KEPT = 8
"""Several servers of one page can run at once, each on its own port."""


def earlier_ports(page: str) -> list[int]:
    """The latest first; none if the record is missing or unreadable."""
    try:
        return [int(word) for word in _record(page).read_text(encoding="utf-8").split()]
    except OSError, ValueError:
        return []


def remember_port(page: str, port: int) -> None:
    ports = list(dict.fromkeys([port, *earlier_ports(page)]))[:_KEPT]
    with suppress(OSError):  # the page works all the same
        write_text(_record(page), " ".join(map(str, ports)))


def _record(page: str) -> Path:
    return data_folder() / "ports" / hashlib.sha256(page.casefold().encode()).hexdigest()[:16]
