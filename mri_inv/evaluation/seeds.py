"""One set of scores for a model that was fitted with several seeds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from mri_inv.evaluation.bootstrap import interval, resampling_counts
from mri_inv.evaluation.metrics import Scores

_AVERAGED = ("overall", "speech", "channels", "trials", "phones")


def over_seeds(scores: Sequence[Scores]) -> Scores:
    """The mean of each measure. Its interval resamples the seeds as well as the trials."""
    first, count = scores[0], len(scores)
    if count == 1:
        return first
    drawn = resampling_counts(count, seed=1).T / count
    # Resampling n values gives only (n - 1) / n of their mean's variance.
    weights = 1 / count + (drawn - drawn.mean(1, keepdims=True)) * np.sqrt(count / (count - 1))
    replicates = {
        name: (weights * [each.replicates[name] for each in scores]).sum(0)
        for name in first.replicates
    }
    return replace(
        first,
        **{name: _mean([getattr(each, name) for each in scores]) for name in _AVERAGED},
        intervals={name: interval(each, len(first.trials)) for name, each in replicates.items()},
        rmse_map=np.mean([each.rmse_map for each in scores], 0),
        replicates=replicates,
    )


def _mean(values: Sequence[Any]) -> Any:
    """Of measures, however they are nested. Names and counts are the same with every seed."""
    match values[0]:
        case dict():
            return {key: _mean([each[key] for each in values]) for key in values[0]}
        case list():
            return [_mean(each) for each in zip(*values, strict=True)]
        case float():
            return None if None in values else fmean(values)
    return values[0]
