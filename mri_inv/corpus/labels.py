"""Phone labels from any format, as one tier of phones in seconds."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from statistics import median

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Label, Source
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.label_rows import read_ctm, read_rows
from mri_inv.corpus.limits import check_seconds
from mri_inv.corpus.sources import read_text, reading, suffix
from mri_inv.corpus.textgrid import MODEL_LABELLED, Tier, read_textgrid
from mri_inv.corpus.trans import read_trans

_ROWS = (".lab", ".phn", ".txt", ".csv", ".tsv")
_PAUSES = {"", "sil", "sp", "spn", "pau", "epi", "#", "h#", "breath", "<p:>", "<sil>", "<eps>"}
_PHONE_TIER = re.compile(r"phon|segment|^mau$", re.IGNORECASE)
_WORD_TIER = re.compile(r"word|^ort", re.IGNORECASE)
_OTHER_TIER = re.compile(r"word|^ort|^kan|syll|phrase|sentence|utterance", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_\u02b0-\u02ff]{4}|\w\s+\w+\s+\w")  # IPA's modifiers are no letters
_ALIGN = "align its phones, as with the Montreal Forced Aligner"
_HTK_TICKS = 10**7


def read_labels(source: Source, audio: Source | None = None) -> tuple[Label, ...]:
    """The phones in order of time. Rows that do not end after they start are dropped.

    A pause has no phone or word, and belongs to a sentence only if it lies within one. Times in
    samples or milliseconds can be read only with the `audio` that they count.
    """
    readers = {".textgrid": read_textgrid, ".ctm": read_ctm} | dict.fromkeys(_ROWS, read_rows)
    if suffix(source) not in (".trans", *readers):
        raise InputError(
            f"{source}: not a known kind of labels; use .trans, .TextGrid, .ctm, {', '.join(_ROWS)}"
        )
    with reading(source, "labels"):
        if suffix(source) == ".trans":
            rows = read_trans(source)
        else:
            tiers = readers[suffix(source)](source)
            rows = _phones(source, tiers) if tiers or suffix(source) not in _ROWS else []
    _require_ends(source, rows)
    rows = sorted({each: None for each in rows if each.end > each.start}, key=lambda e: e.start)
    if rows and suffix(source) in _ROWS:
        ticks = _ticks_per_second(source, rows, audio)
        rows = [replace(each, start=each.start / ticks, end=each.end / ticks) for each in rows]
    check_seconds(source, max((each.end for each in rows), default=0))
    return tuple(_with_plain_pauses(_without_overlaps(source, rows)))


def read_transcript(source: Source) -> str | None:
    """The words in a `.txt` or `.lab` that holds no labels. TIMIT's span before them is dropped."""
    if suffix(source) not in (".txt", ".lab"):
        return None
    text = re.sub(r"^\s*\d+\s+\d+\s", "", read_text(source))
    return text if any(map(str.isalpha, text)) and not read_rows(source) else None


def _require_ends(source: Source, rows: list[Label]) -> None:
    if 2 * sum(each.end < each.start for each in rows) > len(rows):
        raise InputError(
            f"{source}: most of its rows end before they start; if the second number is a length, "
            "save it as CSV under the headers start, duration and phone"
        )


def _is_pause(label: Label) -> bool:
    return label.phone.strip().lower() in _PAUSES


def _phones(source: Source, tiers: list[Tier]) -> list[Label]:
    """The tier of phones, each with the word that it lies in."""
    words = next((tier.intervals for tier in tiers if _WORD_TIER.search(tier.name)), [])
    words = sorted(words, key=lambda word: word.start)
    starts = [word.start for word in words]
    labels, tier = [], _phone_tier(source, tiers)
    for label in tier.intervals:
        middle = (label.start + label.end) / 2
        at = bisect_right(starts, middle) - 1
        word = words[at].phone if at >= 0 and middle < words[at].end else label.word
        label = replace(label, model_labelled=MODEL_LABELLED in tier.name, word_number=at)
        labels.append(replace(label, phone=_tidy(label.phone), word=_tidy(word)))
    return labels


def _tidy(text: str) -> str:
    """One spelling of accents and white space, so that one phone is not scored as two."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _phone_tier(source: Source, tiers: list[Tier]) -> Tier:
    names = ", ".join(repr(tier.name) for tier in tiers) or "none"
    others = [tier for tier in tiers if not _OTHER_TIER.search(tier.name)]
    if not others:
        raise InputError(f"{source}: it has no phones, as its interval tiers are {names}; {_ALIGN}")
    named = [tier for tier in others if _PHONE_TIER.search(tier.name)]
    if len(named) > 1:
        named = [tier for tier in named if tier.name.lower() in ("phone", "phones")]
    if len(named) == 1:
        return named[0]
    if len(tiers) > 1:
        raise InputError(f"{source}: its interval tiers are {names}; name one of them phones")
    spoken = [e.phone for e in tiers[0].intervals if e.end > e.start and not _is_pause(e)]
    words = [each for each in spoken if _WORD.search(each)]
    if 4 * len(words) > len(spoken):
        raise InputError(
            f"{source}: it holds words such as {words[0][:40]!r}, not phones; {_ALIGN}, "
            "or if they are phones, put them in a tier or column named phones"
        )
    return tiers[0]


def _ticks_per_second(source: Source, rows: list[Label], audio: Source | None) -> int:
    """The unit of time: seconds or HTK's 100 ns by the length of a phone, others by the sound."""
    usual, end = median(each.end - each.start for each in rows), rows[-1].end
    is_whole = all(each.end == round(each.end) for each in rows)
    if usual <= (2 if is_whole else 10):
        return 1
    doubt = "without the sound, samples cannot be told from milliseconds"
    if audio:
        sound = read_audio(audio)
        doubt = f"they fit the {sound.seconds:.2f} s of sound neither as samples nor as ms"
        # A closing pause reaches the end of the sound, unless that has since been resampled.
        least = 0.95 if _is_pause(rows[-1]) else 0.25
        for ticks in (1, 1000, sound.sample_rate) if usual < 500 else (sound.sample_rate,):
            if least * sound.seconds - 0.1 <= end / ticks <= sound.seconds + 0.1:
                return ticks
    if usual >= 0.01 * _HTK_TICKS:
        return _HTK_TICKS
    raise InputError(f"{source}: its times run to {end:.10g}, and {doubt}; write them in seconds")


def _without_overlaps(source: Source, rows: list[Label]) -> list[Label]:
    """Each label ends where the next starts, at the latest. More than slips is refused."""
    pairs = list(pairwise(rows))
    clashes = [(a, b) for a, b in pairs if min(a.end, b.end) - b.start > 0.025]
    if 10 * len(clashes) > len(rows) and suffix(source) != ".trans":
        first, second = clashes[0]
        raise InputError(
            f"{source}: {first.phone!r} and {second.phone!r} overlap at {second.start:g} s; "
            "keep only the phones of one speaker in this recording"
        )
    cut = [replace(a, end=min(a.end, b.start)) for a, b in pairs if b.start > a.start]
    return cut + rows[-1:]


def _with_plain_pauses(labels: list[Label]) -> Iterable[Label]:
    spoken = [place for place, each in enumerate(labels) if not _is_pause(each)]
    sentences = [None, *(labels[place].sentence for place in spoken), None]
    for place, label in enumerate(labels):
        if _is_pause(label):
            at = bisect_right(spoken, place)
            before, after = sentences[at : at + 2]
            label = replace(label, phone="", word="", sentence=before if before == after else None)
        yield label
