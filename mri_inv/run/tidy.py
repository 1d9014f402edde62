"""Traces as long tables, with a row for each frame or each phone token, and each region."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mri_inv.core.recording import Label
from mri_inv.core.time import rows_between
from mri_inv.corpus.tables import write_table
from mri_inv.corpus.textgrid import MODEL_LABELLED

if TYPE_CHECKING:
    import pandas

_LAST_COLUMNS = ("word", "phone", "part", "labels")
_SUMMARIES = ("least", "middle", "mean", "most")


class Traces(NamedTuple):
    """Of one file. All times are those of its sound, and may have gaps."""

    file: str
    times: np.ndarray
    step: float
    """Seconds from one frame to the next."""
    series: Mapping[str, np.ndarray]
    """`(T, regions)` each: `predicted` or `guided`, and any others. NaN is not known."""
    regions: Sequence[str]
    unit: str
    labels: Sequence[Label]
    parts: np.ndarray | None
    """Each frame's part of the split, if the run has met the file."""


def frame_table(traces: Traces) -> pandas.DataFrame:
    columns = {"time (s)": traces.times.round(9)}
    if traces.labels:
        words, phones = np.full((2, len(traces.times)), "", object)
        for label in traces.labels:
            rows = rows_between(traces.times, label.start, label.end)
            words[rows], phones[rows] = label.word, label.phone
        columns |= {"word": words, "phone": phones}
    columns |= {} if traces.parts is None else {"part": traces.parts}
    table = _long(traces, columns, traces.series)
    by_model = any(each.model_labelled for each in traces.labels)
    return table.assign(labels=MODEL_LABELLED) if by_model else table


def token_table(traces: Traces) -> pandas.DataFrame:
    """Of the phones that the frames cover. One that falls between two frames takes the nearer."""
    spoken = enumerate((each for each in traces.labels if each.phone), 1)
    tokens = [(n, label, *found) for n, label in spoken if (found := _frames_of(traces, label))]
    columns = {
        "token": [number for number, *_ in tokens],
        "start (s)": [round(label.start, 9) for _, label, *_ in tokens],
        "end (s)": [round(label.end, 9) for _, label, *_ in tokens],
        "word": [label.word for _, label, *_ in tokens],
        "phone": [label.phone for _, label, *_ in tokens],
        "labels": [MODEL_LABELLED if label.model_labelled else "given" for _, label, *_ in tokens],
    }
    if traces.parts is not None:
        columns["part"] = [traces.parts[middle] for *_, middle in tokens]
    summaries: dict[str, np.ndarray] = {}
    for name, values in traces.series.items():
        rows = [
            (values[inside].min(0), values[middle], values[inside].mean(0), values[inside].max(0))
            for *_, inside, middle in tokens
        ]
        each = np.reshape(rows, (len(tokens), len(_SUMMARIES), len(traces.regions))).swapaxes(0, 1)
        summaries |= {f"{name} {how}": x for how, x in zip(_SUMMARIES, each, strict=True)}
    return _long(traces, columns, summaries)


def joined(tables: Iterable[pandas.DataFrame]) -> pandas.DataFrame:
    """One under another, with blanks where a file lacks a column."""
    import pandas

    every = list(tables)
    table = pandas.concat([each for each in every if len(each)] or every, ignore_index=True)
    last = [name for name in _LAST_COLUMNS if name in table]
    return table[[*table.columns.drop(last), *last]].fillna(dict.fromkeys(last, ""))


def write_frame(path: Path, table: pandas.DataFrame) -> None:
    write_table(path, table.columns, zip(*(table[name].tolist() for name in table), strict=True))


def _long(
    traces: Traces, columns: Mapping[str, Any], series: Mapping[str, np.ndarray]
) -> pandas.DataFrame:
    """`columns` have a value for each row of the `series`."""
    import pandas

    count = len(traces.regions)
    table = {name: np.repeat(each, count) for name, each in columns.items()}
    table["region"] = np.tile(traces.regions, len(next(iter(series.values()))))
    for name, values in series.items():
        table[f"{name} ({traces.unit})"] = values.astype(float).round(4).ravel()
    return pandas.DataFrame({"file": traces.file, **table})


def _frames_of(traces: Traces, label: Label) -> tuple[slice, int] | None:
    """Its frames and the one nearest its middle; None if part of it lies where there are none."""
    times, reach = traces.times, 1.01 * traces.step
    first, stop = np.searchsorted(times, [label.start, label.end])
    near = np.arange(max(first - 1, 0), min(stop + 1, len(times)))
    distances = np.abs(times[near] - (label.start + label.end) / 2)
    steps = np.diff([label.start, *times[first:stop], label.end])
    if distances.min() > reach or steps.max() > 1.5 * reach:
        return None
    middle = int(near[distances.argmin()])
    return slice(first, stop) if stop > first else slice(middle, middle + 1), middle
