"""Paired differences between models that were scored on identical trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from mri_inv.core.errors import RunError
from mri_inv.evaluation.bootstrap import Interval, interval
from mri_inv.evaluation.metrics import Scores


@dataclass(frozen=True)
class Difference:
    """`model` minus `reference` in one measure. `dataclasses.asdict` makes it ready for JSON."""

    model: str
    reference: str
    measure: str
    value: float
    interval: Interval | None

    @property
    def clear(self) -> bool:
        """Whether there is an interval, and it excludes zero."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def paired_differences(scores: Mapping[str, Scores]) -> list[Difference]:
    """Each model against each with a higher error, in the headline error and in `explained`.

    Both models are scored on the same bootstrap samples, so what makes a sentence hard for both
    cancels. Overlapping intervals of two models can thus go with a clear difference.
    """
    differences = []
    for model, reference in combinations(sorted(scores, key=lambda name: scores[name].error), 2):
        ours, theirs = scores[model], scores[reference]
        if ours.fingerprint != theirs.fingerprint:
            raise RunError(
                f"{model} and {reference} were scored on different frames; "
                "fit both with the same split, crop and alignment."
            )
        for measure in (ours.headline, "explained"):
            if ours.overall[measure] is not None:
                found = difference(ours, theirs, measure)
                differences.append(Difference(model, reference, measure, *found))
    return differences


def difference(ours: Scores, theirs: Scores, measure: str) -> tuple[float, Interval | None]:
    """Of two models that were scored on the same trials."""
    replicates = ours.replicates[measure] - theirs.replicates[measure]
    return ours.overall[measure] - theirs.overall[measure], interval(replicates, len(ours.trials))
