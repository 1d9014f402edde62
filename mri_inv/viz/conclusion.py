"""What a report's results come to, in a sentence."""

from collections.abc import Sequence

from mri_inv.evaluation.bootstrap import MIN_TRIALS
from mri_inv.viz.results import BASELINE, Report

CURE = "`mri-inv compare --folds 5` tests on all the recordings, and so has more."


def conclusion(report: Report) -> str:
    """It calls a model better only where the paired interval excludes zero."""
    if not (scores := report.scores):
        return "No test data was held out, so there are no scores."
    best, *others = sorted(scores, key=lambda name: scores[name].error)
    ours, mean = scores[best], f"the mean {report.target.frame_name}"
    error = f"{ours.error:.2f} {report.target.unit}"
    if best == BASELINE:
        return f"No model does better than {mean}, whose error is {error}."
    start = f"{best} has the lowest error, {error}"
    if len(ours.trials) < MIN_TRIALS:
        few = f"{len(ours.trials)} test trial{'s are' if ours.trials[1:] else ' is'} too few"
        return f"{start}, but {few} to tell whether that is chance. {CURE}"
    clear = {
        each.reference
        for each in report.differences
        if (each.model, each.measure) == (best, ours.headline) and each.clear
    }
    beaten, level = (
        [mean if name == BASELINE else name for name in others if (name in clear) == wanted]
        for wanted in (True, False)
    )
    said = [f"is clearly better than {enumerated(beaten)}"] if beaten else []
    said += [f"cannot be told apart from {enumerated(level, 'or')}"] if level else []
    return f"{start}; it {', but '.join(said)}." if said else f"{start}."


def enumerated(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if names[1:] else "".join(names)
