"""From the files in a speaker's folder to recordings, by the names that they share."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass

from mri_inv.core.errors import InputError
from mri_inv.core.per_kind import Kind
from mri_inv.core.recording import Problem, Recording, Source
from mri_inv.corpus.file_group import FileGroup
from mri_inv.corpus.kind import FILES, movement_suffixes
from mri_inv.corpus.layout import Layout, known_layouts
from mri_inv.corpus.layouts import folder
from mri_inv.corpus.pictures import numbered_pictures
from mri_inv.corpus.roles import AUDIO, LABEL_TABLES, LABELS, TABLES, VIDEO
from mri_inv.corpus.search import SpeakerFolder
from mri_inv.corpus.sources import fold, parent, reading, stem, suffix
from mri_inv.corpus.unread import by_suffix, counted, cure_for, looks_like_data

_FOLDER_DEPTH = 2
_MANY_PICTURES = 20


@dataclass(frozen=True)
class FoundSpeaker:
    """One speaker's files in one folder, grouped by recording. None has been opened yet."""

    name: str
    layout: Layout
    home: SpeakerFolder
    groups: list[FileGroup]
    strays: list[Source]
    """Files among them that are not named as the corpus names its own."""


def find_candidates(home: SpeakerFolder) -> list[FoundSpeaker]:
    layout = _layout_of(home)
    if layout is folder.LAYOUT and home.depth > _FOLDER_DEPTH:
        return []
    speakers: dict[str, dict[str, FileGroup]] = defaultdict(dict)
    strays = []

    def group_of(source: Source, name: str) -> FileGroup | None:
        if match := layout.match(unicodedata.normalize("NFC", name)):
            named = {key: fold(value) for key, value in match.groupdict("").items()}
            new = FileGroup(match["recording"], named.get("text"), named.get("kind"))
            groups = speakers[match.groupdict().get("speaker", "")]
            return groups.setdefault(named["recording"], new)
        if suffix(source) not in LABEL_TABLES:
            strays.append(source)
        return None

    for file in home.files:
        if group := group_of(file, stem(file)):
            group.files.append(file)
    for series in home.series:
        if group := group_of(series, series.name):
            group.series.append(series)
    for pictures in home.pictures:
        if group := group_of(pictures, pictures.name):
            group.pictures.append(pictures)
    own = home.folder.name.removesuffix(".zip")
    return [
        FoundSpeaker(
            own if fold(name) in ("", fold(own)) else name, layout, home, [*groups.values()], strays
        )
        for name, groups in speakers.items()
    ]


def is_too_deep(home: SpeakerFolder) -> bool:
    """Whether it may hold recordings, but lies too far below the corpus to count as a speaker."""
    moves = (
        home.series or home.pictures or any(suffix(e) in movement_suffixes() for e in home.files)
    )
    return bool(moves) and home.depth > _FOLDER_DEPTH and _layout_of(home) is folder.LAYOUT


def kinds_of(candidate: FoundSpeaker) -> set[Kind]:
    return {kind for group in candidate.groups for kind in _movements(group, candidate.layout)}


def pair(candidate: FoundSpeaker, kind: Kind) -> tuple[list[Recording], list[Problem]]:
    """The recordings of one kind in order of name, and the files that are left over."""
    layout = candidate.layout
    recordings = []
    problems = [
        Problem(stray.stem, f"{stray.name} is not named like a {layout.name} file", "skipped")
        for stray in candidate.strays
    ]
    for group in sorted(candidate.groups, key=lambda group: fold(group.name)):
        movements = _movements(group, layout)
        if kind in movements:
            first, *others = movements[kind]
            audio = group.having(AUDIO) or filter(_holds_sound, movements[kind])
            tracks = [each for sources in movements.values() for each in sources]
            labels = [e for e in group.having((*LABELS, *LABEL_TABLES)) if e not in tracks]
            recordings.append(
                Recording(
                    group.name,
                    first,
                    audio=next(iter(audio), None),
                    labels=next(iter(labels), None),
                    text=group.text,
                    part=layout.part(group.name),
                )
            )
            problems += [
                Problem(group.name, _used_instead(first, other))
                for other in others
                if stem(other) == stem(first)
            ]
        elif not movements and group.kind in (None, kind):
            partner = FILES[kind].called
            if alone := " and ".join(each.name for each in group.having((*AUDIO, *LABELS))):
                problems.append(Problem(group.name, f"no {partner} for {alone}", "skipped"))
    return recordings, problems + _unread(candidate)


def _used_instead(first: Source, other: Source) -> str:
    if first.name == other.name:
        return f"{first.name} in {parent(first).name} is used, and not in {parent(other).name}"
    return f"{first.name} is used, and not {other.name}"


def _unread(candidate: FoundSpeaker) -> list[Problem]:
    """Files that look like data, or that would give a sound its partner, by suffix."""
    home, layout = candidate.home, candidate.layout
    whole = {fold(group.name): bool(_movements(group, layout)) for group in candidate.groups}
    heard = {fold(group.name) for group in candidate.groups if group.having(AUDIO)}
    lone = {name for name in heard if not whole[name]}
    files = [
        each
        for each in home.unread
        if fold(stem(each)) in lone or (looks_like_data(each) and not whole.get(fold(stem(each))))
    ]
    for pictures in numbered_pictures(home.unread):
        files += pictures if lone or len(pictures) >= _MANY_PICTURES else []
    return [
        Problem(stem(alike[0]), f"not read: {counted(alike)}; {cure_for(alike[0])}")
        for alike in by_suffix(files)
    ] + [
        Problem(each.name, f"the folder {each} cannot be opened; get permission to read it")
        for each in home.closed
    ]


def _layout_of(home: SpeakerFolder) -> Layout:
    """The corpus whose naming most of the movement files follow."""
    suffixes = set(movement_suffixes()) - set(TABLES)
    movements = [each for each in home.files if suffix(each) in suffixes]
    for layout in known_layouts():
        named = sum(suffix(e) in layout.suffixes and bool(layout.match(e.stem)) for e in movements)
        if layout is not folder.LAYOUT and 2 * named > len(movements):
            return layout
    return folder.LAYOUT


def _movements(group: FileGroup, layout: Layout) -> dict[Kind, list[Source]]:
    found = _by_kind([*group.series, *group.having(layout.suffixes)], group, layout)
    # Beside another movement, pictures are plots of it or frames taken from it.
    return found or _by_kind(group.pictures, group, layout)


def _by_kind(sources: list[Source], group: FileGroup, layout: Layout) -> dict[Kind, list[Source]]:
    """The default kind is asked last, so it gets the files that no other knows for its own."""
    found: dict[Kind, list[Source]] = {}
    for source in sources:
        holders = (k for k in reversed(FILES.kinds) if FILES[k]().holds(source, group, layout))
        if kind := group.kind or next(holders, None):
            found.setdefault(kind, []).append(source)
    return found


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
