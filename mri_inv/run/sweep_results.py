"""A sweep's one table and its plots. Every choice in them is made on validation data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import TYPE_CHECKING

import numpy as np

from mri_inv.evaluation.comparison import difference
from mri_inv.evaluation.metrics import Scores
from mri_inv.evaluation.seeds import over_seeds
from mri_inv.run.grid import Cell
from mri_inv.viz.notebook import inline
from mri_inv.viz.table import Table, as_frame, number, save_table
from mri_inv.viz.terminal import as_text

if TYPE_CHECKING:
    import pandas

SWEEP_FILES = ("results.csv", "results.tex", "errors.png", "errors.pdf", "curves.png", "curves.pdf")


@dataclass(frozen=True)
class CellResult:
    """One cell's headline errors, or why it failed."""

    cell: Cell
    error: str | None = None
    run: str = ""
    """Its folder's name under `cells/`."""
    simulated: bool = False
    unit: str = ""
    validation: float = np.nan
    scores: Scores | None = None
    """On the test part, or on those of all folds."""
    curve: tuple[float, ...] = ()
    """The validation loss after each epoch of the last stage."""
    beats_mean: bool | None = None

    @property
    def test(self) -> float | None:
        return self.scores.error if self.scores else None

    @property
    def label(self) -> str:
        return f"{_name(self.cell)}, seed {self.cell.seed}"


@dataclass(frozen=True, repr=False)
class Sweep:
    """Get one from `sweep`."""

    folder: Path
    outcomes: Sequence[CellResult]
    folds: int = 1

    def __repr__(self) -> str:
        return f"<Sweep of {len(self.outcomes)} cells, {len(self.failed)} failed, in {self.folder}>"

    def _repr_html_(self) -> str:
        return inline(repr(self), [self._table()])

    def to_frame(self) -> pandas.DataFrame:
        """The table, with a row for each speaker, model and combination of settings."""
        return as_frame(self._table())

    @property
    def failed(self) -> list[CellResult]:
        return [outcome for outcome in self.outcomes if outcome.error]

    def table(self) -> str:
        """The results, and why each failed cell did."""
        table = self._table()
        causes = [f"Failed: {outcome.label}: {outcome.error}" for outcome in self.failed]
        return as_text(replace(table, notes=[*table.notes, *causes]))

    def draft(self, folder: Path) -> None:
        """Write the table and the plots among drafts. They leave out causes, which name files."""
        from mri_inv.viz.figures import save_figure, sweep_figure

        save_table(self._table(), folder / "results", simulated=self._simulated)
        errors: dict[str, tuple[list[str], list[float]]] = {}
        curves = {}
        for seeds in self._rows():
            cell = seeds[0].cell
            x, y = errors.setdefault(_name(cell, skip=1) if cell.values else cell.speaker, ([], []))
            x.append(str(cell.values[0][1]) if cell.values else cell.model)
            y.append(_validation(seeds))
            if curve := seeds[0].curve:
                curves[_name(cell)] = (range(1, len(curve) + 1), curve)
        axis = next((o.cell.values[0][0] for o in self.outcomes if o.cell.values), "model")
        for stem, series, x_label, y_label in (
            ("errors", errors, axis, f"Validation RMSE ({self._unit})"),
            ("curves", curves, "Epoch", "Validation loss"),
        ):
            if series:
                save_figure(sweep_figure(series, x_label, y_label, self._simulated), folder / stem)

    @property
    def _simulated(self) -> bool:
        return any(outcome.simulated for outcome in self.outcomes)

    @property
    def _unit(self) -> str:
        return max(outcome.unit for outcome in self.outcomes)

    def _rows(self) -> list[list[CellResult]]:
        """The finished cells, grouped over seeds."""
        rows: dict[str, list[CellResult]] = {}
        for outcome in self.outcomes:
            if not outcome.error:
                rows.setdefault(_name(outcome.cell), []).append(outcome)
        return list(rows.values())

    def _table(self) -> Table:
        rows = self._rows()
        keys = list({key: None for outcome in self.outcomes for key, _ in outcome.cell.values})
        best: dict[tuple[str, str], list[CellResult]] = {}
        for seeds in sorted(rows, key=_validation):
            best.setdefault((seeds[0].cell.speaker, seeds[0].cell.model), seeds)
        references = {speaker: seeds for (speaker, _), seeds in reversed(best.items())}
        cells = []
        for seeds in rows:
            cell = seeds[0].cell
            epochs = [np.argmin(each.curve) + 1 for each in seeds if each.curve]
            cells.append(
                [
                    cell.speaker,
                    cell.model,
                    *(str(dict(cell.values).get(key, "")) for key in keys),
                    str(len(seeds)),
                    f"{fmean(epochs):.0f}" if epochs else "",
                    *_mean_and_spread([each.validation for each in seeds]),
                    *_mean_and_spread([each.test for each in seeds if each.test is not None]),
                    "yes" if best[cell.speaker, cell.model] is seeds else "",
                    seeds[0].run,
                    _verdict(seeds),
                    *_intervals(seeds, references[cell.speaker]),
                ]
            )
        header = ["Speaker", "Model", *keys, "Seeds", "Best epoch", "Validation", "SD", "Test"]
        notes = ["Each speaker's and model's row with the lowest validation error is chosen."]
        notes.append(
            "Low and high bound 95% intervals, from resampling trials and seeds. A difference is "
            "that of the test error from the speaker's row with the lowest validation error."
        )
        if self.folds > 1:
            notes.append(f"Every frame is tested once, in {self.folds} folds. Run is the first.")
        if any(_verdict(seeds) == "no" for seeds in rows):
            notes.append(
                "Where Beats mean is no, the model does no better than the mean with some seed, "
                "so do not trust its predictions."
            )
        if self.failed:
            notes.append(f"{len(self.failed)} of {len(self.outcomes)} cells failed.")
        title = f"Mean RMSE in {self._unit}" + (", simulated" if self._simulated else "")
        header += ["Test SD", "Chosen", "Run", "Beats mean", "Test low", "Test high"]
        header += ["Difference", "Difference low", "Difference high"]
        return Table(title, header, cells, notes, 2 + len(keys))


def _name(cell: Cell, skip: int = 0) -> str:
    values = (f"{key} {value}" for key, value in cell.values[skip:])
    return ", ".join([f"{cell.speaker} {cell.model}", *values])


def _verdict(seeds: Sequence[CellResult]) -> str:
    known = [each.beats_mean for each in seeds if each.beats_mean is not None]
    return ("yes" if all(known) else "no") if known else ""


def _intervals(seeds: Sequence[CellResult], reference: Sequence[CellResult]) -> list[str]:
    """That of the test error, and the difference with its own if both rows had the same frames."""
    ours, theirs = ([e.scores for e in each if e.scores] for each in (seeds, reference))
    values: list[float | None] = []
    if ours:
        own = over_seeds(ours)
        values += own.intervals[own.headline] or (None, None)
        if theirs and seeds is not reference and own.fingerprint == theirs[0].fingerprint:
            value, bounds = difference(own, over_seeds(theirs), own.headline)
            values += [value, *(bounds or ())]
    return [number(each, 3) for each in (*values, *[None] * 5)][:5]


def _validation(seeds: Sequence[CellResult]) -> float:
    return fmean(each.validation for each in seeds)


def _mean_and_spread(values: Sequence[float]) -> list[str]:
    return [f"{fmean(values):.3f}" if values else "", f"{stdev(values):.3f}" if values[1:] else ""]
