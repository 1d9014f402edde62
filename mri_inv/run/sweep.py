"""Running a grid of fits, here or on a Dask cluster."""

import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from mri_inv.core.errors import MriInvError, RunError, SettingsError
from mri_inv.core.progress import log
from mri_inv.corpus.speaker import open_speaker
from mri_inv.evaluation.metrics import HEADLINE
from mri_inv.features.hardware import choose_device
from mri_inv.preprocessing.cache import Cache, digest
from mri_inv.preprocessing.dataset import prepare
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.catalogue import find_model
from mri_inv.run.fit import choose, fit_dataset, plan_of
from mri_inv.run.folder import RUNS, file_stem
from mri_inv.run.grid import Cell, Grid, cells_of
from mri_inv.run.manifest import MANIFEST
from mri_inv.run.run import load_run
from mri_inv.run.settings import changed, configure, describe_model, matching, overrule
from mri_inv.run.sweep_results import Outcome, Sweep

_CELLS = "cells"
_ONE_AT_A_TIME = threading.Lock()
"""A process has one random generator, so cells on a worker's threads take turns."""


@dataclass(frozen=True)
class _Context:
    """What all cells share. It goes to the workers, so its paths are absolute."""

    corpus: Path
    opening: Mapping[str, Any]
    settings: Mapping[str, Mapping[str, Any]]
    """For each model, the fixed settings that it has."""
    folder: Path
    cache: Cache
    device: str

    @property
    def checkpoints(self) -> Path:
        return self.folder / "stages"


def sweep(
    corpus: str | PathLike[str],
    grid: Grid,
    *,
    out: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    **opening: Any,
) -> Sweep:
    """Fit every cell of `grid` under `out`, and write one table and its plots there.

    Cells that are already finished are skipped, and one that fails does not stop the rest.
    `scheduler` is a Dask scheduler's address, and `opening` holds options of `open_speaker`.
    """
    folder = Path(out) if out else RUNS / file_stem("sweep", *grid.models, *grid.vary)
    if any(folder.glob("[!.]*")) and not (folder / _CELLS).is_dir():
        raise RunError(f"{folder}: other files are already there; give a new folder as --out")
    corpus, opening = Path(corpus).absolute(), opening | {"kind": grid.target}
    kinds = {open_speaker(corpus, name, **opening).kind for name in grid.speakers}
    if len(kinds) > 1:
        raise SettingsError("some of the speakers have MRI and some only EMA; give --target")
    models = {name: find_model(name, min(kinds, default="mri")) for name in grid.models}
    for values in ({key: value} for key in grid.vary for value in grid.vary[key]):
        configure(DataSettings(), list(models.values()), values)
    data, _ = configure(DataSettings(), list(models.values()), grid.settings)
    files = {name: path.absolute() for name, path in vars(data).items() if isinstance(path, Path)}
    fixed, varied = {}, {}
    for name, model in models.items():
        fixed[name] = overrule(
            {k: v for k, v in grid.settings.items() if matching(k, [model])}, files
        )
        varied[name] = [key for key in grid.vary if matching(key, [model])]
    cells = cells_of(grid, varied)

    (folder / _CELLS).mkdir(parents=True, exist_ok=True)
    context = _Context(corpus, opening, fixed, folder.absolute(), Cache(), device)
    running = _on_cluster(cells, context, scheduler) if scheduler else _here(cells, context)
    outcomes = []
    for outcome in running:
        outcomes.append(outcome)
        log.info(
            "Cell %d of %d, %s: %s",
            len(outcomes),
            len(cells),
            outcome.label,
            outcome.error or "done",
        )
    result = Sweep(folder, sorted(outcomes, key=lambda outcome: cells.index(outcome.cell)))
    result.write()
    if not result.failed:
        shutil.rmtree(context.checkpoints, ignore_errors=True)
    return result


def _here(cells: Sequence[Cell], context: _Context) -> Iterator[Outcome]:
    return (_attempt(cell, context) for cell in cells)


def _on_cluster(cells: Sequence[Cell], context: _Context, scheduler: str) -> Iterator[Outcome]:
    try:
        import distributed
    except ImportError:
        raise SettingsError('--scheduler needs Dask: pip install ".[cluster]"') from None
    try:
        client = distributed.Client(scheduler, timeout=15)
    except (OSError, ValueError):
        raise SettingsError(
            f"no Dask scheduler answers at {scheduler}; check the address"
        ) from None
    with client:
        futures = {client.submit(_attempt, cell, context, pure=False): cell for cell in cells}
        for future in distributed.as_completed(futures):
            if future.status == "finished":
                yield future.result()
            else:
                yield Outcome(futures[future], error="its workers died or lack mri-inv")


def _attempt(cell: Cell, context: _Context) -> Outcome:
    try:
        with _ONE_AT_A_TIME:
            return _fit_cell(cell, context)
    except MriInvError as error:
        return Outcome(cell, error=str(error))
    except Exception as error:
        return Outcome(cell, error=repr(error))


def _fit_cell(cell: Cell, context: _Context) -> Outcome:
    speaker = open_speaker(context.corpus, cell.speaker, **context.opening)
    settings = overrule(context.settings[cell.model], dict(cell.values))
    data, (model,) = choose(speaker, [cell.model], None, settings)
    # A model that went on to learn from the validation data could not be chosen by it.
    model = changed(model, {key: False for key in describe_model(model) if key.endswith(".refit")})
    dataset = prepare(speaker, data, context.cache)
    plan = plan_of(dataset, model, cell.seed)
    key, cells = digest(plan)[:8], context.folder / _CELLS
    folder = min((path.parent for path in cells.glob(f"*-{key}/{MANIFEST}")), default=None)
    if folder is None:
        folder = cells / file_stem(cell.speaker, cell.model, *dict(cell.values).values(), key)
        device, stages = choose_device(context.device), context.checkpoints
        fit_dataset(
            dataset, model, folder, seed=cell.seed, device=device, checkpoints=stages, report=False
        )
    run = load_run(folder, device="cpu")
    metrics, headline = run.metrics, HEADLINE[speaker.kind]
    curves = [stage["valid"] for stage in run.manifest.curves.values() if "valid" in stage]
    return Outcome(
        cell,
        run=folder.name,
        simulated=speaker.simulated,
        unit=run.target.unit,
        validation=metrics["validation"][headline],
        test=metrics["test"] and metrics["test"][headline],
        curve=tuple(curves[-1]) if curves else (),
    )
