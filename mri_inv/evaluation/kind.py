"""Which measures each kind of target is scored by."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mri_inv.core.example import Trial
from mri_inv.core.per_kind import PerKind
from mri_inv.core.target import Target
from mri_inv.evaluation import kinds
from mri_inv.evaluation.published import Published
from mri_inv.evaluation.sums import Sums, column_rmse, mean_correlation, ratio, second_difference


@dataclass(frozen=True)
class Scoring:
    """By default, the RMSE and the correlation of each column, averaged over the columns."""

    target: Target

    headline: ClassVar[str] = "rmse"
    """The measure that ranks models: the mean over the columns of their RMSEs."""
    precision: ClassVar[str] = "float64"
    published: ClassVar[Published | None] = None

    def sums(self, trial: Trial, groups: np.ndarray, training_mean: np.ndarray) -> Sums:
        """Sums over the unmasked frames that each row of boolean `(groups, T)` selects."""
        predicted, actual, mean = (
            each.astype(self.precision)
            for each in (trial.predicted, trial.actual, training_mean.ravel())
        )
        terms = {
            "baseline": self.pooled((actual - trial.mean_frame(mean)) ** 2),
            "predicted_jitter": self.pooled(second_difference(predicted, trial.mask) ** 2),
            "actual_jitter": self.pooled(second_difference(actual, trial.mask) ** 2),
            **self.own_terms(predicted, actual, mean),
            "frames": np.ones((len(actual), 1)),
            "squared": (predicted - actual) ** 2,
        }
        chosen = (groups & trial.mask).astype(self.precision)
        return {name: (chosen @ term).astype(np.float64) for name, term in terms.items()}

    def measures(self, sums: Sums) -> dict[str, np.ndarray]:
        """Each measure's `(groups,)` values, NaN where it is undefined."""
        total = {name: term.mean(1) for name, term in sums.items()}
        return {
            self.headline: column_rmse(sums).mean(1),
            **self.own_measures(sums),
            "explained": 1 - ratio(total["squared"], total["baseline"]),
            "jitter": np.sqrt(ratio(total["predicted_jitter"], total["actual_jitter"])),
        }

    def pooled(self, term: np.ndarray) -> np.ndarray:
        """A `(T, D)` term, with its columns averaged if they are not scored one by one."""
        return term

    def own_terms(self, predicted: np.ndarray, actual: np.ndarray, mean: np.ndarray) -> Sums:
        """What `own_measures` needs the sums of, with a row for each frame."""
        x, y = predicted - mean, actual - mean
        return {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}

    def own_measures(self, sums: Sums) -> dict[str, np.ndarray]:
        """With `rmse` among them, unless that is the headline."""
        return {"r": mean_correlation(sums)}


SCORING = PerKind[type[Scoring]](kinds, default=Scoring)


def scoring_of(target: Target) -> Scoring:
    return SCORING[target.kind](target)
