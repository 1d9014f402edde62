"""EMA coil tracks from any corpus, in mm, x forward and y up, under one set of names."""

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Recording, Source, Tracks
from mri_inv.core.target import COILS
from mri_inv.corpus.carstens import read_pos
from mri_inv.corpus.clock import exact_rate, on_audio_clock
from mri_inv.corpus.coil_places import Coils, faces_backward, midsagittal_axes, mirrored
from mri_inv.corpus.coil_tables import read_coil_table
from mri_inv.corpus.est import Columns, read_bvh, read_est
from mri_inv.corpus.layout import known_layouts
from mri_inv.corpus.layouts import mngu0, usc_timit
from mri_inv.corpus.limits import COIL_RATES, check_rate, check_seconds
from mri_inv.corpus.sensors import Sensors, coil_named, name_coils, unmatched
from mri_inv.corpus.sources import reading, suffix


def read_tracks(recording: Recording) -> Tracks:
    """A recording's coils, with NaN where the file says that one was lost.

    A table's keep its own order, so that predictions line up with it. Others follow `COILS`.
    """
    source = recording.movement
    readers = {
        ".mat": _from_mview,
        ".ema": lambda source: _from_est(source, read_est(source)),
        ".bvh": lambda source: _from_est(source, read_bvh(source)),
        ".pos": read_pos,
    }
    with reading(source, "a coil track"), np.errstate(all="ignore"):
        sensors = readers.get(suffix(source), read_coil_table)(source)
        names = name_coils(source, sensors, recording.sensors)
        rate = recording.fps or sensors.rate
        check_rate(source, float(rate), COIL_RATES)
        order = [coil for coil in COILS if coil in names] if suffix(source) in readers else names
        coils = {coil: sensors.positions[names[coil]].astype(np.float32) for coil in order}
        coils, turned = _midsagittal(coils, sensors.up)
        if suffix(source) == ".mat" and faces_backward(coils):  # MView leaves the direction open
            coils = mirrored(coils, 0)
    positions = np.hstack(list(coils.values()))
    positions[np.isinf(positions)] = np.nan
    check_seconds(source, float(len(positions) / rate))
    notes = turned + _left_out(sensors, names, recording.sensors)
    channels = tuple(f"{coil}_{axis}" for coil in coils for axis in "xy")
    return Tracks(positions, channels, rate, tuple(Problem(recording.name, n) for n in notes))


def _midsagittal(coils: Coils, usual_up: int) -> tuple[Coils, list[str]]:
    """Two axes out of three, and a note if they are not the format's usual ones."""
    solid = {coil: each for coil, each in coils.items() if each.shape[1] == 3}
    if not solid:
        return coils, []
    forward, up = midsagittal_axes(solid, usual_up)
    note = f"by the coils' places, its {'XYZ'[forward]} is our x and its {'XYZ'[up]} our y"
    plane = {coil: each[:, [forward, up]] for coil, each in solid.items()}
    return coils | plane, [note] if (forward, up) != (0, usual_up) else []


def _left_out(sensors: Sensors, coils: dict[str, str], option: str) -> list[str]:
    notes = []
    if unused := [name for name in sensors.positions if name not in coils.values()]:
        notes.append(f"sensors left out: {', '.join(unused)}; --sensors can name their coils")
    if absent := unmatched(option, sensors.positions):
        notes.append(f"it has no sensor {', '.join(absent)}, which --sensors names")
    return notes


def _from_est(source: Source, columns: Columns) -> Sensors:
    """The header gives no unit, so the corpus is told by the names of its channels."""
    times, names, values = columns
    known = {key: value for each in known_layouts() for key, value in each.est_channels.items()}
    places = [place for place, name in enumerate(names) if name in known]
    if not places:
        raise InputError(
            f"{source}: its channels are not those of a known corpus, so their unit is unknown; "
            f"save it as CSV in mm ({mngu0.NORMALISED})"
        )
    ours, factors = zip(*(known[names[place]] for place in places), strict=True)
    positions, rate = on_audio_clock(source, times, values[:, places] * factors)
    channels = dict(zip(ours, positions.T, strict=True))
    lost = np.full(len(positions), np.nan)
    coils = {
        coil: np.column_stack([channels.get(f"{coil}_{axis}", lost) for axis in "xy"])
        for coil in dict.fromkeys(name[:-2] for name in ours)
    }
    return Sensors("an EST track", coils, rate)


def _from_mview(source: Source) -> Sensors:
    from mri_inv.corpus.mview import read_signals

    signals = {
        name: signal
        for name, signal in read_signals(source).items()
        if signal.values.shape[1] > 1 and not name.startswith("AUDIO")
    }
    if not signals:
        raise InputError(f"{source}: no SIGNAL has a column for each axis; save it for MView")
    rates = [signal.rate for signal in signals.values()]
    rate = max(rates, key=rates.count)
    if any(coil_named(name) and signal.rate != rate for name, signal in signals.items()):
        raise InputError(f"{source}: its sensors differ in SRATE; resample them to one rate")
    tracks = {name: signal.values for name, signal in signals.items() if signal.rate == rate}
    count = min(map(len, tracks.values()))
    positions = {name: values[:count, :3] for name, values in tracks.items()}
    up = 1 if usc_timit.LAYOUT.match(source.stem) else 2
    return Sensors("an MView file", positions, exact_rate(rate), up)
