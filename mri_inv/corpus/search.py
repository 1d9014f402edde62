"""A bounded walk through a corpus, which gathers the files under each speaker's folder."""

import re
import zipfile
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log
from mri_inv.core.recording import Source
from mri_inv.corpus.kind import movement_suffixes
from mri_inv.corpus.layout import known_layouts
from mri_inv.corpus.layouts.folder import LAYOUT as OWN_FOLDER
from mri_inv.corpus.pictures import numbered_pictures
from mri_inv.corpus.roles import AUDIO, LABEL_TABLES, LABELS, VIDEO, is_dicom
from mri_inv.corpus.sources import PICTURES, children, fold, reading, stem, suffix

SIMULATED = "SIMULATED.txt"
"""A file of this name in a speaker's folder marks the recordings as simulated."""

_MAX_DEPTH = 7
_MAX_FOLDERS = 3_000
_UNRELATED = {"runs", "node_modules", "site-packages", "__pycache__"}
_UNRELATED_MARKERS = {"pyvenv.cfg", "conda-meta", "run.json"}


@dataclass(frozen=True)
class SpeakerFolder:
    """A folder, with the media in it and in subfolders such as `avi/` and `wav/`."""

    folder: Source
    depth: int
    simulated: bool = False
    files: list[Source] = field(default_factory=list)
    series: list[Source] = field(default_factory=list)
    """Folders of DICOM images, and multi-frame files without a suffix."""
    pictures: list[Source] = field(default_factory=list)
    """Folders of numbered pictures, each with the name of one of the sound files."""
    unread: list[Source] = field(default_factory=list)
    """Its other files."""
    closed: list[Source] = field(default_factory=list)
    """Folders in it that could not be opened."""


def find_homes(corpus: Path) -> list[SpeakerFolder]:
    """Every folder that may be a speaker's, nearest first."""
    homes: list[SpeakerFolder] = []
    numbered: list[tuple[SpeakerFolder, Source, list[Source]]] = []
    queue: deque[tuple[Source, int, SpeakerFolder | None]] = deque([(_open_root(corpus), 0, None)])
    for _ in range(_MAX_FOLDERS):
        if not queue:
            break
        folder, depth, above = queue.popleft()
        try:
            entries = children(folder)
            subfolders = [e for e in entries if not _is_media(e) and e.is_dir()]
            is_series = not subfolders and _is_series(folder, entries)
        except OSError, InputError:  # such as another user's folder
            if above:
                above.closed.append(folder)
            continue
        names = {entry.name for entry in entries}
        if above and names & _UNRELATED_MARKERS:
            continue
        if above and is_series:
            above.series.append(folder)
            continue
        if above and (sets := numbered_pictures(entries)):
            numbered.append((above, folder, sets[0]))
        home = above
        if home is None or not _is_part_of_parent(folder, entries):
            home = SpeakerFolder(folder, depth, SIMULATED in names)
            homes.append(home)
        home.files.extend(filter(_is_media, entries))
        home.unread.extend(e for e in entries if not _is_media(e) and e.is_file())
        if depth < _MAX_DEPTH:
            queue.extend((each, depth + 1, home) for each in subfolders if _is_related(each, home))
    if queue:
        log.warning(
            "%s: only %d folders were searched; give a nearer --corpus", corpus, _MAX_FOLDERS
        )
    for each in numbered:
        _claim_pictures(homes, *each)
    for home in homes:
        _claim_unnamed_dicom(home)
    return homes


def _claim_pictures(
    homes: list[SpeakerFolder], above: SpeakerFolder, folder: Source, files: list[Source]
) -> None:
    """Numbered pictures are a recording only if they have a sound: they may be anything else."""
    sounds = _sounds(above)
    own = next((each for each in homes if each.folder == folder), None)
    if own and any(suffix(each) in (*AUDIO, *VIDEO) for each in own.files):
        return
    if _recording_name(folder.name) in sounds:
        above.pictures.append(folder)
        homes[:] = [each for each in homes if each is not own]
        names = set(map(str, files))
        for listed in (above.files, above.unread):
            listed[:] = [each for each in listed if str(each) not in names]
    elif own and sounds:
        above.unread.extend(each for each in own.unread if suffix(each) in PICTURES)
        own.unread[:] = [each for each in own.unread if suffix(each) not in PICTURES]


def _claim_unnamed_dicom(home: SpeakerFolder) -> None:
    """A multi-frame file without a suffix is a series in itself, if it has a sound's name."""
    sounds = _sounds(home)
    for file in [each for each in home.unread if _recording_name(each.name) in sounds]:
        with suppress(InputError):  # it is then reported as not read
            if is_dicom(file):
                home.unread.remove(file)
                home.series.append(file)


def _sounds(home: SpeakerFolder) -> set[str]:
    return {_recording_name(stem(each)) for each in home.files if suffix(each) in AUDIO}


def _recording_name(name: str) -> str:
    match = OWN_FOLDER.match(fold(name))
    return match["recording"] if match else name


def _open_root(corpus: Path) -> Source:
    root = corpus.expanduser().absolute()
    root = root.resolve() if ".." in root.parts else root
    if not root.exists():
        raise InputError(f"{corpus}: no such corpus; give --corpus a folder or zip of recordings")
    if root.is_file():
        if suffix(root) != ".zip":
            raise InputError(f"{corpus}: not a folder or zip; give --corpus the folder it lies in")
        with reading(root, "a zip archive"):
            return zipfile.Path(root)
    with reading(root, "a folder"):
        entries = children(root)
    climb = any(map(_is_media, entries)) and _is_part_of_parent(root, entries)
    return root.parent if climb else root


def _is_media(entry: Source) -> bool:
    return suffix(entry) in (*movement_suffixes(), *AUDIO, *LABELS, *LABEL_TABLES)


def _is_media_folder(folder: Source) -> bool:
    return any(re.fullmatch(each.subfolders, fold(folder.name)) for each in known_layouts())


def _is_part_of_parent(folder: Source, entries: list[Source]) -> bool:
    """True for the likes of `avi/`, unless it holds whole pairs and so is a speaker itself."""
    moved = {_recording_name(stem(each)) for each in entries if suffix(each) in movement_suffixes()}
    heard = {_recording_name(stem(each)) for each in entries if suffix(each) in AUDIO}
    return _is_media_folder(folder) and moved.isdisjoint(heard)


def _is_series(folder: Source, entries: list[Source]) -> bool:
    """Multi-frame files beside their sound, or in `dicom/`, are recordings in their own right."""
    if len(entries) < 2 or _is_media_folder(folder) or any(suffix(e) in AUDIO for e in entries):
        return False
    return is_dicom(entries[len(entries) // 2])


def _is_related(folder: Source, home: SpeakerFolder) -> bool:
    """A simulated speaker's other folders hold its true geometry, not recordings."""
    return _is_media_folder(folder) if home.simulated else folder.name not in _UNRELATED
