"""Progress with time left, on standard error: a bar on a terminal, and log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Collection, Iterator
from datetime import timedelta

import rich.console
import rich.progress

log = logging.getLogger("mri_inv")
"""Notes for the user, such as what was repaired. The command line shows INFO and above."""

_SECONDS_BETWEEN_LINES = 10


def track[Item](items: Collection[Item], description: str) -> Iterator[Item]:
    """Yield `items`, showing how far the loop over them has come."""
    if sys.stderr.isatty():
        console = rich.console.Console(stderr=True)
        yield from rich.progress.track(items, description, console=console, transient=True)
        return
    began = reported = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - reported >= _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - began) / done * (len(items) - done)))
            log.info("%s: %d of %d, %s left", description, done, len(items), left)
            reported = now


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
