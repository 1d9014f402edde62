"""Timed phones from the listener's probabilities, and the probabilities of timed phones."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Sound
from mri_inv.features.alphabets import english_phones
from mri_inv.features.conditioning import Conditioning, condition
from mri_inv.features.dictionary import Word
from mri_inv.features.listener import Listener
from mri_inv.features.phones import CONSONANTS, PHONES, RATE, SILENCE, STOPS, VOWELS

MAX_ALIGNED_SECONDS = 600
SHORTEST_CLOSURE = 0.06

_Row = tuple[int, str, str, int]
"""The number of a phone and its name, and its word and that word's number."""

_PAUSE = PHONES.index(SILENCE)
_MISTAKEN_FOR = {
    " ".join(PHONES): 1e-4,
    " ".join(PHONES[1:]): 2e-3,
    " ".join(CONSONANTS): 0.01,
    " ".join(VOWELS) + " r w y l": 0.1,
    "p b t d k g ch jh hh": 0.03,
    "f v th dh s z sh zh ch jh": 0.03,
    "m n ng l": 0.03,
}
"""How far a phone of each class stands in for another, so that a mispronounced one is timed too."""
_PAUSE_RELUCTANCE = 2.5
"""Without it, a phone that is said wrongly would be timed as a pause."""
_CHANGE_COST = 4.0
_DECODING_ROWS = 16
_LEAST_KNOWN = 0.8


def hear_phones(sound: Sound) -> np.ndarray:
    """The `(N, 40)` probabilities that the shipped listener gives, for any rate and level."""
    listener = Listener()
    rate = listener.sample_rate
    return listener.phones(condition(sound, Conditioning(rate, rate / 2))).values


def decode(heard: np.ndarray, seconds: float) -> tuple[Label, ...]:
    """The `likeliest` phones, with their times."""
    path = likeliest(torch.tensor(heard)).tolist()
    return _labels([(phone, PHONES[phone], "", 0) for phone in path], seconds)


def likeliest(heard: torch.Tensor) -> torch.Tensor:
    """`(N,)` numbers of phones, whatever the words. A change has a cost, which keeps slips out.

    This is Viterbi's path, but each row is decided by those near it, so all are decided at once.
    """
    scores = (heard + 1e-6).log()
    both_ways = torch.stack([scores, scores.flip(0)])
    from_before = torch.zeros_like(both_ways)
    for _ in range(_DECODING_ROWS):
        total = both_ways + from_before
        onward = (total - total.amax(2, keepdim=True)).clamp(min=-_CHANGE_COST)
        from_before = torch.nn.functional.pad(onward, (0, 0, 1, 0))[:, :-1]
    return (scores + from_before[0] + from_before[1].flip(0)).argmax(1)


def align(heard: np.ndarray, words: Sequence[Word], seconds: float) -> tuple[Label, ...]:
    """The phones of `words`, each of at least two rows, with a pause wherever one is heard."""
    names: list[_Row] = [(0, SILENCE, "", 0)]
    before, ends, firsts = [[0]], [0], [0]
    for number, word in enumerate(words):
        lasts = []
        for phones in word.pronunciations:
            firsts += [] if number else [len(names)]
            leading = ends
            for phone in phones:
                state = len(names)
                names += [(state, phone, word.spelling, number)] * 2
                before += [leading, [state, state + 1]]
                leading = [state + 1]
            lasts += leading
        ends = [*lasts, len(names)]
        names.append((len(names), SILENCE, "", 0))
        before.append(ends)
    needed = sum(2 * min(map(len, word.pronunciations)) for word in words)
    if needed > np.count_nonzero(heard[:, _PAUSE] < 0.9) * 2 or needed > len(heard):
        raise InputError("it holds too little speech for the text; give the words that are spoken")
    widest = max(map(len, before))
    table = np.array([each + each[:1] * (widest - len(each)) for each in before])
    phones_of = np.array([PHONES.index(phone) for _, phone, *_ in names])
    scores = np.log(heard @ _stand_ins())
    scores[:, _PAUSE] *= _PAUSE_RELUCTANCE
    path = _best_path(scores, phones_of, table, np.array(firsts), np.array(ends))
    return _labels([names[state] for state in path], seconds)


def check_alignable(seconds: float) -> None:
    if seconds > MAX_ALIGNED_SECONDS:
        raise InputError(
            f"{seconds:.0f} s is over the limit of {MAX_ALIGNED_SECONDS} s for timing a text; "
            "cut the sound and the text into shorter parts"
        )


def agreement(heard: np.ndarray, labels: Sequence[Label]) -> float:
    """The share of the heard speech that is heard as the labels' phones."""
    both = (heard * probabilities(labels, heard))[:, _PAUSE + 1 :]
    return float(both.sum() / max((1 - heard[:, _PAUSE]).sum(), 1))


def in_english(labels: Sequence[Label]) -> list[str | None] | None:
    """Each label's phone as the listener names it; None if they are in no alphabet that it has."""
    spoken = english_phones([each.phone for each in labels if each.phone])
    if not spoken or spoken.count(None) > (1 - _LEAST_KNOWN) * len(spoken):
        return None
    names = iter(spoken)
    return [next(names) if each.phone else SILENCE for each in labels]


def probabilities(labels: Sequence[Label], heard: np.ndarray) -> np.ndarray:
    """`heard` with certainty about each labelled phone. A closure is made long enough to see."""
    certain, result = np.eye(len(PHONES), dtype=np.float32), heard.copy()
    stops = " ".join(STOPS).split()
    pairs = zip(labels, in_english(labels) or [None] * len(labels), strict=True)
    for label, phone in sorted(pairs, key=lambda pair: pair[1] in stops):
        start = min(label.start, label.end - SHORTEST_CLOSURE) if phone in stops else label.start
        if phone:
            first, stop = np.ceil(np.multiply([start, label.end], RATE) - 1e-6).astype(int).clip(0)
            result[first:stop] = certain[PHONES.index(phone)]
    return result


def _stand_ins() -> np.ndarray:
    table = np.eye(len(PHONES))
    for names, share in _MISTAKEN_FOR.items():
        inside = np.isin(PHONES, names.split())
        table = np.maximum(table, share * np.outer(inside, inside))
    return table


def _best_path(
    scores: np.ndarray,
    phones: np.ndarray,
    before: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
) -> list[int]:
    """Viterbi's states. Each scores as one of `phones`, and follows one in its row of `before`."""
    states, steps = np.arange(len(phones)), np.zeros((len(scores), len(phones)), np.uint8)
    total = np.where(np.isin(states, firsts), scores[0, phones], -np.inf)
    for row in range(1, len(scores)):
        ways = total[before]
        steps[row] = ways.argmax(1)
        total = ways[states, steps[row]] + scores[row, phones]
    path = [int(lasts[total[lasts].argmax()])]
    for step in steps[:0:-1]:
        path.append(int(before[path[-1], step[path[-1]]]))
    return path[::-1]


def _labels(rows: Sequence[_Row], seconds: float) -> tuple[Label, ...]:
    """A row stands for the time nearest to it."""
    labels, row = [], 0
    for (_, phone, word, number), same in groupby(rows):
        first, row = row, row + len(list(same))
        start, end = max(first - 0.5, 0) / RATE, (row - 0.5) / RATE
        end = seconds if row == len(rows) else min(end, seconds)
        if end > start:
            spoken = "" if phone == SILENCE else phone
            labels.append(Label(start, end, spoken, word, model_labelled=True, word_number=number))
    return tuple(labels)
