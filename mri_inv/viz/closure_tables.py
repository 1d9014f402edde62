"""The tables of closures, nasality, range of movement, and errors by class of phone."""

from collections.abc import Mapping

from mri_inv.evaluation.closures import ClosureScores, Gestures, closed_below
from mri_inv.features.phones import STOPS
from mri_inv.viz.table import Table, number

_ACTUAL = "(actual)"
_BY_MODEL = (
    "The phones are model-labelled: timed from the text where there is one, and else named by the "
    "listener, which favours the models that stand on it."
)


def closure_tables(scores: Mapping[str, ClosureScores]) -> dict[str, Table]:
    """From each model's scores, by the stem of the tables' files."""
    if not scores:
        return {}
    first = next(iter(scores.values()))
    series = {name: each.predicted for name, each in scores.items()} | {_ACTUAL: first.actual}
    source = [_BY_MODEL] * first.model_labelled
    return {
        "closures": _closures(series, first.unit, source),
        "contacts": _contacts(scores),
        "nasality": _nasality(series, first.unit, source),
        "ranges": _ranges(series, first.unit),
        "classes": _classes(scores, first.unit, source),
    }


def region_name(region: str) -> str:
    return region.replace("_", " ").capitalize()


def _closures(series: Mapping[str, Gestures], unit: str, notes: list[str]) -> Table:
    phones = dict(zip(("lips", "tongue_tip", "tongue_body"), STOPS, strict=True))
    rows = [
        [f"{region_name(place)}: {phones[place]}", name]
        + [str(count) for count in (due, hit, due - hit, others, invented)]
        for place in series[_ACTUAL].closures
        for name, each in series.items()
        for due, hit, others, invented in [each.closures[place]]
    ]
    note = (
        f"Closed is narrower than {closed_below(unit):g} {unit}. Invented closures are those in "
        "long vowels and in other places' stops."
    )
    header = ["Place", "Frames", "Tokens", "Hit", "Missed", "Other tokens", "Invented"]
    return Table("Closures in stops and nasals", header, rows, [note, *notes], labels=2)


def _contacts(scores: Mapping[str, ClosureScores]) -> Table:
    rows = [
        [region_name(place), name, *map(str, (actual, hit, actual - hit, invented))]
        for place in next(iter(scores.values())).contacts
        for name, each in scores.items()
        for actual, hit, invented in [each.contacts[place]]
    ]
    note = "Every closure in speech, whatever its phone. A hit is predicted within 45 ms."
    header = ["Place", "Model", "Actual", "Hit", "Missed", "Invented"]
    return Table("Closures against the actual frames", header, rows, [note], labels=2)


def _nasality(series: Mapping[str, Gestures], unit: str, notes: list[str]) -> Table:
    rows = [
        [name, str(nasals), str(orals), number(nasal, 1), number(oral, 1), number(wider, 2)]
        for name, each in series.items()
        if each.nasality
        for nasals, orals, nasal, oral, wider in [each.nasality]
    ]
    header = ["Frames", "Nasals", "Oral stops", f"Nasal ({unit})", f"Oral ({unit})", "Wider"]
    note = "Wider is the share of pairs in which the nasal has the wider port; chance is 0.5."
    return Table("The velum, nasal against oral", header, rows, [note, *notes])


def _ranges(series: Mapping[str, Gestures], unit: str) -> Table:
    real = series[_ACTUAL].ranges
    rows = [
        [region_name(region), name, number(ours, 1), number(span, 1), number(ratio, 2)]
        for region, span in real.items()
        for name, each in series.items()
        for ours in [each.ranges[region]]
        for ratio in [ours / span if span else None]
        if name != _ACTUAL
    ]
    header = ["Region", "Model", f"Predicted ({unit})", f"Actual ({unit})", "Ratio"]
    note = "From the 5th to the 95th percentile of the airway's width, in speech."
    return Table("Range of movement", header, rows, [note], labels=2)


def _classes(scores: Mapping[str, ClosureScores], unit: str, notes: list[str]) -> Table:
    first = next(iter(scores.values()))
    regions = list(first.actual.ranges)
    rows = [
        [phones, name, str(errors["tokens"])]
        + [number(each.errors[phones][region], 1) for region in regions]
        for phones, errors in first.errors.items()
        for name, each in scores.items()
    ]
    header = ["Phones", "Model", "Tokens", *map(region_name, regions)]
    title = f"Mean error of each width by phone class, in {unit}"
    return Table(title, header, rows, notes, 2, units=dict.fromkeys(header[3:], unit))
