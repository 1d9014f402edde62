"""The `mri-inv` command. Commands import what they need when they run, so `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from mri_inv.cli import recordings, runs, training
from mri_inv.core.errors import MriInvError

app = App(
    name="mri-inv",
    help="Turn speech into moving MRI pictures of the vocal tract, EMA tracks and an avatar.",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
_COMMANDS: list[Callable[..., None]] = [
    *(runs.demo, recordings.simulate, recordings.download),
    *(recordings.check, recordings.landmarks),
    *(training.fit, training.compare, training.sweep),
    *(runs.evaluate, runs.predict, runs.contrast, runs.live, runs.export),
    *(training.settings, recordings.cache),
]
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order)

_IDLE_THREADS = {"GOMP_SPINCOUNT": "3000", "OPENBLAS_THREAD_TIMEOUT": "12"}
"""Torch's and NumPy's threads would spin for milliseconds after each product, on cores that the
other's threads or another command need. Both read these only when they are imported."""


def main(words: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake ends it with one line and no traceback."""
    for name, value in _IDLE_THREADS.items():
        os.environ.setdefault(name, value)
    # Collecting among torch's and SciPy's objects would be a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    notes = logging.getLogger("mri_inv")
    notes.handlers, notes.propagate = [logging.StreamHandler()], False
    notes.setLevel(logging.INFO)
    try:
        app(words, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        sys.exit(f"error: {' '.join(str(error).split())} See --help.")
    except MriInvError as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit(
            "error: the computer's memory ran out; close other programs, or give a smaller --crop "
            "or fewer recordings, and repeat the command"
        )
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}; put that right and repeat the command")


def _skip_last_collection() -> None:
    """Unless torch has loaded Triton, which would then list all its objects as leaked."""
    if "triton" not in sys.modules:
        gc.freeze()
