"""Faults that one recording's coil tracks show by themselves."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Recording, Source, Tracks
from mri_inv.corpus.coil_places import Coils
from mri_inv.corpus.tracks import read_tracks
from mri_inv.preprocessing.coil_anatomy import Repair, in_anatomical_order, in_millimetres
from mri_inv.preprocessing.coil_dropouts import lost_samples


def checked_tracks(recording: Recording) -> Tracks:
    """A recording's coils in mm and in their true order, with NaN wherever one was lost."""
    return repaired_tracks(recording, read_tracks(recording))


def repaired_tracks(recording: Recording, tracks: Tracks) -> Tracks:
    source = recording.movement
    names = [channel[:-2] for channel in tracks.channels[::2]]
    coils = dict(zip(names, np.hsplit(tracks.positions, len(names)), strict=True))
    with np.errstate(all="ignore"):
        coils, absent = _without_still_channels(coils)
        if np.isnan(list(coils.values())).all():
            raise InputError(f"{source}: no coil ever moves; export it again, or --exclude it")
        _require_distinct(source, coils)
        coils, scaled = in_millimetres(source, coils)
        coils, dropped = _without_dropouts(coils, float(tracks.fps))
        coils, ordered = in_anatomical_order(source, coils)
    done = [
        Problem(recording.name, each, "repaired") for each in scaled + ordered + absent + dropped
    ]
    positions = np.hstack([coils[name] for name in names])
    return replace(tracks, positions=positions, problems=(*done, *tracks.problems))


def _without_still_channels(coils: Coils) -> Repair:
    still = {c: ~(np.fmin.reduce(each) < np.fmax.reduce(each)) for c, each in coils.items()}
    names = [
        coil if axes.all() else f"{coil}_{'xy'[axes.argmax()]}"
        for coil, axes in still.items()
        if axes.any()
    ]
    kept = {coil: np.where(still[coil], np.nan, each) for coil, each in coils.items()}
    return kept, [
        f"stuck or lost throughout, so taken as absent: {', '.join(names)}"
    ] if names else []


def _require_distinct(source: Source, coils: Coils) -> None:
    for a, b in combinations(coils, 2):
        if np.isfinite(coils[a]).any() and np.array_equal(coils[a], coils[b], equal_nan=True):
            raise InputError(
                f"{source}: {a} and {b} hold the same positions; "
                "export each from its own sensor, or remove the one that is a copy"
            )


def _without_dropouts(coils: Coils, fps: float) -> Repair:
    kept, found = {}, []
    for coil, causes in lost_samples(coils, fps).items():
        kept[coil] = np.where(np.any(list(causes.values()), 0)[:, None], np.nan, coils[coil])
        found += [
            f"{coil} {cause} (first at {lost.argmax() / fps:.2f} s)"
            for cause, lost in causes.items()
            if lost.any()
        ]
    return kept, [f"taken as dropouts: {', '.join(found)}"] if found else []
