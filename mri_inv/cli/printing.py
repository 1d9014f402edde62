"""Results on standard output."""

import os
import sys
from pathlib import Path


def say(text: object) -> None:
    """Print. If the reader has gone, as `head` does, the command still finishes its work."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def report_lines(folder: Path) -> str:
    """Which of a report's pages is which."""
    from mri_inv.viz.results import PAGE, PRIVATE_PAGE

    lines = [f"Report: {folder / PAGE}"]
    if (folder / PRIVATE_PAGE).exists():
        lines += [
            f"Private report: {folder / PRIVATE_PAGE}",
            "The first can be sent. The second holds the participant's voice, recorded data and "
            "file names.",
        ]
    if (folder / "tables").is_dir():
        lines += [f"Tables as CSV and LaTeX: {folder / 'tables'}"]
    if (folder / "figures").is_dir():
        lines += [f"Figures as PDF and PNG: {folder / 'figures'}"]
    return "\n".join(lines)
