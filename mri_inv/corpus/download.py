"""Taking some speakers' files out of a corpus's zip on its host."""

import json
import re
import shutil
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from mri_inv.core.conversion import converted
from mri_inv.core.errors import InputError, RunError, SettingsError
from mri_inv.core.outputs import OutputFolder, kind_of
from mri_inv.core.progress import log, megabytes, track
from mri_inv.corpus.protection import DOWNLOAD, protecting
from mri_inv.corpus.published import PUBLISHED, Published
from mri_inv.corpus.remote import Host, RemoteZip
from mri_inv.corpus.sources import fold

Members = dict[zipfile.ZipInfo, str]
"""Each with the path that it is saved under."""


def remote_speakers(corpus: str) -> dict[str, int]:
    """The speakers of `usc75` or `usc-timit`, and how many bytes each one takes to download."""
    published = _published(corpus)
    with Host(published.interval).zip_file(published.address, published.size) as archive:
        return {name: _bytes(each) for name, each in _speakers(published, archive).items()}


def download(corpus: str, speakers: str | Sequence[str], to: str | PathLike[str]) -> Path:
    """Fetch these speakers, or `all`, into a new folder or one that was downloaded to before.

    Files that are already there are kept, so a repeated call resumes.
    """
    published, folder = _published(corpus), OutputFolder(Path(to).expanduser(), DOWNLOAD)
    names = converted("speakers", speakers, list[str])
    if not names:
        raise SettingsError("no speakers were named; give --speakers, and --list shows them")
    host, is_ours = Host(published.interval), kind_of(folder.path) == DOWNLOAD
    with (
        folder.held((lambda path: None) if is_ours else protecting()),
        host.zip_file(published.address, published.size) as archive,
    ):
        members = _chosen(corpus, _speakers(published, archive), names)
        missing = {e: path for e, path in members.items() if not _is_there(e, folder.path / path)}
        log.info("Licence: %s. Cite %s.", published.licence, published.citation)
        log.info(
            "%d files, of which %d (%s) are to be fetched",
            *(len(members), len(missing), megabytes(_bytes(missing))),
        )
        _check_room(folder.path, missing)
        if published.notes:
            _fetch_notes(host, *published.notes, folder)
        ordered = archive.in_order([*missing])
        for _, member in zip(track(missing, "Downloading"), ordered, strict=True):
            _extract(archive, member, missing[member], folder)
    return folder.path


def _published(corpus: str) -> Published:
    if fold(corpus) not in PUBLISHED:
        raise SettingsError(f"{corpus} cannot be downloaded; choose {' or '.join(PUBLISHED)}")
    return PUBLISHED[fold(corpus)]


def _speakers(published: Published, archive: RemoteZip) -> dict[str, Members]:
    found = {m["path"]: (e, m) for e in archive.infolist() if (m := published.match(e.filename))}
    speakers: dict[str, Members] = defaultdict(dict)
    for path, (member, match) in sorted(found.items()):
        # USC-TIMIT has each video once more with its sound, which serves only to fill a gap.
        copy = re.fullmatch(r"(.*)/avi_withaudio/(.*)_withaudio\.avi", path)
        if not (copy and all(f"{copy[1]}/{e}/{copy[2]}.{e}" in found for e in ("avi", "wav"))):
            speakers[fold(match["speaker"])][member] = path
    return dict(sorted(speakers.items()))


def _chosen(corpus: str, speakers: dict[str, Members], names: Sequence[str]) -> Members:
    wanted = list(speakers if "all" in map(fold, names) else map(fold, names))
    if unknown := [name for name in wanted if name not in speakers]:
        raise InputError(f"{corpus} has no speaker {unknown[0]}; --list shows those that it has")
    return {member: path for name in wanted for member, path in speakers[name].items()}


def _bytes(members: Members) -> int:
    return sum(each.compress_size for each in members)


def _is_there(member: zipfile.ZipInfo, path: Path) -> bool:
    if not path.is_file():
        return False
    if zlib.crc32(path.read_bytes()) != member.CRC:
        log.warning("%s: it differs from the corpus's, and is kept; delete it to get that", path)
    return True


def _check_room(folder: Path, members: Members) -> None:
    needed, free = sum(each.file_size for each in members), shutil.disk_usage(folder).free
    if needed > free:
        raise RunError(
            f"{folder}: the files take {megabytes(needed)}, and {megabytes(free)} are free; "
            "make room, or give fewer speakers"
        )


def _fetch_notes(host: Host, name: str, address: str, folder: OutputFolder) -> None:
    if not (folder.path / name).exists():
        content = host.read(address)
        try:
            json.loads(content)
        except ValueError as error:
            raise InputError(f"{address}: it is not {name}; repeat the command later") from error
        with folder.writing() as drafts:
            (drafts / name).write_bytes(content)


def _extract(archive: RemoteZip, member: zipfile.ZipInfo, path: str, folder: OutputFolder) -> None:
    """The file appears only once its CRC has been found right."""
    try:
        with folder.writing() as drafts, archive.open(member) as source:
            (drafts / path).parent.mkdir(parents=True)
            with (drafts / path).open("wb") as file:
                shutil.copyfileobj(source, file)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path}: it arrived damaged; repeat the command to resume") from error
