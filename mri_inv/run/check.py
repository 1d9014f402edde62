"""What is missing, short, out of sync or moved in a speaker's recordings."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.outputs import OutputFile
from mri_inv.core.progress import log
from mri_inv.core.recording import Problem, Speaker
from mri_inv.core.target import ImageTarget
from mri_inv.corpus.protection import protecting
from mri_inv.landmarks.align import register_heads
from mri_inv.landmarks.head import Head
from mri_inv.preprocessing import images
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.crop import motion_share
from mri_inv.preprocessing.findings import worst_first
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.kind import preparation_of
from mri_inv.preprocessing.offsets import describe_clock
from mri_inv.preprocessing.prepare import divided, labelled_spans
from mri_inv.preprocessing.repair import repair_speaker
from mri_inv.preprocessing.repaired import RepairedSpeaker
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.folder import RUNS, check_cache, file_stem, first_free


@dataclass(frozen=True)
class Check:
    """Get one from `check`."""

    repaired: RepairedSpeaker
    split: str | None = None
    """How `fit` would divide the recordings."""
    refusal: str | None = None
    """Why `fit` would stop, if it would."""

    def recordings(self) -> list[dict[str, Any]]:
        """One row for each recording and each stray file, ready for JSON. None is unknown."""
        found = self.repaired
        infos = {
            checked.info.name: checked.info for checked in (*found.recordings, *found.set_aside)
        }
        names = {each.name for each in found.speaker.recordings}
        names |= {problem.recording for problem in found.problems}
        problems = worst_first(found.problems)
        return [
            {"name": name}
            | _facts(infos.get(name))
            | {"problems": [each.message for each in problems if each.recording == name]}
            for name in sorted(names)
        ]

    def summary(self) -> dict[str, Any]:
        """What `check --json` prints."""
        speaker, target = self.repaired.speaker, self.repaired.target
        result = {"speaker": speaker.name, "simulated": speaker.simulated}
        if isinstance(target, ImageTarget):
            share = motion_share(self._pooled()[1], target.crop)
            result |= {"crop": list(target.crop), "motion_share": round(share, 3)}
        problems = [
            {"recording": each.recording, "outcome": each.outcome, "message": each.message}
            for each in worst_first(self.repaired.problems)
        ]
        verdict = {"refusal": self.refusal, "split": self.split, "problems": problems}
        return result | verdict | {"recordings": self.recordings()}

    def table(self) -> str:
        from mri_inv.viz.tables import Table
        from mri_inv.viz.terminal import as_text

        summary = self.summary()
        columns = {
            "frames": ("Frames", "{}"),
            "fps": ("fps", "{:.2f}"),
            "audio_seconds": ("Audio (s)", "{:.1f}"),
            "sync": ("Sync", "{}"),
            "audio_offset": ("Sound late by (s)", "{:+z.2f}"),
            "head_shift": ("Head shift (px)", "{:.2f}"),
        }
        rows = [
            [row["name"]]
            + [
                "?" if row[key] is None else form.format(row[key])
                for key, (_, form) in columns.items()
            ]
            for row in summary["recordings"]
        ]
        notes = [f"`fit` would stop: {self.refusal}"] if self.refusal else []
        notes += [f"{each.outcome} {each}" for each in worst_first(self.repaired.problems)]
        notes = notes or ["No problems found."]
        notes += [f"Split {self.split}."] if self.split else []
        if "crop" in summary:
            crop = ",".join(map(str, summary["crop"]))
            notes.append(f"The crop {crop} holds {summary['motion_share']:.0%} of the motion.")
        title = f"Speaker {summary['speaker']}" + (" (simulated)" if summary["simulated"] else "")
        return as_text(
            Table(title, ["Recording", *(name for name, _ in columns.values())], rows, notes)
        )

    def write_page(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the self-contained page with pictures, by default under `runs/`.

        It replaces an earlier such page, and nothing else.
        """
        from mri_inv.viz.check_page import CheckPage, CheckRow, write_check_page

        file = page_file(self.repaired.speaker, Path(path) if path else None)
        found, target = self.repaired, self.repaired.target
        recordings = {
            checked.info.name: checked for checked in (*found.recordings, *found.set_aside)
        }
        pictures: dict[str, Any] = {}
        left: dict[str, float] = {}
        if isinstance(target, ImageTarget):
            pairs = self._repaired()
            before = [
                checked.mean * checked.info.gain + checked.info.black
                for checked in found.recordings
            ]
            mean, deviation = self._pooled()
            pictures = {
                "crop": target.crop,
                "motion_share": motion_share(deviation, target.crop),
                "mean": mean,
                "deviation": deviation,
                "spread_before": np.std(before, 0),
                "spread_after": np.std([pair[0] for pair in pairs], 0),
            }
            left = _shifts_left(found, pairs)
        rows = []
        for row in self.recordings():
            name = row.pop("name")
            checked = recordings.get(name)
            for key in ("problems", "rate_correction", "jumps"):
                del row[key]
            row["retimed"] = describe_clock(checked.info) if checked else ""
            if checked and pictures:
                points = np.array(checked.info.landmarks) if checked.info.landmarks else None
                row |= {"image": checked.mean * checked.info.gain, "points": points}
            rows.append(CheckRow(name, head_shift_after=left.get(name), **row))
        page = CheckPage(
            found.speaker.name,
            found.speaker.simulated,
            rows,
            worst_first(found.problems),
            refusal=self.refusal,
            **pictures,
        )
        with file.writing() as draft:
            write_check_page(draft, page)
        log.info("Page: %s", file.path)
        return file.path

    def _repaired(self) -> list[np.ndarray]:
        return [images.repaired(s.info, s.mean, s.deviation) for s in self.repaired.recordings]

    def _pooled(self) -> tuple[np.ndarray, np.ndarray]:
        return images.pooled(
            self._repaired(), [checked.info.frames for checked in self.repaired.recordings]
        )


