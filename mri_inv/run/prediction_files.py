"""A prediction as each kind of file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.outputs import OutputFile, Protected
from mri_inv.corpus.protection import EXPORT
from mri_inv.corpus.textgrid import Tier, write_textgrid
from mri_inv.evaluation.closures import closures_in
from mri_inv.models.predictor import Piece
from mri_inv.run.profile import Look, View
from mri_inv.viz.export import write_csv, write_mat, write_npz
from mri_inv.viz.praat import write_collection

if TYPE_CHECKING:
    from mri_inv.run.prediction import Prediction

PRAAT = (".TextGrid", ".Collection")
SUFFIXES = (".mp4", ".gif", ".npz", ".csv", ".mat", *PRAAT)


def export_file(
    path: Path, protected: Protected, *, overwrite: bool, suffixes: Sequence[str] = SUFFIXES
) -> OutputFile:
    """The place for an export, if it may be written."""
    if path.suffix.lower() not in map(str.lower, suffixes):
        raise RunError(f"{path}: the name must end in one of {' '.join(suffixes)}")
    file = OutputFile(path, EXPORT, protected, overwrite)
    file.check()
    return file


def write_prediction(
    prediction: Prediction,
    path: Path,
    *,
    slow: float = 1.0,
    contours: bool = False,
    view: View = "both",
    look: Look = "sharp",
    silent: bool = False,
) -> None:
    """By suffix, without checking that `path` may be written."""
    profile, sound, shown = prediction.profile, prediction.sound, prediction.looking(look)
    match path.suffix.lower():
        case ".npz":
            series, extras = map(_series, prediction.each()), _extras(prediction)
            write_npz(
                path, series, shown.times, profile.target, simulated=profile.simulated, **extras
            )
        case ".textgrid":
            write_textgrid(path, prediction.phones, sound.seconds, _closure_tiers(shown))
        case ".collection":
            values, names, _ = _columns(shown)
            traces = dict(zip(names, values.T, strict=True))
            write_collection(path, traces, shown.played, sound.seconds)
        case ".csv":
            write_csv(path, *_columns(shown), shown.times, _places(shown))
        case ".mat":
            values, names, _ = _columns(shown)
            fps = profile.target.fps
            write_mat(path, values, names, fps, sound, times=shown.played, steps=_steps(shown))
        case _:
            from mri_inv.viz.encode import write_video

            pictures, fps = profile.video(shown, slow=slow, contours=contours, view=view)
            write_video(path, pictures, fps, None if silent else sound, slow=slow)


def _series(piece: Piece) -> dict[str, np.ndarray]:
    """Under their names in an `.npz`."""
    sharp = {} if piece.sharp is None else {"sharp": piece.shown}
    unguided = {} if piece.guided is None else {"unguided": piece.unguided}
    return {"frames": piece.frames} | sharp | unguided


def _extras(prediction: Prediction) -> dict[str, np.ndarray]:
    """What an `.npz` holds beside the frames."""
    origins, recorded = prediction.origins, prediction.recorded
    extras = {**origins, "recording_times": prediction.times} if origins else {}
    extras["guided"] = np.array(prediction.guided)
    if recorded:
        extras["actual"] = recorded.frames.reshape(-1, *prediction.profile.target.shape)
        extras |= {"mask": recorded.mask, "actual_times": recorded.known_times}
    return extras


def _places(prediction: Prediction) -> dict[str, np.ndarray]:
    """The last columns of a CSV, which say where each row comes from."""
    if not prediction.recorded:
        return {"guided": np.full(len(prediction.times), "yes")} if prediction.guided else {}
    return {"actual_time (s)": prediction.recorded.known_times.round(6), **prediction.origins}


def _steps(prediction: Prediction) -> dict[str, np.ndarray]:
    """The same for a `.mat`, which holds only numbers, at the start of each frame."""
    if not (origins := prediction.origins):
        return {"guided": np.ones(len(prediction.times))} if prediction.guided else {}
    number = np.unique(origins["recording"], return_inverse=True)[1] + 1.0
    return {"recording": number, "recording_time": prediction.times - prediction.played[0]}


def _columns(prediction: Prediction) -> tuple[np.ndarray, Sequence[str], str]:
    """Values, their names and their unit, with any unguided or actual ones after the rest."""
    (names, unit), series = prediction.profile.trace_names(), prediction.measured
    prefixes = ["", *(f"{each}_" for each in list(series)[1:])]
    return np.hstack([*series.values()]), [p + name for p in prefixes for name in names], unit


def _closure_tiers(prediction: Prediction) -> list[Tier]:
    unit, seconds = prediction.profile.width_unit, prediction.sound.seconds
    found = closures_in(prediction.played, prediction.widths, unit, seconds)
    return [Tier(f"{region} ({prediction.called})", each) for region, each in found.items()]
