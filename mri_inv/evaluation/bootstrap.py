"""Confidence intervals from resampling whole trials, whose frames are not independent."""

import numpy as np
from scipy.special import ndtr, stdtrit

CONFIDENCE = 0.95
MIN_TRIALS = 5
SAMPLES = 2000

Interval = tuple[float, float]


def resampling_counts(trials: int, seed: int = 0) -> np.ndarray:
    """How often each trial is drawn, `(samples, trials)`. Every model gets the same draws."""
    chances = np.full(trials, 1 / trials)
    return np.random.default_rng(seed).multinomial(trials, chances, SAMPLES).astype(float)


def interval(replicates: np.ndarray, trials: int) -> Interval | None:
    """The percentile interval, widened as Student's t is, since few trials make it too narrow.

    None with too few trials, or if the measure is undefined in some sample.
    """
    if trials < MIN_TRIALS or not np.isfinite(replicates).all():
        return None
    tail = ndtr(np.sqrt(trials / (trials - 1)) * stdtrit(trials - 1, (1 - CONFIDENCE) / 2))
    low, high = np.quantile(replicates, [tail, 1 - tail])
    return float(low), float(high)
