"""Telling what was skipped, repaired or noted: the worst first, and each kind once."""

import re
from collections.abc import Sequence

from mri_inv.core.progress import log
from mri_inv.core.recording import Problem

_OUTCOMES = ("skipped", "noted", "repaired")
_NAMES_SHOWN = 3
_MOST_LINES = 15


def worst_first(problems: Sequence[Problem]) -> list[Problem]:
    """What is left out, then what is still wrong, then what was put right, then routine."""
    return sorted(problems, key=lambda each: (each.routine, _OUTCOMES.index(each.outcome)))


def say_problems(problems: Sequence[Problem]) -> None:
    """A line for each kind, so that one found in every recording hides no other."""
    kinds: dict[str, list[Problem]] = {}
    for each in worst_first(problems):
        kind = re.sub(r"[-+]?[\d.]+", "", each.message.replace(each.recording, ""))
        kinds.setdefault(kind, []).append(each)
    groups = list(kinds.values())
    for first, *others in groups[:_MOST_LINES]:
        names = [each.recording for each in others[:_NAMES_SHOWN]]
        names += [f"{len(others) - _NAMES_SHOWN} more"] if others[_NAMES_SHOWN:] else []
        log.info("  %s %s%s", first.outcome, first, f" (likewise {', '.join(names)})" * bool(names))
    if rest := sum(map(len, groups[_MOST_LINES:])):
        log.info("  and %d more, which `mri-inv check` lists", rest)
