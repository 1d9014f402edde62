"""Running a grid of fits, here or on a Dask cluster."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from mri_inv.core.digest import digest
from mri_inv.core.errors import MriInvError, RunError, SettingsError
from mri_inv.core.outputs import OutputFolder, Protected
from mri_inv.core.progress import log
from mri_inv.corpus.protection import protecting
from mri_inv.corpus.speaker import common_kind, open_speaker
from mri_inv.features.hardware import choose_device
from mri_inv.models.estimator import Model
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.prepare import in_folds, prepare
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.assessment import Assessment
from mri_inv.run.catalogue import find_model
from mri_inv.run.cross_validation import checked_folds, pooled
from mri_inv.run.fit import choose, fit_for_comparison, plan_of
from mri_inv.run.folder import RUNS, check_folders, file_stem, remove_checkpoints, taking
from mri_inv.run.grid import Cell, Grid, cells_of
from mri_inv.run.manifest import MANIFEST, read_record, write_record
from mri_inv.run.settings import configure, describe, matching, overrule
from mri_inv.run.sweep_results import SWEEP_FILES, CellResult, Sweep
from mri_inv.run.workers import ONE_AT_A_TIME, cluster

_CELLS = "cells"
_RECORD = "sweep.json"
_LONGEST_NAME = 80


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
    folds: int

    @property
    def checkpoints(self) -> Path:
        return self.folder / "stages"


@dataclass(frozen=True)
class _Record:
    """Digests of the cells that a folder's sweep was asked for, and of those in its table."""

    planned: list[str]
    tabled: list[str]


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
    A folder that has a table takes only a grid that includes all of its rows.
    `scheduler` is a Dask scheduler's address, and `opening` holds options of `open_speaker`.
    """
    corpus, opening = Path(corpus).absolute(), opening | {"kind": grid.target}
    speakers = [open_speaker(corpus, name, **opening) for name in grid.speakers]
    protected, out = protecting(*speakers), Path(out) if out else None
    check_folders(OutputFolder(out, "sweep") if out else None, protected)
    kind = common_kind(speakers)
    models = {name: find_model(name, kind) for name in grid.models}
    for values in ({key: value} for key in grid.vary for value in grid.vary[key]):
        configure(DataSettings(), list(models.values()), values)
    data, _ = configure(DataSettings(), list(models.values()), grid.settings)
    files, folds = data.absolute_files(), checked_folds(grid.folds, data)
    fixed, varied = {}, {}
    for name, model in models.items():
        fixed[name] = overrule(
            {k: v for k, v in grid.settings.items() if matching(k, [model])}, files
        )
        varied[name] = [key for key in grid.vary if matching(key, [model])]
    cells = cells_of(grid, varied)

    options = {name: value for name, value in opening.items() if value and name != "kind"}
    source = (corpus.resolve(), {kind}, sorted(options.items()), folds)
    keys = [digest(source, _identity(each, models[each.model], fixed)) for each in cells]

    hold = partial(_hold, keys=keys, protected=protected, widen=out is not None)
    stem = file_stem("sweep", *grid.speakers, *grid.models, *grid.vary)[:_LONGEST_NAME]
    with taking(out, RUNS / stem, hold) as folder:
        context = _Context(corpus, opening, fixed, folder.path.absolute(), Cache(), device, folds)
        result = Sweep(folder.path, _outcomes(cells, context, scheduler), folds)
        tabled = [key for key, each in zip(keys, result.outcomes, strict=True) if not each.error]
        with folder.writing() as drafts:
            result.draft(drafts)
            write_record(drafts / _RECORD, _Record(keys, tabled))
        if not result.failed:
            remove_checkpoints(context.checkpoints)
    return result


def _identity(cell: Cell, model: Model, fixed: Mapping[str, Mapping[str, Any]]) -> object:
    """The same for two cells that ask for the same fit, however they spell it."""
    settings = overrule(fixed[cell.model], dict(cell.values))
    try:
        data, (model,) = configure(DataSettings(), [model], settings)
    except SettingsError:  # The cell will fail, and say why.
        return cell
    return cell.speaker.casefold(), describe(data), describe(model), cell.seed


@contextmanager
def _hold(
    path: Path, *, keys: list[str], protected: Protected, widen: bool
) -> Iterator[OutputFolder]:
    """Hold a new folder, that of the same sweep or, with `widen`, that of a part of it."""
    folder = OutputFolder(path, "sweep")
    with folder.held(protected, [_RECORD, *SWEEP_FILES]):
        if not (folder.path / _RECORD).exists():
            with folder.writing() as drafts:
                write_record(drafts / _RECORD, _Record(keys, []))
        before = read_record(folder.path / _RECORD, _Record)
        if not (set(before.tabled) <= set(keys) if widen else set(before.planned) == set(keys)):
            raise RunError(
                f"{path}: the table of another sweep is there, with rows that this one lacks; "
                "give another --out, or a grid that includes them"
            )
        yield folder


def _outcomes(cells: Sequence[Cell], context: _Context, scheduler: str | None) -> list[CellResult]:
    """In the order of `cells`."""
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
    return sorted(outcomes, key=lambda outcome: cells.index(outcome.cell))


def _here(cells: Sequence[Cell], context: _Context) -> Iterator[CellResult]:
    return (_attempt(cell, context) for cell in cells)


def _on_cluster(cells: Sequence[Cell], context: _Context, scheduler: str) -> Iterator[CellResult]:
    with cluster(scheduler) as client:
        from distributed import as_completed

        futures = {client.submit(_attempt, cell, context, pure=False): cell for cell in cells}
        for future in as_completed(futures):
            if future.status == "finished":
                yield future.result()
            else:
                yield CellResult(futures[future], error="its workers died or lack mri-inv")


def _attempt(cell: Cell, context: _Context) -> CellResult:
    try:
        with ONE_AT_A_TIME:
            return _fit_cell(cell, context)
    except MriInvError as error:
        return CellResult(cell, error=str(error))
    except Exception as error:
        return CellResult(cell, error=repr(error))


def _fit_cell(cell: Cell, context: _Context) -> CellResult:
    speaker = open_speaker(context.corpus, cell.speaker, **context.opening)
    settings = overrule(context.settings[cell.model], dict(cell.values))
    data, (model,) = choose(speaker, [cell.model], None, settings)
    folds = in_folds(prepare(speaker, data, context.cache), checked_folds(context.folds, data))
    fits = [_fit_fold(cell, context, model, each) for each in folds]
    run, whole = fits[0].run, pooled([fits])
    curves = [stage["valid"] for stage in run.manifest.curves.values() if "valid" in stage]
    return CellResult(
        cell,
        run=run.folder.name,
        simulated=speaker.simulated,
        unit=run.target.unit,
        validation=fmean(each.validation.error for each in fits if each.validation),
        scores=whole.scores,
        curve=tuple(curves[-1]) if curves else (),
        beats_mean=whole.beats_mean,
    )


def _fit_fold(cell: Cell, context: _Context, model: Model, dataset: Dataset) -> Assessment:
    key = digest(plan_of(dataset, model, cell.seed, may_refit=False))[:8]
    cells = context.folder / _CELLS
    new = cells / file_stem(cell.speaker, cell.model, *dict(cell.values).values(), key)
    return fit_for_comparison(
        dataset,
        model,
        min((path.parent for path in cells.glob(f"*-{key}/{MANIFEST}")), default=new),
        seed=cell.seed,
        device=choose_device(context.device),
        checkpoints=context.checkpoints,
        report=False,
        protected=lambda path: None,  # `sweep` has checked, and a worker is elsewhere
    )
