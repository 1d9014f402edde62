"""The version of a report that may be sent: results and predictions, and nothing of the person."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mri_inv.core.example import Trial
from mri_inv.viz.results import ModelResult, Report

_CHOICES = {"crop", "align", "sync", "brightness", "upright", "captions"}
"""The settings whose text is one of a few fixed words. Any other may name a file."""


def sendable(report: Report, facts: Mapping[str, str]) -> Report:
    """`report` with its recordings numbered. `facts` replace its own, and must name no file.

    A finding's text can quote any file, so only its recording and outcome are kept.
    """
    numbered: dict[str, list[str]] = {}
    for problem in report.problems:
        numbered.setdefault(problem.outcome.capitalize(), []).append(
            report.aliases[problem.recording]
        )
    findings = {outcome: ", ".join(dict.fromkeys(each)) for outcome, each in numbered.items()}
    return replace(
        report,
        speaker="",
        anonymous=True,
        entries=[_entry(each, report.aliases) for each in report.entries],
        heads=(),
        problems=(),
        facts={**facts, **findings},
        settings=_settings(report.settings),
        aliases={},
    )


def _entry(entry: ModelResult, aliases: Mapping[str, str]) -> ModelResult:
    trials = [_trial(each, aliases[each.recording]) for each in entry.trials]
    names = {old.name: new.name for old, new in zip(entry.trials, trials, strict=True)}
    scores = entry.scores and replace(
        entry.scores, trials=[row | {"name": names[row["name"]]} for row in entry.scores.trials]
    )
    return replace(entry, scores=scores, trials=trials, video=None)


def _trial(trial: Trial, alias: str) -> Trial:
    place = trial.name.partition(trial.recording)[2]
    return replace(trial, name=alias + place, recording=alias, labels=(), phones=())


def _settings(values: Mapping[str, Any]) -> dict[str, Any]:
    def shown(name: str, value: object) -> object:
        if isinstance(value, Mapping):
            return _settings(value)
        return "(withheld)" if _has_text(value) and name not in _CHOICES else value

    return {name: shown(name, value) for name, value in values.items()}


def _has_text(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_has_text, value))
    return not isinstance(value, int | float | None)
