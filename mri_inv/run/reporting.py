"""Scores, tables, videos and the report of one or more runs on one test set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mri_inv.core.errors import RunError
from mri_inv.core.example import Trial
from mri_inv.core.files import write_text
from mri_inv.core.recording import Label, Sound
from mri_inv.core.target import ImageTarget
from mri_inv.evaluation.comparison import paired_differences
from mri_inv.evaluation.metrics import Scores, score
from mri_inv.evaluation.tract import TractScores
from mri_inv.features.conditioning import Conditioning, band_limit
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.survey import sound_of
from mri_inv.run.prediction import Prediction
from mri_inv.run.run import RESULTS, Run
from mri_inv.viz.results import BASELINE, Entry, HeadPicture, Report
from mri_inv.viz.tables import report_tables, results_table
from mri_inv.viz.terminal import as_text

_VIDEO_SECONDS = {"mri": 12, "ema": 5}


@dataclass(frozen=True)
class Assessment:
    """One run's predictions and scores. Without test data it has none."""

    run: Run
    trials: Sequence[Trial]
    predict_seconds: float | None
    scores: Scores | None = None
    tract: TractScores | None = None
    validation: Scores | None = None


@dataclass(frozen=True)
class Evaluation:
    """Get one from `evaluate` or `compare`."""

    dataset: Dataset
    assessments: Sequence[Assessment]

    @property
    def runs(self) -> dict[str, Run]:
        return {each.run.model.name: each.run for each in self.assessments}

    @property
    def scores(self) -> dict[str, Scores]:
        """By model, the mean image's or mean posture's among them."""
        return self.report.scores

    def table(self) -> str:
        """The results, with each coil's and the prediction times for EMA, and any differences."""
        shown = ["channels", "times"] if self.report.target.kind == "ema" else []
        shown += ["differences"] if len(self.assessments) > 1 else []
        details = report_tables(self.report)
        tables = [results_table(self.report), *(details[n] for n in shown if n in details)]
        return "\n".join(map(as_text, tables))

    def metrics(self) -> dict[str, dict[str, Any]]:
        """What `metrics.json` holds, by model."""
        return {
            each.run.model.name: {
                "model": each.run.model.name,
                "simulated": each.run.manifest.simulated,
                "test": each.scores and each.scores.summary(),
                "tract": each.tract and each.tract.summary(),
                "validation": each.validation and each.validation.overall,
                "baseline": each.scores and self.scores[BASELINE].overall,
            }
            for each in self.assessments
        }

    def predictions(self) -> Prediction:
        """The last model's test predictions end to end, with their aligned targets and sound."""
        last = self.assessments[-1]
        if not last.trials:
            raise RunError(f"{last.run.folder}: it has no test data; fit with a --test-fraction")
        return in_sequence(last.run, self.dataset, last.trials)

    def write_report(self, folder: str | PathLike[str]) -> Path:
        """Write `report.html` with its figures, tables and videos, and return the page."""
        from mri_inv.viz.report import write_report

        folder = Path(folder)
        videos = {name: self._video(name, folder) for name in self.runs}
        entries = [replace(each, video=videos.get(each.name)) for each in self.report.entries]
        write_text(folder / RESULTS, self.table())
        return write_report(folder, replace(self.report, entries=entries))

    @cached_property
    def report(self) -> Report:
        entries = [_entry(each) for each in self.assessments]
        first, survey = self.assessments[0], self.dataset.survey
        if BASELINE not in self.runs and first.trials:
            mean = first.run.portrait.arrays["mean"]
            flat = [
                replace(t, predicted=np.broadcast_to(mean, t.actual.shape)) for t in first.trials
            ]
            entries.insert(0, Entry(BASELINE, score(flat, survey.target, mean), flat))
        plans = [run.manifest.plan for run in self.runs.values()]
        return Report(
            speaker=survey.speaker.name,
            simulated=survey.speaker.simulated or first.run.manifest.simulated,
            target=survey.target,
            entries=entries,
            differences=paired_differences({e.name: e.scores for e in entries if e.scores}),
            heads=self._heads(),
            problems=survey.problems,
            facts=self._facts(),
            settings={"data": _without_folders(plans[0].data), "seed": plans[0].seed}
            | {plan.model: plan.settings for plan in plans},
        )

    def _video(self, name: str, folder: Path) -> Path | None:
        run, trials = next((a.run, a.trials) for a in self.assessments if a.run.model.name == name)
        if not trials or name == BASELINE:
            return None
        path = run.folder / "test.mp4"
        if run.folder.parent == folder and path.exists():
            return path
        ends = np.cumsum([len(trial.times) for trial in trials]) / float(run.target.fps)
        shown = trials[: max(int(np.searchsorted(ends, _VIDEO_SECONDS[run.target.kind])), 1)]
        path = folder / ("test.mp4" if len(self.assessments) == 1 else f"{name}.mp4")
        return in_sequence(run, self.dataset, shown).save(path, overwrite=True)

    def _heads(self) -> list[HeadPicture]:
        """The reference, and the recording that lies furthest from it."""
        target, scans = self.dataset.survey.target, self.dataset.survey.scans
        if not isinstance(target, ImageTarget):
            return []
        ranked = sorted(scans, key=lambda scan: scan.take.head_shift or 0)
        return [
            HeadPicture(
                scan.take.name,
                scan.mean * scan.take.gain,
                np.array(scan.take.landmarks) if scan.take.landmarks else None,
                target.crop,
            )
            for scan in ranked[:1] + ranked[1:][-1:]
        ]

    def _facts(self) -> dict[str, str]:
        survey, settings = self.dataset.survey, self.dataset.settings
        takes = [scan.take for scan in survey.heard]
        corrected = [f"{take.name} {take.correction:+.2f} s" for take in takes if take.correction]
        unknown = sum(take.audio_offset is None for take in takes)
        facts = {
            "Recordings": f"{len(takes)} used, at {float(survey.target.fps):.2f} frames a second",
            "Split": self.dataset.split.describe(),
            "Audio offsets": f"corrected: {', '.join(corrected) or 'none'}; "
            f"{'undetermined' if settings.sync == 'auto' else 'not checked'}: {unknown}",
            "Audio bandwidth": f"{self.dataset.bandwidth:.0f} Hz",
        }
        if isinstance(survey.target, ImageTarget):
            shifts = [take.head_shift for take in takes if take.head_shift is not None]
            marked = sum(take.placed_by in ("person", "mixed") for take in takes)
            facts["Crop"] = "x {}, y {}, {} x {} pixels".format(*survey.target.crop)
            facts["Head alignment"] = (
                f"up to {max(shifts):.1f} pixels; {marked} recordings have a person's landmarks"
                if shifts
                else "none"
            )
        for name, run in self.runs.items():
            if choices := run.manifest.choices:
                facts[f"Chosen for {name}"] = ", ".join(f"{k} {v}" for k, v in choices.items())
        return facts


