"""The folder of a joint run, which holds a whole run for each speaker's head."""

from dataclasses import dataclass
from pathlib import Path

from mri_inv.core.errors import RunError
from mri_inv.corpus.sources import fold
from mri_inv.run.folder import file_stem
from mri_inv.run.manifest import read_record

JOINT = "joint.json"

Scores = dict[str, dict[str, dict[str, float]]]
"""By voice, head and region: the correlation of the predicted and the actual widths."""


@dataclass(frozen=True)
class JointRecord:
    speakers: list[str]
    held_out: Scores


def head_folder(joint: Path, speaker: str) -> Path:
    return joint / "heads" / file_stem(speaker)


def head_folders(joint: Path) -> dict[str, Path]:
    """By speaker. There are none if it is no finished joint run."""
    speakers = read_record(joint / JOINT, JointRecord).speakers if (joint / JOINT).is_file() else []
    return {name: head_folder(joint, name) for name in speakers}


def chosen_head(folder: Path, speaker: str | None) -> Path:
    """That speaker's folder in a joint run. Any other run is its own."""
    if not (heads := head_folders(folder)):
        return folder
    if found := [path for name, path in heads.items() if fold(name) == fold(speaker or "")]:
        return found[0]
    fault = f"it has no head of {speaker}" if speaker else "it has several heads"
    raise RunError(f"{folder}: {fault}; give --as one of {', '.join(heads)}")
