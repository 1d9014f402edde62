"""From the files in a speaker's folder to recordings, by the names that they share."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Problem, Recording, Source
from mri_inv.core.target import Kind
from mri_inv.corpus.layout import Layout, known_layouts
from mri_inv.corpus.layouts import folder
from mri_inv.corpus.pictures import numbered_pictures
from mri_inv.corpus.roles import AUDIO, LABEL_TABLES, LABELS, MOVEMENT, TABLES, TRACKS, VIDEO
from mri_inv.corpus.search import Home
from mri_inv.corpus.sources import byte_count, first_bytes, fold, parent, reading, stem, suffix
from mri_inv.corpus.unread import by_suffix, counted, cure_for, looks_like_data

_FOLDER_DEPTH = 2
_MANY_PICTURES = 20
_COIL_HEADER = re.compile(rb"(?is)(?=.*\btime).*\b(ul|ll|jaw|li|t[1-3tbd]|v)[ _.-]?x")


@dataclass(frozen=True)
class FileGroup:
    """The files that share a name."""

    name: str
    text: str | None
    kind: str | None
    """Known where the corpus puts it in its file names."""
    files: list[Source] = field(default_factory=list)
    series: list[Source] = field(default_factory=list)
    pictures: list[Source] = field(default_factory=list)

    def having(self, suffixes: tuple[str, ...]) -> list[Source]:
        """Its files with these suffixes, the preferred one first."""
        files = (each for each in self.files if suffix(each) in suffixes)
        return sorted(files, key=lambda each: (suffixes.index(suffix(each)), len(each.name)))


@dataclass(frozen=True)
class Candidate:
    """One speaker's takes in one folder. No file has been opened yet."""

    name: str
    layout: Layout
    home: Home
    takes: list[FileGroup]
    strays: list[Source]
    """Files among them that are not named as the corpus names its own."""


def find_candidates(home: Home) -> list[Candidate]:
    layout = _layout_of(home)
    if layout is folder.LAYOUT and home.depth > _FOLDER_DEPTH:
        return []
    speakers: dict[str, dict[str, FileGroup]] = defaultdict(dict)
    strays = []
    named = [(each, stem(each), "files") for each in home.files]
    named += [(each, each.name, "series") for each in home.series]
    named += [(each, each.name, "pictures") for each in home.pictures]
    for source, name, role in named:
        if match := layout.match(unicodedata.normalize("NFC", name)):
            groups = {key: fold(value) for key, value in match.groupdict("").items()}
            new = FileGroup(match["take"], groups.get("text"), groups.get("kind"))
            take = speakers[match.groupdict().get("speaker", "")].setdefault(groups["take"], new)
            getattr(take, role).append(source)
        elif suffix(source) not in LABEL_TABLES:
            strays.append(source)
    own = home.folder.name.removesuffix(".zip")
    return [
        Candidate(
            own if fold(name) in ("", fold(own)) else name, layout, home, [*takes.values()], strays
        )
        for name, takes in speakers.items()
    ]


def is_too_deep(home: Home) -> bool:
    """Whether it may hold recordings, but lies too far below the corpus to count as a speaker."""
    moves = home.series or home.pictures or any(suffix(e) in MOVEMENT for e in home.files)
    return bool(moves) and home.depth > _FOLDER_DEPTH and _layout_of(home) is folder.LAYOUT


def kinds_of(candidate: Candidate) -> set[Kind]:
    return {kind for take in candidate.takes for kind in _movements(take, candidate.layout)}


def pair(candidate: Candidate, kind: Kind) -> tuple[list[Recording], list[Problem]]:
    """The recordings of one kind in order of name, and the files that are left over."""
    layout = candidate.layout
    recordings = []
    problems = [
        Problem(stray.stem, f"{stray.name} is not named like a {layout.name} file", "skipped")
        for stray in candidate.strays
    ]
    for take in sorted(candidate.takes, key=lambda take: fold(take.name)):
        movements = _movements(take, layout)
        if kind in movements:
            first, *others = movements[kind]
            audio = take.having(AUDIO) or filter(_holds_sound, movements[kind])
            tracks = movements.get("ema", [])
            labels = [e for e in take.having((*LABELS, *LABEL_TABLES)) if e not in tracks]
            recordings.append(
                Recording(
                    take.name,
                    first,
                    audio=next(iter(audio), None),
                    labels=next(iter(labels), None),
                    text=take.text,
                    part=layout.part(take.name),
                )
            )
            problems += [
                Problem(take.name, _used_instead(first, other))
                for other in others
                if stem(other) == stem(first)
            ]
        elif not movements and take.kind in (None, kind):
            partner = "video" if kind == "mri" else "coil track"
            if alone := " and ".join(each.name for each in take.having((*AUDIO, *LABELS))):
                problems.append(Problem(take.name, f"no {partner} for {alone}", "skipped"))
    return recordings, problems + _unread(candidate)


