"""A joint run's tables and its report."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from mri_inv.core.files import write_text
from mri_inv.evaluation.regions import REGIONS
from mri_inv.run.heads import JointRecord, head_folder
from mri_inv.run.loading import load_run
from mri_inv.run.run import RESULTS, Run
from mri_inv.run.voices import SECONDS
from mri_inv.viz.closure_tables import region_name
from mri_inv.viz.notebook import inline
from mri_inv.viz.page import write_page
from mri_inv.viz.results import PAGE, PRIVATE, PRIVATE_PAGE
from mri_inv.viz.table import Table, as_frame, number, save_table
from mri_inv.viz.terminal import as_text

if TYPE_CHECKING:
    import pandas


class _Head(NamedTuple):
    metrics: dict[str, Any]
    unit: str
    seconds: float


@dataclass(frozen=True, repr=False)
class JointRun:
    """Get one from `fit_joint`."""

    folder: Path
    record: JointRecord

    def __repr__(self) -> str:
        return f"<JointRun {self.folder}: {len(self.record.speakers)} speakers>"

    def _repr_html_(self) -> str:
        return inline(repr(self), list(self._tables({}).values()))

    def to_frame(self) -> pandas.DataFrame:
        """A row for each speaker."""
        return as_frame(self._speakers({}))

    def head(self, speaker: str) -> Run:
        """That speaker's own run."""
        return load_run(self.folder, speaker=speaker)

    def table(self) -> str:
        """A row for each speaker, and one for each voice that was held out."""
        return _as_text(self._tables({}))

    def draft(self, folder: Path) -> None:
        """Write the report among drafts. Only its private page has the speakers' names."""
        speakers, voices = self.record.speakers, self.record.held_out
        aliases = {name: f"speaker {at}" for at, name in enumerate([*speakers, *voices], 1)}
        versions = [(PAGE, "tables", {} if self._simulated else aliases)]
        versions += [] if self._simulated else [(PRIVATE_PAGE, PRIVATE, {})]
        for page, place, shown in versions:
            tables, reports = self._tables(shown), {}
            for stem, table in tables.items():
                save_table(table, folder / place / stem, simulated=self._simulated)
            if not shown:
                reports = {e: (head_folder(Path(), e) / page).as_posix() for e in speakers}
            context = {"speaker": "", "simulated": self._simulated, "anonymous": bool(shown)}
            write_page(folder / page, "joint.html", tables=tables, reports=reports, **context)
        write_text(folder / RESULTS, _as_text(self._tables(versions[0][2])) + "\n")

    @cached_property
    def _heads(self) -> dict[str, _Head]:
        heads = {}
        for name in self.record.speakers:
            run = load_run(head_folder(self.folder, name), device="cpu")
            seconds = sum(e.end - e.start for e in run.manifest.split.of("train", "valid"))
            heads[name] = _Head(run.metrics, run.target.unit, seconds)
        return heads

    @property
    def _simulated(self) -> bool:
        return all(each.metrics["simulated"] for each in self._heads.values())

    def _tables(self, aliases: Mapping[str, str]) -> dict[str, Table]:
        tables = {"speakers": self._speakers(aliases), "held-out": self._voices(aliases)}
        return {stem: table for stem, table in tables.items() if table.rows}

    def _speakers(self, aliases: Mapping[str, str]) -> Table:
        rows, verdicts = [], {True: "yes", False: "no", None: ""}
        for name, (metrics, _, seconds) in self._heads.items():
            test, tract = metrics["test"] or {}, metrics["tract"] or {}
            widths = [each for each in tract.get("correlations", {}).values() if each is not None]
            mark = " (simulated)" * (metrics["simulated"] and not self._simulated)
            rows.append(
                [
                    aliases.get(name, name) + mark,
                    number(seconds, 0),
                    number(test.get("rmse"), 2),
                    number(test.get("explained"), 3),
                    number(fmean(widths) if widths else test.get("r"), 3),
                    verdicts[metrics["beats_mean"]],
                ]
            )
        header = ["Speaker", "Learnt (s)", "RMSE", "Explained", "Traces r", "Beats mean"]
        unit = next(iter(self._heads.values())).unit
        notes = [f"Each head on its own speaker's test part, pauses included. RMSE is in {unit}."]
        return Table("Test results" + " (simulated)" * self._simulated, header, rows, notes)

    def _voices(self, aliases: Mapping[str, str]) -> Table:
        rows = []
        for voice, heads in self.record.held_out.items():
            every = ([e[region] for e in heads.values() if region in e] for region in REGIONS)
            means = [fmean(each) if each else None for each in every]
            known = [each for each in means if each is not None]
            cells = (number(each, 3) for each in (fmean(known) if known else None, *means))
            rows.append([aliases.get(voice, voice), *cells])
        note = (
            "The correlation of the widths that a head shows with the voice's own, in up to "
            f"{SECONDS} s of its speech, averaged over the heads."
        )
        title = "Voices that it never met" + " (simulated)" * self._simulated
        return Table(title, ["Voice", "Mean r", *map(region_name, REGIONS)], rows, [note])


def _as_text(tables: Mapping[str, Table]) -> str:
    return "\n\n".join(map(as_text, tables.values()))
