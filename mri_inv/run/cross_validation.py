"""Which folds and seeds a model is fitted with, and one assessment from all those fits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from pydantic import NonNegativeInt, PositiveInt

from mri_inv.core.conversion import converted
from mri_inv.core.errors import MriInvError, SettingsError
from mri_inv.core.progress import log
from mri_inv.corpus.folds import most_folds
from mri_inv.evaluation.bootstrap import MIN_TRIALS
from mri_inv.evaluation.seeds import over_seeds
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.prepare import in_folds, original_spans, usable_stretches
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.assessment import Assessment
from mri_inv.run.evaluate import scored

Seeds = int | str | Sequence[int]

USUAL_FOLDS = 5


def seeds_of(seeds: Seeds, first: int = 0) -> tuple[int, ...]:
    """One number is how many, from `first` on. Several are the seeds themselves."""
    listed = converted("seeds", seeds, list[NonNegativeInt])
    if isinstance(seeds, int) or (isinstance(seeds, str) and seeds.strip().isdigit()):
        listed = range(first, first + listed[0]) or [0]
    if not listed:
        raise SettingsError("seeds is empty; give how many, or list them")
    return tuple(dict.fromkeys(listed))


def checked_folds(folds: int | str, data: DataSettings) -> int:
    count = converted("folds", folds, PositiveInt)
    if count > 1 and _is_chosen(data):
        raise SettingsError("--folds tests on everything; leave out --split and --test-fraction")
    return count


def needed_folds(dataset: Dataset) -> int:
    """More than one if the test part is too small for intervals, and folds would give them."""
    if _is_chosen(dataset.settings) or len(usable_stretches(dataset, "test")) >= MIN_TRIALS:
        return 1
    count = min(USUAL_FOLDS, most_folds(original_spans(dataset)))
    try:
        every = [each for fold in in_folds(dataset, count) for each in fold.split.of("test")]
    except MriInvError:
        return 1
    if len(every) < MIN_TRIALS:
        return 1
    log.info("The test part is too small for intervals, so it cross-validates in %d folds", count)
    return count


def pooled(seeds: Iterable[Sequence[Assessment]]) -> Assessment:
    """From each seed's folds. Its run is the first fold's, and its frames are the first seed's."""
    each = map(_joined, seeds)
    first = next(each)
    others = [(other.scores, other.beats_mean) for other in each]
    if not (first.scores and others):
        return first
    scores, verdicts = zip((first.scores, first.beats_mean), *others, strict=True)
    return replace(first, scores=over_seeds(scores), beats_mean=first.beats_mean and all(verdicts))


def _joined(folds: Sequence[Assessment]) -> Assessment:
    """All are measured by the first run's profile, so that a width means one thing throughout."""
    if len(folds) == 1:
        return folds[0]
    trials = [trial for each in folds for trial in each.trials]
    trials.sort(key=lambda trial: (trial.recording, trial.times[0]))
    seconds = fmean(each.predict_seconds for each in folds if each.predict_seconds is not None)
    return scored(folds[0].run, trials, seconds)


def _is_chosen(data: DataSettings) -> bool:
    return bool(data.split) or data.test_fraction != DataSettings.test_fraction
