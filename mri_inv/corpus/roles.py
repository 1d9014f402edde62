"""What a file is for, by its suffix. Of two files with one name, the earlier suffix is used."""

from mri_inv.core.recording import Source
from mri_inv.corpus.sources import byte_count, first_bytes, reading, suffix

VIDEO: tuple[str, ...] = (".avi", ".mkv", ".mov", ".mp4", ".m4v", ".webm", ".mpg", ".mpeg", ".wmv")
VIDEO += (".flv", ".mts", ".m2ts", ".3gp")
TIFF = (".tif", ".tiff")
NIFTI = (".nii", ".nii.gz")
STACK = (*TIFF, ".npy", ".h5", ".hdf5", ".mat", *NIFTI)
DICOM = (".dcm", ".ima", ".dicom")
TABLES = (".csv", ".tsv")
AUDIO: tuple[str, ...] = (".wav", ".flac", ".sph", ".aif", ".aiff", ".m4a", ".mp3", ".ogg", ".opus")
AUDIO += (".w64", ".rf64", ".bwf", ".aifc", ".caf", ".au", ".aac", ".wma", ".oga", ".mka")
LABELS = (".trans", ".textgrid", ".lab", ".phn", ".ctm")
LABEL_TABLES = (*TABLES, ".txt")
"""These are labels only under the name of a recording whose movement is another file."""


def is_dicom(source: Source) -> bool:
    """Scanners often name their files by a number alone, so those are told by their first bytes."""
    if suffix(source) in DICOM:
        return True
    unnamed = not suffix(source)[1:].isalpha()
    if not (unnamed and source.is_file() and byte_count(source)):
        return False
    with reading(source, "a file"):
        return first_bytes(source, 132).endswith(b"DICM")
