"""Whether a model has learnt anything: does it do better than always giving the training mean?"""

from collections.abc import Sequence

import numpy as np

from mri_inv.core.example import Trial
from mri_inv.core.target import Target
from mri_inv.evaluation.metrics import Scores

LEAST_EXPLAINED = 0.01
"""A model that has shrunk to the mean lands on either side of 0 by chance."""
LEAST_EXPLAINED_IF_TUNED = 0.05
"""On the data that chose a model's penalties and shares, even unrelated sound explains a little."""


def beats_mean(scores: Scores, trials: Sequence[Trial], training_mean: np.ndarray) -> bool:
    """True if the headline error on `trials` is lower, and `explained` is clearly above 0."""
    explained, bounds = scores.overall["explained"] or 0, scores.intervals["explained"]
    clear = explained >= LEAST_EXPLAINED and (bounds is None or bounds[0] > 0)
    errors = (each.actual[each.mask] - each.mean_frame(training_mean) for each in trials)
    squared = sum(np.square(each, dtype=float).sum(0) for each in errors)
    return bool(clear and scores.error < np.sqrt(squared / scores.overall["frames"]).mean())


def caution(model: str, target: Target) -> str:
    """What to tell the user of a model that does not beat the mean."""
    return (
        f"{model} does no better than the mean {target.frame_name} on "
        "held-out data, so do not trust its predictions. See with `mri-inv check` that sound and "
        "movement belong together, or add recordings."
    )
