"""Finding a speaker in a corpus. Files are listed and paired here, and read elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from fractions import Fraction
from os import PathLike
from pathlib import Path

from mri_inv.core.errors import InputError, SettingsError
from mri_inv.core.per_kind import DEFAULT_KIND, Kind
from mri_inv.core.recording import Problem, Recording, Source, Speaker
from mri_inv.core.spelling import listed
from mri_inv.corpus.kind import FILES
from mri_inv.corpus.pairing import FoundSpeaker, find_candidates, is_too_deep, kinds_of, pair
from mri_inv.corpus.search import SpeakerFolder, find_homes
from mri_inv.corpus.sources import fold, parent, stem
from mri_inv.corpus.unread import passed_over

_NAMES_SHOWN = 20


def list_speakers(corpus: str | PathLike[str]) -> list[str]:
    """The names of the speakers in a folder or zip, in order."""
    return _names(_candidates(find_homes(Path(corpus))))


def open_speaker(
    corpus: str | PathLike[str],
    name: str,
    *,
    kind: Kind | None = None,
    fps: Fraction | float | str | None = None,
    pixel_mm: float | None = None,
    exclude: str | Sequence[str] = (),
    sensors: str = "",
) -> Speaker:
    """List the recordings of the speaker `name`, in any letter case.

    `kind` defaults to what the speaker has, and to MRI if both. `fps` and `pixel_mm` replace what
    the files say. `exclude` names recordings to leave out; `*` stands for any letters. `sensors`
    says which coil each sensor of an articulograph is, as in `"7=UL,8=LL"`.
    """
    if isinstance(fps, str):
        try:
            fps = Fraction(fps)
        except ValueError, ZeroDivisionError:
            raise SettingsError(f"--fps is {fps!r}; give it like 23.18 or 1159/50") from None
    exclude = listed(exclude) if isinstance(exclude, str) else exclude
    for flag, value in (("--fps", fps), ("--pixel-mm", pixel_mm)):
        if value is not None and not 0 < value < float("inf"):
            raise SettingsError(f"{flag} is {value}; it must be above 0")
    corpus, fps = Path(corpus).expanduser(), Fraction(str(fps)) if fps else None
    candidate, kind = _choose(corpus, name, kind)
    recordings, problems = pair(candidate, kind)
    unwanted = _excluded(recordings, [problem.recording for problem in problems], exclude)
    if not (wanted := [each for each in recordings if each.name not in unwanted]):
        raise InputError(f"--exclude leaves {candidate.name} with no recordings; exclude fewer")
    faulty = candidate.layout.faulty(candidate.home.folder)
    skipped = [Problem(e.name, why, "skipped") for e in wanted if (why := faulty.get(fold(e.name)))]
    kept = tuple(replace(e, fps=fps, sensors=sensors) for e in wanted if fold(e.name) not in faulty)
    if not kept:
        raise InputError(
            f"{skipped[0]}, as in all of {candidate.name}'s recordings; choose another speaker, "
            "or move that file away"
        )
    return Speaker(
        candidate.name,
        kind,
        candidate.layout.name,
        kept,
        pixel_mm=(pixel_mm or candidate.layout.pixel_mm) if FILES[kind].has_pixels else None,
        simulated=candidate.home.simulated,
        problems=(*(each for each in problems if each.recording not in unwanted), *skipped),
        corpus=corpus.absolute(),
    )


def common_kind(speakers: Sequence[Speaker]) -> Kind:
    """That of all the speakers, who must not differ in it."""
    if len(kinds := {each.kind for each in speakers}) > 1:
        raise SettingsError("some of the speakers have MRI and some only EMA; give --target")
    return min(kinds, default=DEFAULT_KIND)


def _candidates(homes: list[SpeakerFolder]) -> list[FoundSpeaker]:
    return [candidate for home in homes for candidate in find_candidates(home)]


def _names(candidates: list[FoundSpeaker]) -> list[str]:
    names = {fold(each.name): each.name for each in reversed(candidates) if kinds_of(each)}
    return [names[key] for key in sorted(names)]


def _choose(corpus: Path, name: str, kind: Kind | None) -> tuple[FoundSpeaker, Kind]:
    homes = find_homes(corpus)
    everyone = _candidates(homes)
    named = [each for each in everyone if fold(each.name) == fold(name)]
    named = named or [each for each in everyone if fold(name) in _other_names(each)]
    offers = [(each, offered) for each in named for offered in kinds_of(each)]
    if not offers:
        advice = _advice(name, _names(everyone), homes)
        raise InputError(f"{corpus.absolute()}: no speaker {name}; {advice}")
    kinds = {offered for _, offered in offers}
    kind = kind or min(kinds, key=FILES.kinds.index)
    if kind not in kinds:
        raise InputError(f"{corpus}: {name} has no {kind.upper()}; use --target {kinds.pop()}")
    found = [each for each, offered in offers if offered == kind]
    usable = [each for each in found if not each.layout.refusal(each.home.folder)]
    if not usable:
        folder = found[0].home.folder
        raise InputError(f"{folder}: {found[0].layout.refusal(folder)}")
    first, *others = [each for each in usable if each.home.depth <= 1] or usable
    if others:
        raise InputError(
            f"{name} may be {first.name} in {first.home.folder} or {others[0].name} in "
            f"{others[0].home.folder}; give the speaker's own name and a nearer --corpus"
        )
    return first, kind


def _other_names(candidate: FoundSpeaker) -> set[str]:
    """A speaker also answers to its corpus's name, and to those of its folders."""
    folders = {parent(each).name for group in candidate.groups for each in group.files}
    return set(map(fold, {candidate.layout.name, candidate.home.folder.name, *folders}))


def _advice(name: str, names: list[str], homes: list[SpeakerFolder]) -> str:
    """Who was found, and what was passed over in the folder of that name, or else anywhere."""
    own = [home.folder for home in homes if fold(home.folder.name) == fold(name)]
    searched = [home for home in homes if any(_lies_in(home.folder, folder) for folder in own)]
    if names:
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        advice = f"found {', '.join(names[:_NAMES_SHOWN])}{more}"
    else:
        advice = "found no recordings at all, so give --corpus the folder or zip that holds them"
        searched = searched or homes
    files = [file for home in searched for file in (*home.files, *home.unread)]
    if deep := next((home for home in searched if is_too_deep(home)), None):
        advice += f"; {deep.folder} lies too deep, so give a nearer --corpus"
    elif files:
        advice += f"; passed over {passed_over(files)}"
    if closed := next((each for home in searched for each in home.closed), None):
        advice += f"; {closed} cannot be opened, so get permission to read it"
    return advice


def _lies_in(inner: Source, outer: Source) -> bool:
    return Path(str(inner)).is_relative_to(str(outer))


def _excluded(recordings: list[Recording], others: list[str], patterns: Sequence[str]) -> set[str]:
    """The names that `patterns` pick, by a recording's own name or by that of its file."""
    spellings = [(name, name) for name in others] + [
        (each.name, spelling)
        for each in recordings
        for spelling in (each.name, stem(each.movement), each.movement.name)
    ]
    excluded = set()
    for pattern in patterns:
        wildcard = fold(pattern.strip()).replace("[", "[[]")
        matched = {name for name, spelling in spellings if fnmatchcase(fold(spelling), wildcard)}
        if not matched:
            raise InputError(
                f"--exclude {pattern} matches no recording; give a name like {recordings[0].name}"
            )
        excluded |= matched
    return excluded
