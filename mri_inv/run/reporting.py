"""Scores, tables, videos and the report of one or more runs on one test set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.files import write_text
from mri_inv.core.outputs import OutputFolder, Protected
from mri_inv.corpus.protection import protecting
from mri_inv.evaluation.comparison import paired_differences
from mri_inv.evaluation.kind import scoring_of
from mri_inv.evaluation.metrics import Scores
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.findings import worst_first
from mri_inv.preprocessing.offsets import describe_clock
from mri_inv.run.assessment import Assessment, baseline_result, model_result
from mri_inv.run.methods import methods
from mri_inv.run.prediction import Prediction
from mri_inv.run.recorded import join_trials
from mri_inv.run.run import RESULTS, Run
from mri_inv.viz.conclusion import conclusion
from mri_inv.viz.kind import presentation_of
from mri_inv.viz.notebook import inline
from mri_inv.viz.privacy import sendable
from mri_inv.viz.results import BASELINE, PAGE, PRIVATE, PRIVATE_PAGE, Report
from mri_inv.viz.table import Table, as_frame
from mri_inv.viz.tables import report_tables, results_table
from mri_inv.viz.terminal import as_text, wrapped

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

_VIDEO = "test.mp4"
REPORT_FILES = (PAGE, PRIVATE_PAGE, RESULTS, _VIDEO)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Get one from `evaluate` or `compare`."""

    dataset: Dataset
    assessments: Sequence[Assessment]
    folds: int = 1
    """With more than one, `dataset` and the runs are those of the first."""
    seeds: Sequence[int] = ()
    """Those that were averaged over."""

    def __repr__(self) -> str:
        errors = ", ".join(f"{name} {each.error:.2f}" for name, each in self.scores.items())
        said = f"error in {self.report.target.unit}: {errors}" if errors else "no test data"
        return f"<Evaluation, {said}>"

    def _repr_html_(self) -> str:
        return inline("Evaluation", self._tables(), lines=[self.conclusion])

    @property
    def conclusion(self) -> str:
        """Which model is best, and which cannot be told apart from it."""
        return conclusion(self.report)

    @property
    def methods(self) -> str:
        """A paragraph for a paper, and its references."""
        return "\n\n".join(self.report.methods)

    def to_frame(self, table: str = "results") -> pandas.DataFrame:
        """One of the report's tables, such as `differences`, `closures` or `trials`."""
        return as_frame(_named("table", table, report_tables(self.report)))

    def figure(self, name: str = "errors") -> Figure:
        """One of the private report's figures, such as `frames` or `constrictions`."""
        from mri_inv.viz.figures import laid_out
        from mri_inv.viz.report import figures_of

        return laid_out(_named("figure", name, figures_of(self.report))())

    @property
    def runs(self) -> dict[str, Run]:
        return {each.run.model.name: each.run for each in self.assessments}

    @property
    def scores(self) -> dict[str, Scores]:
        """By model, the mean image's or mean posture's among them."""
        return self.report.scores

    def table(self) -> str:
        """The results and closures, any differences, for EMA each coil's, and the conclusion."""
        last = [wrapped(self.conclusion) + "\n"] if self.scores else []
        return "\n".join([*map(as_text, self._tables()), *last])

    def _tables(self) -> list[Table]:
        shown = ["closures", *self.report.presentation.details]
        shown += ["differences"] if len(self.assessments) > 1 else []
        details = report_tables(self.sendable)
        return [results_table(self.sendable), *(details[n] for n in shown if n in details)]

    def metrics(self) -> dict[str, dict[str, Any]]:
        """What `metrics.json` holds, by model."""
        return {
            each.run.model.name: {
                "model": each.run.model.name,
                "simulated": each.run.manifest.simulated,
                "test": each.scores and each.scores.summary(),
                "tract": each.tract and each.tract.summary(),
                "closures": each.closures and each.closures.summary(),
                "validation": each.validation and each.validation.overall,
                "baseline": each.scores and self.scores[BASELINE].overall,
                "beats_mean": each.beats_mean,
            }
            for each in self.assessments
        }

    def predictions(self) -> Prediction:
        """The last model's test predictions end to end, with their aligned targets and sound."""
        last = self.assessments[-1]
        if not last.trials:
            raise RunError(f"{last.run.folder}: it has no test data; fit with a --test-fraction")
        return replace(join_trials(last.run, self.dataset, last.trials), protected=self._protected)

    def write_report(self, folder: str | PathLike[str]) -> Path:
        """Write the report into a new folder, or in place of an earlier one; return `report.html`.

        That page can be sent. A person's voice, scans and file names go into
        `report-private.html` and `private/`.
        """
        output = report_folder(Path(folder), self._protected)
        with output.held(self._protected), output.writing(afresh=True) as drafts:
            self.draft_report(drafts)
        return output.path / PAGE

    def draft_report(self, folder: Path, *, videos_of_runs: bool = False) -> None:
        """Write the report's files among drafts, if asked with the videos that the runs hold."""
        from mri_inv.viz.report import write_report

        videos = {}
        for each in self.assessments:
            name = each.run.model.name
            if not each.trials or name == BASELINE or not each.run.profile.video_seconds:
                continue
            videos[name] = each.run.folder / _VIDEO
            if not (videos_of_runs and videos[name].exists()):
                videos[name] = folder / (f"{name}.mp4" if self.assessments[1:] else _VIDEO)
                self._write_videos(each, videos[name])
        write_text(folder / RESULTS, self.table())
        private = _with_videos(self.report, {name: _private(v) for name, v in videos.items()})
        write_report(folder, _with_videos(self.sendable, videos), private if self._real else None)

    @cached_property
    def sendable(self) -> Report:
        """The report without a person's voice, scans and names. The phantom has none to hide."""
        if not self._real:
            return self.report
        return sendable(self.report, self._facts(self.report.aliases))

    @cached_property
    def report(self) -> Report:
        entries = [model_result(each) for each in self.assessments]
        first, repaired = self.assessments[0], self.dataset.repaired
        if BASELINE not in self.runs and first.trials:
            entries.insert(0, baseline_result(first))
        plans = [run.manifest.plan for run in self.runs.values()]
        simulated = repaired.speaker.simulated or first.run.manifest.simulated
        names = {each.name for each in repaired.speaker.recordings}
        listed = [*sorted(names), *sorted({each.recording for each in repaired.problems} - names)]
        aliases = {name: f"recording {number}" for number, name in enumerate(listed, start=1)}
        paper, seeds = scoring_of(repaired.target).published, len(self.seeds) or 1
        return Report(
            speaker=repaired.speaker.name,
            simulated=simulated,
            target=repaired.target,
            entries=entries,
            differences=paired_differences({e.name: e.scores for e in entries if e.scores}),
            heads=presentation_of(repaired.target).heads(repaired),
            problems=worst_first(repaired.problems),
            facts=self._facts({name: name for name in listed}),
            settings={"data": _without_folders(plans[0].data), "seed": self.seeds or plans[0].seed}
            | {plan.model: plan.settings for plan in plans},
            published=paper if paper and not simulated and paper.used(repaired.speaker) else None,
            aliases=aliases if self._real else {},
            methods=methods(self.dataset, [*self.runs.values()], first.scores, self.folds, seeds),
            folds=self.folds,
            seeds=seeds,
        )

    @property
    def _real(self) -> bool:
        """Whether a person's recordings were scored, or learnt from."""
        learnt = (run.manifest.simulated for run in self.runs.values())
        return not (self.dataset.repaired.speaker.simulated and all(learnt))

    @cached_property
    def _protected(self) -> Protected:
        return protecting(self.dataset.repaired.speaker, self.assessments[0].run.protected)

    def _write_videos(self, assessment: Assessment, path: Path) -> None:
        """The first test trials. For a person, `path` gets only the silent prediction."""
        run, trials = assessment.run, assessment.trials
        ends = np.cumsum([len(trial.times) for trial in trials]) / float(run.target.fps)
        shown = trials[: max(int(np.searchsorted(ends, run.profile.video_seconds)), 1)]
        whole = join_trials(run, self.dataset, shown)
        whole.write(_private(path) if self._real else path)
        if self._real:
            run.profile.write_sendable(whole, _private(path), path)

    def _facts(self, called: Mapping[str, str]) -> dict[str, str]:
        """Lines about the data. `called` gives each recording's name, or its number if sent."""
        repaired = self.dataset.repaired
        infos = [checked.info for checked in repaired.with_sound]
        moved = [f"{called[t.name]}: {how}" for t in infos if (how := describe_clock(t))]
        states = Counter(info.sync for info in infos)
        facts = {
            "Recordings": f"{len(infos)} used, at {float(repaired.target.fps):.2f} frames a second",
            "Split": self.dataset.split.describe(),
            "Sync": ", ".join(f"{count} {state}" for state, count in states.items()),
            "Retimed": ". ".join(moved) or "none",
            "Audio bandwidth": f"{self.dataset.bandwidth:.0f} Hz",
            **presentation_of(repaired.target).facts(repaired),
        }
        for name, run in self.runs.items():
            if choices := run.manifest.choices:
                facts[f"Chosen for {name}{' in fold 1' * (self.folds > 1)}"] = ", ".join(
                    f"{k} {v}" for k, v in choices.items()
                )
        return facts


def report_folder(path: Path, protected: Protected) -> OutputFolder:
    """The place for a report, if it is new, or an earlier report that nobody has edited."""
    folder = OutputFolder(path, "report")
    folder.check(protected, REPORT_FILES, afresh=True)
    return folder


def _named[Item](what: str, name: str, items: Mapping[str, Item]) -> Item:
    if name not in items:
        raise SettingsError(f"there is no {what} {name!r}; choose from {', '.join(items)}")
    return items[name]


def _private(video: Path) -> Path:
    return video.parent / PRIVATE / video.name


def _with_videos(report: Report, videos: Mapping[str, Path]) -> Report:
    return replace(report, entries=[replace(e, video=videos.get(e.name)) for e in report.entries])


def _without_folders(data: dict[str, Any]) -> dict[str, Any]:
    """A report gets passed around, so it names files without saying where they lie."""
    return {
        name: Path(value).name if isinstance(value, str) else value for name, value in data.items()
    }
