"""Predictions as numbers: NumPy's `.npz`, CSV, and MView's `.mat`."""

import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import numpy as np

from mri_inv.core.files import atomic_write
from mri_inv.core.mview import write_mview
from mri_inv.core.recording import Sound
from mri_inv.core.target import Target
from mri_inv.core.time import sample_times
from mri_inv.corpus.tables import write_table


def write_npz(
    path: Path,
    pieces: Iterable[Mapping[str, np.ndarray]],
    times: np.ndarray,
    target: Target,
    *,
    simulated: bool,
    **extra_arrays: np.ndarray,
) -> None:
    """Write `times`, `fps`, `unit`, `simulated`, `crop` or `channels`, and each series of frames.

    The series come by name, as `pieces`, and are never all in memory.
    """
    arrays: dict[str, Any] = {
        "times": times,
        "fps": float(target.fps),
        "unit": target.unit,
        "simulated": simulated,
        **target.exported,
    }
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(times), *target.shape)}
    with atomic_write(path) as partial:
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays | extra_arrays)
        with zipfile.ZipFile(partial, "a") as archive, ExitStack() as stack:
            # An archive takes one member at a time, so the other series wait in files.
            files: dict[str, IO[bytes]] = {}
            for name, frames in (each for piece in pieces for each in piece.items()):
                if name not in files:
                    waiting = partial.with_name(name)
                    opened = waiting.open("wb") if files else _member(archive, name)
                    files[name] = stack.enter_context(opened)
                    np.lib.format.write_array_header_1_0(files[name], header)
                files[name].write(np.ascontiguousarray(frames, "<f4").data)
            stack.close()
            for name in list(files)[1:]:
                archive.write(partial.with_name(name), f"{name}.npy")


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    return archive.open(f"{name}.npy", "w", force_zip64=True)


def write_csv(
    path: Path,
    values: np.ndarray,
    names: Sequence[str],
    unit: str,
    times: np.ndarray,
    more: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Write `(T, C)` values under headers such as `UL_x (mm)`, and then the `more` columns."""
    more = more or {}
    header = ["time (s)", *(f"{name} ({unit})" for name in names), *more]
    columns = [times.round(9), *values.astype(float).round(4).T, *more.values()]
    write_table(path, header, zip(*(each.tolist() for each in columns), strict=True))


def write_mat(
    path: Path,
    values: np.ndarray,
    names: Sequence[str],
    fps: Fraction,
    sound: Sound | None,
    *,
    times: np.ndarray | None = None,
    steps: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Write `(T, C)` values and their sound for MView.

    Columns `UL_x` and `UL_y` become the sensor `UL`, with MView's axes: forward, sideways (0) and
    up. Any other column is a signal of its own. MView puts sample `i` at `i / fps`, so values at
    other `times`, such as the centres of video frames, are interpolated to those instants.
    `steps` are further signals, which are written as they are.
    """
    columns = dict(zip(names, values.T, strict=True))
    if times is not None:
        instants = sample_times(len(values), fps)
        columns = {name: np.interp(instants, times, each) for name, each in columns.items()}
    columns |= steps or {}
    signals = {} if sound is None else {"AUDIO": (float(sound.sample_rate), sound.samples)}
    for name, column in columns.items():
        coil = name[:-2]
        if name in (pair := (f"{coil}_x", f"{coil}_y")) and columns.keys() >= set(pair):
            position = [columns[pair[0]], np.zeros_like(column), columns[pair[1]]]
            signals[coil] = (float(fps), np.column_stack(position))
        else:
            signals[name] = (float(fps), column)
    write_mview(path, signals)