def _used_instead(first: Source, other: Source) -> str:
    if first.name == other.name:
        return f"{first.name} in {parent(first).name} is used, and not in {parent(other).name}"
    return f"{first.name} is used, and not {other.name}"


def _unread(candidate: Candidate) -> list[Problem]:
    """Files that look like data, or that would give a sound its partner, by kind."""
    home, layout = candidate.home, candidate.layout
    whole = {fold(take.name): bool(_movements(take, layout)) for take in candidate.takes}
    heard = {fold(take.name) for take in candidate.takes if take.having(AUDIO)}
    lone = {name for name in heard if not whole[name]}
    files = [
        each
        for each in home.unread
        if fold(stem(each)) in lone or (looks_like_data(each) and not whole.get(fold(stem(each))))
    ]
    for pictures in numbered_pictures(home.unread):
        files += pictures if lone or len(pictures) >= _MANY_PICTURES else []
    return [
        Problem(stem(kind[0]), f"not read: {counted(kind)}; {cure_for(kind[0])}")
        for kind in by_suffix(files)
    ] + [
        Problem(each.name, f"the folder {each} cannot be opened; get permission to read it")
        for each in home.closed
    ]


def _layout_of(home: Home) -> Layout:
    """The corpus whose naming most of the movement files follow."""
    movements = [e for e in home.files if suffix(e) in MOVEMENT and suffix(e) not in TABLES]
    for layout in known_layouts():
        named = sum(suffix(e) in layout.movements and bool(layout.match(e.stem)) for e in movements)
        if layout is not folder.LAYOUT and 2 * named > len(movements):
            return layout
    return folder.LAYOUT


def _movements(take: FileGroup, layout: Layout) -> dict[Kind, list[Source]]:
    found: dict[Kind, list[Source]] = {"mri": [*take.series]} if take.series else {}
    for source in take.having(layout.movements):
        if kind := _kind_of(source, take, layout):
            found.setdefault(kind, []).append(source)
    # Beside another movement, pictures are plots of it or frames taken from it.
    return found or ({"mri": take.pictures} if take.pictures else {})


def _kind_of(source: Source, take: FileGroup, layout: Layout) -> Kind | None:
    """None for a table that is no coil track, such as one of labels or landmarks."""
    if take.kind:
        return "mri" if take.kind == "mri" else "ema"
    try:
        with reading(source, "a recording"):
            if suffix(source) in TABLES:
                return "ema" if _is_track(source, take) else None
            if suffix(source) == ".mat" and layout is folder.LAYOUT:
                from mri_inv.corpus.mview import is_mview

                return "ema" if is_mview(source) else "mri"
    except InputError:
        pass  # listed by its suffix, so that reading it tells the user what is wrong
    return "ema" if suffix(source) in (*TRACKS, ".mat") else "mri"


def _is_track(table: Source, take: FileGroup) -> bool:
    """True if it names coils, or if the take's sound has nothing else to go with."""
    if _COIL_HEADER.match(first_bytes(table, 2048)):
        return True
    others = [each for each in take.having(MOVEMENT) if each != table]
    if take.series or take.pictures or any(suffix(each) not in TABLES for each in others):
        return False
    return bool(take.having(AUDIO)) and all(byte_count(e) <= byte_count(table) for e in others)


def _holds_sound(source: Source) -> bool:
    """A damaged file counts as having sound, so that its fault is the one reported."""
    try:
        with reading(source, "a recording"):
            if suffix(source) in VIDEO:
                from mri_inv.corpus.containers import has_sound

                return has_sound(source)
            if suffix(source) == ".mat":
                from mri_inv.corpus.mview import is_mview, read_signals

                return is_mview(source) and "AUDIO" in read_signals(source)
    except InputError:
        return True
    return False
