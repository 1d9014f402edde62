"""Which places belong to a corpus, and so are never written to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mri_inv.core.errors import InputError
from mri_inv.core.outputs import Protected, kind_of, was_written
from mri_inv.core.progress import log
from mri_inv.core.recording import Recording, Speaker
from mri_inv.corpus.layouts.folder import LAYOUT as OWN_FOLDER
from mri_inv.corpus.pairing import FoundSpeaker, find_candidates, kinds_of, pair
from mri_inv.corpus.search import find_homes
from mri_inv.corpus.sources import fold

SIMULATION = "simulated corpus"
DOWNLOAD = "downloaded corpus"
EXPORT = "export"
"""Kinds of output. The last may look like a recording."""

_CORPORA = (SIMULATION, DOWNLOAD)


@dataclass(frozen=True)
class Corpus:
    """A folder that is searched for recordings.

    All of it is protected, unless it is also a place of work: one that holds the current folder,
    the home folder or the run in use. Then its speakers' own folders are.
    """

    root: Path
    speaker: str = ""
    """The one in use."""
    run: Path | None = None

    def around(self, path: Path) -> Path | None:
        """The protected folder that `path` lies in, if any."""
        if self.candidates and _within(path, self.root) and not self._is_worked_in(self.root):
            return self.root
        folders = (folder for each in self.candidates for folder in self._folders(each, path))
        return next((folder for folder in folders if _within(path, folder)), None)

    @cached_property
    def candidates(self) -> list[FoundSpeaker]:
        def quiet(_: object) -> bool:
            return False

        log.addFilter(quiet)  # The search's notes are for someone who is choosing a speaker.
        try:
            homes = find_homes(self.root) if self.root.is_dir() else []
            return [each for home in homes for each in find_candidates(home)]
        except InputError, OSError:
            return []
        finally:
            log.removeFilter(quiet)

    def _folders(self, candidate: FoundSpeaker, path: Path) -> Iterator[Path]:
        """A speaker's folders that may hold `path`. Loose files where one works are no speaker."""
        home = Path(str(candidate.home.folder))
        holders = {Path(str(each)).parent for each in candidate.home.files}
        if not any(_within(path, each) for each in (home, *holders)) or _is_output(home):
            return
        recordings = _recordings(candidate)
        in_use = fold(candidate.name) == fold(self.speaker)
        if not self._is_worked_in(home):
            if in_use or any(map(_is_recorded_speech, recordings)):
                yield from (home, *holders)
        elif in_use:
            yield from {folder for each in recordings for folder in _folders_of(each)}

    def _is_worked_in(self, folder: Path) -> bool:
        return any(place and _within(place, folder) for place in (Path(), Path.home(), self.run))


def protecting(*sources: Corpus | Speaker | Protected) -> Protected:
    """Protect these corpora, the one in `MRI_INV_CORPUS`, and any that mri-inv wrote."""
    corpora = [each for each in sources if isinstance(each, Corpus)]
    corpora += [Corpus(s.corpus, s.name) for s in sources if isinstance(s, Speaker) and s.corpus]
    others = [each for each in sources if callable(each)]
    if named := os.environ.get("MRI_INV_CORPUS"):
        corpora.append(Corpus(Path(named).expanduser()))

    def around(path: Path) -> Path | None:
        written = [Corpus(each) for each in _above(path) if kind_of(each) in _CORPORA]
        tests = [*(each.around for each in corpora + written), *others]
        return next(filter(None, (test(path) for test in tests)), None)

    return around


def taken_from(source: Path) -> Protected:
    """Protect a speaker's `avi/`, `wav/` and the like, if the folder `source` is one of them.

    Sound and movement in one folder may be anyone's loose files, so exports may go beside them.
    """
    corpus = Corpus(source.absolute())

    def around(path: Path) -> Path | None:
        if not re.fullmatch(OWN_FOLDER.subfolders, fold(corpus.root.name)):
            return None
        recordings = (each for speaker in corpus.candidates for each in _recordings(speaker))
        apart = (folders for folders in map(_folders_of, recordings) if len(folders) > 1)
        return next((folder for each in apart for folder in each if _within(path, folder)), None)

    return around


def _recordings(candidate: FoundSpeaker) -> list[Recording]:
    return [each for kind in kinds_of(candidate) for each in pair(candidate, kind)[0]]


def _folders_of(recording: Recording) -> set[Path]:
    return {each.parent for each in (recording.movement, recording.audio) if isinstance(each, Path)}


def _is_recorded_speech(recording: Recording) -> bool:
    file = recording.movement
    exported = isinstance(file, Path) and file.is_file() and was_written(file, EXPORT)
    return recording.audio is not None and not exported


def _is_output(folder: Path) -> bool:
    """A report's videos are no recordings."""
    return kind_of(folder) not in (None, *_CORPORA) or kind_of(folder.parent) == "report"


def _above(path: Path) -> set[Path]:
    """The folders around `path`, both as it is spelt and where its links lead."""
    real = Path(os.path.realpath(path))
    return {*real.parents, *(() if ".." in path.parts else path.absolute().parents)}


def _within(path: Path, folder: Path) -> bool:
    """Whether `path` is or lies in `folder`, under any of its names."""
    for each in (Path(os.path.realpath(path)), *_above(path)):
        with suppress(OSError):
            if each.samefile(folder):
                return True
    return False