def in_sequence(run: Run, dataset: Dataset, trials: Sequence[Trial]) -> Prediction:
    """Trials played one after another, each with its own sound and labels."""
    target, rate = run.target, run.manifest.conditioning.sample_rate
    recordings = {each.name: each for each in dataset.survey.speaker.recordings}
    counts = [len(trial.times) for trial in trials]
    firsts, times = np.cumsum([0, *counts]), target.times(sum(counts))
    edges = np.rint(firsts / float(target.fps) * rate).astype(int)
    samples, labels = np.zeros(edges[-1], np.float32), list[Label]()
    for trial, first, start, stop in zip(trials, firsts, edges, edges[1:], strict=False):
        moved = times[first] - trial.times[0]
        sound = band_limit(
            sound_of(recordings[trial.recording]), Conditioning(rate, rate / 2)
        ).samples
        source = np.arange(start, stop) - round(moved * rate)
        samples[start:stop] = np.where(source < 0, 0, sound.take(source, mode="clip"))
        labels += [
            replace(
                each,
                start=max(each.start + moved, start / rate),
                end=min(each.end + moved, stop / rate),
            )
            for each in trial.labels
        ]
    extras = {
        "mask": np.concatenate([trial.mask for trial in trials]),
        "trial": np.repeat([trial.name for trial in trials], counts),
        "recording": np.repeat([trial.recording for trial in trials], counts),
        "recording_times": np.concatenate([trial.times for trial in trials]),
    }
    return Prediction(
        run.portrait,
        Sound(samples, rate),
        times,
        lambda: (trial.predicted for trial in trials),
        np.concatenate([trial.actual for trial in trials]),
        tuple(labels),
        extras,
    )


def _entry(assessment: Assessment) -> Entry:
    run = assessment.run
    weights = run.arrays.get("model.top_rbm") if run.target.kind == "mri" else None
    return Entry(
        run.model.name,
        assessment.scores,
        assessment.trials,
        run.manifest.curves,
        None if weights is None else weights.reshape(-1, *run.target.shape),
        fit_seconds=run.manifest.fit_seconds,
        predict_seconds=assessment.predict_seconds,
        tract=assessment.tract,
    )


def _without_folders(data: dict[str, Any]) -> dict[str, Any]:
    """A report gets passed around, so it names files without saying where they lie."""
    return {
        name: Path(value).name if isinstance(value, str) else value for name, value in data.items()
    }