def check(speaker: Speaker, data: DataSettings | None = None) -> Check:
    """Run the checks and work out the repairs that `fit` would. Video without sound will do."""
    check_cache(protecting(speaker))
    data = data or DataSettings()
    found, spans = labelled_spans(repair_speaker(speaker, data, Cache()))
    try:
        dataset = divided(found, spans, data)
    except InputError as error:
        return Check(found, refusal=str(error))
    return Check(dataset.repaired, dataset.split.describe())


def page_file(speaker: Speaker, path: Path | None) -> OutputFile:
    """The place for a speaker's page, if it may be written: `path`, or a free one under `runs/`."""
    protected = protecting(speaker)

    def take(path: Path) -> OutputFile:
        file = OutputFile(path, "check page", protected, overwrite=True)
        file.check()
        return file

    default = RUNS / f"{file_stem(speaker.name, 'check')}.html"
    return take(path) if path else first_free(default, take)


def heads(
    speaker: Speaker, settings: DataSettings = DataSettings()
) -> tuple[list[Head], list[Problem]]:
    """The mean images that landmarks are marked on, and why any recording has none."""
    check_cache(protecting(speaker))
    return preparation_of(speaker).heads(speaker, settings, Cache())


def _facts(info: RecordingInfo | None) -> dict[str, Any]:
    names = ("frames", "audio_seconds", "audio_offset", "offset_confidence", "head_shift")
    return {name: getattr(info, name, None) for name in names} | {
        "fps": float(info.fps) if info else None,
        "offset_correction": info.clock.usual_shift(info.seconds) if info else 0.0,
        "sync": info.sync if info else None,
        "rate_correction": info.stretch if info else 1.0,
        "jumps": [jump._asdict() for jump in info.jumps] if info else [],
    }


def _shifts_left(found: RepairedSpeaker, pairs: list[np.ndarray]) -> dict[str, float]:
    """How far apart the aligned heads still lie, by registering them once more."""
    infos = [checked.info for checked in found.recordings]
    if not any(info.alignment for info in infos):
        return {}
    after = [Head(info.name, info.digest, *pair) for info, pair in zip(infos, pairs, strict=True)]
    reference, motions = register_heads(after)
    centre = np.append(reference.centre, 1)
    return {name: float(np.linalg.norm(each @ centre - centre)) for name, each in motions.items()}
