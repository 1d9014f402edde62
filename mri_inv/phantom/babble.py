"""Sentences of nonsense words with English sound patterns, and the time that each phone takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from mri_inv.phantom.phones import CONSONANTS, PHONES, VOWELS, Phone

_ONSETS = {name: CONSONANTS[name] for name in CONSONANTS if name != "ng"}
_CODAS = {name: CONSONANTS[name] for name in CONSONANTS if name not in {"hh", "w", "y"}}
_CLUSTERS = ("s t", "s p", "s k", "t r", "p r", "b r", "g r", "f r", "p l", "k l", "f l", "k w")
_SPEECH_SECONDS = (2.35, 3.9)
_PAUSE_SECONDS = (0.7, 1.3)


@dataclass(frozen=True)
class Segment:
    """One phone, or a pause: `sil` between sentences and `sp` within one."""

    start: float
    end: float
    phone: str
    stressed: bool = False
    word: str = ""
    sentence: int | None = None


def babble(
    numbers: Iterable[int], rng: np.random.Generator, usual_tempo: float = 1
) -> list[Segment]:
    """Unbroken segments from time 0: the numbered sentences, with silence around each."""
    segments = [Segment(0.0, round(rng.uniform(*_PAUSE_SECONDS), 3), "sil")]
    for number in numbers:
        tempo = usual_tempo * rng.lognormal(0, 0.08)
        stop = segments[-1].end + rng.uniform(*_SPEECH_SECONDS)
        while segments[-1].end < stop:
            _append_word(segments, number, tempo, rng)
            if segments[-1].end < stop - 0.8 and rng.random() < 0.06:
                _append(segments, rng.uniform(0.1, 0.25), "sp", sentence=number)
        _append_word(segments, number, 1.25 * tempo, rng, longest=1)
        _append(segments, rng.uniform(*_PAUSE_SECONDS), "sil")
    return segments


def sentence_text(segments: Sequence[Segment], number: int) -> str:
    """The words of one sentence as a reading list would print them."""
    own = [each for each in segments if each.sentence == number]
    words = [word or "," for word, _ in groupby(each.word for each in own)]
    return " ".join(words).replace(" ,", ",").capitalize() + "."


def _append(
    segments: list[Segment],
    seconds: float,
    phone: str,
    *,
    stressed: bool = False,
    word: str = "",
    sentence: int | None = None,
) -> None:
    start = segments[-1].end
    segments.append(Segment(start, round(start + seconds, 3), phone, stressed, word, sentence))


def _append_word(
    segments: list[Segment], number: int, tempo: float, rng: np.random.Generator, longest: int = 3
) -> None:
    count = rng.integers(1, longest + 1)
    accent = rng.integers(count) if rng.random() < 0.85 else None
    phones = [
        (phone, index == accent)
        for index in range(count)
        for phone in _syllable(rng, stressed=index == accent, final=index == count - 1)
    ]
    word = "".join(phone for phone, _ in phones)
    for phone, stressed in phones:
        seconds = PHONES[phone].seconds * tempo * rng.lognormal(0.08 if stressed else -0.1, 0.15)
        _append(segments, seconds, phone, stressed=stressed, word=word, sentence=number)


def _syllable(rng: np.random.Generator, *, stressed: bool, final: bool) -> list[str]:
    clustered = stressed and rng.random() < 0.2
    onset = _CLUSTERS[rng.integers(len(_CLUSTERS))].split() if clustered else [_draw(_ONSETS, rng)]
    vowel = _draw(VOWELS, rng) if stressed or rng.random() < 0.6 else "ax"
    coda = [_draw(_CODAS, rng)] if rng.random() < (0.55 if final else 0.15) else []
    return [*onset, vowel, *coda]


def _draw(phones: Mapping[str, Phone], rng: np.random.Generator) -> str:
    shares = np.array([phone.share for phone in phones.values()])
    return list(phones)[rng.choice(len(phones), p=shares / shares.sum())]
