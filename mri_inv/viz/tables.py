"""A report's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from mri_inv.core.target import Target
from mri_inv.evaluation.bootstrap import CONFIDENCE, MIN_TRIALS
from mri_inv.evaluation.metrics import Measures
from mri_inv.viz.closure_tables import closure_tables, region_name
from mri_inv.viz.conclusion import CURE
from mri_inv.viz.kind import presentation_of
from mri_inv.viz.results import Report
from mri_inv.viz.table import Table, number

_LEVEL = f"{CONFIDENCE:.0%}"
_LOW, _HIGH = "Low", "High"


def results_table(report: Report) -> Table:
    """Li's Table 2 or Wu's Table 5, within 100 columns. Show its title and notes with it."""
    whose = "" if report.anonymous else f" of speaker {report.speaker}"
    title = _marked(f"Test results{whose}", report)
    if not report.scores:
        notes = ["No test data was held out, so there are no scores.", *report.cautions]
        return Table(title, ["Model"], [], notes)
    first = next(iter(report.scores.values()))
    headings = _headings(report)
    headline, *others = headings
    published = report.published
    quoted = published.errors if published else {}
    scores = report.scores.values()
    bounds = [each.intervals[headline] or (None, None) for each in scores]
    columns = {
        "Model": list(report.scores),
        headings[headline]: [_cell(each.error, headline) for each in scores],
        _LOW: [_cell(low, headline) for low, _ in bounds],
        _HIGH: [_cell(high, headline) for _, high in bounds],
        "Published": [str(quoted.get(name, "")) for name in report.scores],
    } | {headings[m]: [_cell(each.overall[m], m) for each in scores] for m in others}
    if "times" in report.presentation.details:
        times = [entry.predict_seconds for entry in report.entries if entry.scores]
        columns["Predict (s/s)"] = [number(seconds, 4) for seconds in times]
    if report.cautions:
        verdicts = {True: "yes", False: "no", None: ""}
        columns["Beats mean"] = [verdicts[e.beats_mean] for e in report.entries if e.scores]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    notes = [
        f"Errors are in {report.target.unit}, over {first.overall['frames']:,} frames in "
        f"{len(first.trials)} test trial{'s' * (len(first.trials) > 1)}, pauses included."
    ]
    if refitted := [entry.name for entry in report.entries if entry.refitted]:
        notes.append(
            f"{', '.join(refitted)} also learnt from the validation part. "
            "In `compare`, no model does."
        )
    if report.folds > 1:
        notes.append(f"Every frame is tested once, in {report.folds} folds.")
        notes += _r_of_mean(report) if "r" in headings else []
    if report.seeds > 1:
        notes.append(f"Scores are means over {report.seeds} seeds.")
    if _LOW in columns:
        notes.append(f"Low and high bound the {_LEVEL} interval of the {headings[headline]}.")
    else:
        notes.append(f"Intervals need at least {MIN_TRIALS} trials; {CURE}")
    source = ""
    if published and "Published" in columns:
        source = f"{published.source}, on its own {published.data} test set, not this one"
        notes.append(f"Published: {source}.")
    rows = list(zip(*columns.values(), strict=True))
    units = _units(report) | dict.fromkeys((_LOW, _HIGH, "Published"), report.target.unit)
    return Table(title, list(columns), rows, notes + report.cautions, source=source, units=units)


def saved_results_table(metrics: Mapping[str, Any], target: Target) -> Table:
    """From a run's `metrics.json`: a row for each measure."""
    test, mean, rows = metrics["test"], metrics["baseline"], []
    for name, measure in presentation_of(target).measures.items() if test else ():
        values = (test[name], *(test["intervals"][name] or (None, None)), mean[name])
        unit = f" ({target.unit})" * measure.has_unit
        rows.append([measure.heading + unit, *(_cell(each, name) for each in values)])
    title = "Test results" + " (simulated)" * metrics["simulated"]
    return Table(title, ["Measure", metrics["model"], _LOW, _HIGH, "Training mean"], rows)


def report_tables(report: Report) -> dict[str, Table]:
    """Every table that has rows, by the stem of its files."""
    phones = {
        name: [{"name": phone, **row} for phone, row in scores.phones.items()]
        for name, scores in report.scores.items()
    }
    trials = {name: scores.trials for name, scores in report.scores.items()}
    details = {
        "speech": _speech_table(report),
        "differences": _differences_table(report, next(iter(_headings(report)))),
        "differences-explained": _differences_table(report, "explained"),
        "intervals": _intervals_table(report),
        "channels": _channel_table(report),
        "tract": _tract_table(report),
        **closure_tables({e.name: e.closures for e in report.models if e.closures}),
        "times": _times_table(report),
        "phones": replace(_error_table(report, "Phone", phones), notes=_label_notes(report)),
        "trials": _error_table(report, "Trial", trials),
        "recordings": _key_table(report),
    }
    tables = {"results": results_table(report)} | {
        name: replace(table, title=_marked(table.title, report)) for name, table in details.items()
    }
    return {name: table for name, table in tables.items() if table.rows}


def _marked(title: str, report: Report) -> str:
    return f"{title} (simulated)" if report.simulated else title


