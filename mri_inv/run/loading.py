"""Opening a saved run, or a built-in one."""

import hashlib
from dataclasses import replace
from os import PathLike
from pathlib import Path

import safetensors.numpy

from mri_inv.core.errors import RunError
from mri_inv.corpus.sources import fold
from mri_inv.features.front_end import Holding
from mri_inv.features.hardware import choose_device
from mri_inv.models.estimator import Model
from mri_inv.models.training import select_prefix
from mri_inv.run.folder import UNFINISHED
from mri_inv.run.heads import chosen_head
from mri_inv.run.manifest import MANIFEST, read_manifest, refuse_newer_format
from mri_inv.run.run import BUILTIN, WEIGHTS, Run, files_of
from mri_inv.run.saved_model import saved_model


def load_run(
    folder: str | PathLike[str],
    *,
    speaker: str | None = None,
    model: Model | None = None,
    device: str = "auto",
) -> Run:
    """Open a run's folder or `.zip`, `builtin` or `builtin-avatar`. Nothing in a run is executed.

    Of a joint run, it opens the head of `speaker`.
    A run of your own `Model` needs that `model` again; its settings come from the run.
    """
    folder = chosen_head(Path(folder), speaker)
    run = _opened(folder, model, device)
    if speaker and fold(speaker) != fold(run.manifest.plan.speaker):
        raise RunError(f"{folder}: its one head is not that of {speaker}; leave out --as")
    return run


def _opened(folder: Path, model: Model | None, device: str) -> Run:
    files = files_of(folder)
    if not (files / MANIFEST).is_file():
        if str(folder) in BUILTIN:
            from mri_inv.run.builtin import builtin_run

            return builtin_run(str(folder), choose_device(device))
        inner = sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))
        advice = (
            f"did you mean {inner[-1]}?"
            if inner
            else "give the folder that `fit` printed, or builtin"
        )
        if (folder / UNFINISHED).is_dir():
            advice = "repeat the `fit` command to finish it"
        raise RunError(f"{folder}: no finished run is there; {advice}")
    refuse_newer_format(files / MANIFEST)
    cure = "copy the run again, or fit it anew"
    try:
        content = (files / WEIGHTS).read_bytes()
        arrays = safetensors.numpy.load(content)
    except (OSError, safetensors.SafetensorError) as error:
        raise RunError(f"{folder / WEIGHTS}: missing or damaged; {cure}") from error
    manifest, arrays = read_manifest(files / MANIFEST, arrays)
    if manifest.weights_digest not in (None, hashlib.sha256(content).hexdigest()):
        raise RunError(
            f"{folder / WEIGHTS}: these weights are damaged, or belong to another run; {cure}"
        )
    model = saved_model(folder / MANIFEST, manifest.plan, manifest.target.kind, model)
    if isinstance(model.front_end, Holding) and (held := select_prefix(arrays, "front_end")):
        model = replace(model, front_end=model.front_end.holding(held))
    return Run(folder, manifest, model, arrays, choose_device(device))
