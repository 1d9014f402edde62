"""What to tell the user about files that are not read."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.roles import AUDIO, LABELS, is_dicom
from mri_inv.corpus.sources import PICTURES, suffix

_KINDS_SHOWN = 6
_FOLDER = (
    "put each recording's DICOM images or numbered frames in a folder that lies beside its sound "
    "and has the same name"
)
_CURES = {
    kind: cure
    for kinds, cure in {
        ".nrrd .nhdr .mha .mhd .mnc .mgz .par .rec .hdr .img": "convert to NIfTI or DICOM",
        ".mrd .cfl .7": "reconstruct the frames, and save them as NIfTI, HDF5 or NPY",
        ".gif .ogv .ts .vob .mxf .dv .rm .y4m": "convert to MP4 or AVI with ffmpeg",
        ".npz .pkl .pt": "save the frames as one NPY array",
        ".wv .ape .ac3 .nsp .sd2 .pcm": "convert to WAV",
        ".eaf .exb .trs": "export the phones as a TextGrid",
        ".xlsx .xls .ods .c3d": "if they are coil tracks or labels, save them as CSV",
        ".amp": "compute the positions with Carstens's CalcPos, which writes .pos",
        ".zip .tar .gz .tgz .7z .rar": "unpack them",
    }.items()
    for kind in kinds.split()
}


def looks_like_data(source: Source) -> bool:
    return suffix(source) in _CURES


def cure_for(source: Source) -> str:
    with suppress(InputError):
        if suffix(source) in PICTURES or is_dicom(source):
            return _FOLDER
    if suffix(source) in (*AUDIO, *LABELS):
        return "add the video or coil track of the same name"
    return _CURES.get(suffix(source), "docs/corpora.md lists the formats that are read")


def by_suffix(files: Iterable[Source]) -> list[list[Source]]:
    """The files of each kind: first those that look like data, and then the most numerous."""
    kinds = defaultdict(list)
    for file in files:
        kinds[suffix(file)].append(file)
    return sorted(kinds.values(), key=lambda kind: (not looks_like_data(kind[0]), -len(kind)))


def counted(kind: list[Source]) -> str:
    """Such as "take1.nrrd and 2 more .nrrd files"."""
    more = f"{len(kind) - 1} more {suffix(kind[0]) or 'such'} file{'s' * (len(kind) > 2)}"
    return kind[0].name if len(kind) == 1 else f"{kind[0].name} and {more}"


def passed_over(files: Iterable[Source]) -> str:
    """The kinds of `files` in one phrase, with what would make each usable."""
    kinds = by_suffix(files)
    cures = defaultdict(list)
    for kind in kinds[:_KINDS_SHOWN]:
        cures[cure_for(kind[0])].append(counted(kind))
    more = ["other kinds"] if len(kinds) > _KINDS_SHOWN else []
    return ", ".join([*(f"{', '.join(names)} ({cure})" for cure, names in cures.items()), *more])