def _headings(report: Report) -> dict[str, str]:
    """Of each measure, the headline error first."""
    return {name: each.heading for name, each in report.presentation.measures.items()}


def _units(report: Report) -> dict[str, str]:
    """Of the measures that have one, by their headings."""
    measures = report.presentation.measures.values()
    return {each.heading: report.target.unit for each in measures if each.has_unit}


def _cell(value: float | None, measure: str) -> str:
    return number(value, 3 if measure in ("explained", "ssim", "r") else 2)


def _speech_table(report: Report) -> Table:
    speech = {name: each.speech for name, each in report.scores.items() if each.speech}
    measures = _headings(report)
    return Table(
        "Speech only, pauses left out",
        ["Model", *measures.values(), "Frames"],
        [
            [name, *(_cell(row[measure], measure) for measure in measures), str(row["frames"])]
            for name, row in speech.items()
        ],
        _label_notes(report),
        units=_units(report),
    )


def _r_of_mean(report: Report) -> list[str]:
    return ["The mean changes only from fold to fold, so its r says nothing."] * (report.folds > 1)


def _label_notes(report: Report) -> list[str]:
    by_model = any(scores.model_labelled for scores in report.scores.values())
    return ["Phones are model-labelled, from the recordings' texts."] * by_model


def _differences_table(report: Report, measure: str) -> Table:
    rows = [
        [
            each.model,
            each.reference,
            *(number(value, 3) for value in (each.value, *(each.interval or (None, None)))),
            ("yes" if each.clear else "no") if each.interval else "too few trials",
        ]
        for each in report.differences
        if each.measure == measure
    ]
    heading, values = _headings(report)[measure], ("Difference", _LOW, _HIGH)
    return Table(
        f"{heading}: paired differences",
        ["Model", "Minus", *values, "Excludes 0"],
        rows,
        [f"Low and high bound the {_LEVEL} interval, from resampling both models' trials alike."],
        labels=2,
        units=dict.fromkeys(values, _units(report).get(heading, "")),
    )


def _intervals_table(report: Report) -> Table:
    units = _units(report)
    rows = [
        [name, heading, *(number(x, 3) for x in values), units.get(heading, "")]
        for name, scores in report.scores.items()
        for measure, heading in _headings(report).items()
        if (bounds := scores.intervals[measure])
        for values in [(scores.overall[measure], *bounds)]
    ]
    header = ["Model", "Measure", "Value", _LOW, _HIGH, "Unit"]
    return Table(f"{_LEVEL} intervals of every measure", header, rows, labels=2)


def _channel_table(report: Report) -> Table:
    columns = {
        f"{name} {heading}": [number(each[measure], 2) for each in scores.channels.values()]
        for measure, heading in (("rmse", report.target.unit), ("r", "r"))
        for name, scores in report.scores.items()
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    channels = report.target.channels if columns else ()
    rows = list(zip(channels, *columns.values(), strict=True))
    title = f"RMSE and Pearson r of each {report.presentation.channel}"
    return Table(title, ["Channel", *columns], rows)


def _tract_table(report: Report) -> Table:
    tracts = {entry.name: entry.tract for entry in report.entries if entry.tract}
    first = next(iter(tracts.values()), None)
    if first is None:
        return Table("Vocal-tract shape", [], [])
    regions = [f"{region_name(name)} r" for name in first.correlations]
    header = [f"Contour distance ({first.unit})", *regions]
    rows = [
        [name, *(number(x, 2) for x in (tract.contour_distance, *tract.correlations.values()))]
        for name, tract in tracts.items()
    ]
    note = "r is the correlation of a region's predicted and actual constriction traces."
    return Table("Vocal-tract shape", ["Model", *header], rows, [note, *_r_of_mean(report)])


def _times_table(report: Report) -> Table:
    published = report.published
    header = ["Model", "Fit (s)", "Predict (s per s of audio)"]
    rows = [
        [entry.name, number(entry.fit_seconds, 1), number(entry.predict_seconds, 4)]
        for entry in report.models
        if entry.fit_seconds is not None or entry.predict_seconds is not None
    ]
    if not (published and any(row[0] in published.predict_seconds for row in rows)):
        return Table("Computing time", header, rows)
    rows = [[*row, number(published.predict_seconds.get(row[0]), 3)] for row in rows]
    source = f"{published.source}, on other hardware, features excluded"
    notes = [f"Published: {source}."]
    return Table("Computing time", [*header, "Published"], rows, notes, source=source)


def _key_table(report: Report) -> Table:
    rows = [[alias, name] for name, alias in report.aliases.items()]
    return Table("The recordings' names", ["In report.html", "Recording"], rows, labels=2)


def _error_table(report: Report, item: str, models: Mapping[str, Sequence[Measures]]) -> Table:
    """The RMSE of each named item. Pixel RMSE would flatter those with few frames."""
    rows = [
        [row[0]["name"], str(row[0]["frames"]), *(number(each["rmse"], 2) for each in row)]
        for row in zip(*models.values(), strict=True)
    ]
    title = f"RMSE of each {item.lower()}, in {report.target.unit}"
    units = dict.fromkeys(models, report.target.unit)
    return Table(title, [item, "Frames", *models], rows, units=units)
