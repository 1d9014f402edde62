"""What is missing, short, out of sync or moved in a speaker's recordings."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mri_inv.core.errors import InputError
from mri_inv.core.outputs import OutputFile
from mri_inv.core.progress import log
from mri_inv.core.recording import Problem, Speaker
from mri_inv.corpus.protection import protecting
from mri_inv.landmarks.head import MeanHead
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.findings import worst_first
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.kind import preparation_of
from mri_inv.preprocessing.offsets import describe_clock
from mri_inv.preprocessing.prepare import divided, labelled_spans
from mri_inv.preprocessing.repair import repair_speaker
from mri_inv.preprocessing.repaired import RepairedSpeaker
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.folder import RUNS, check_cache, file_stem, first_free
from mri_inv.viz.kind import Presentation, presentation_of
from mri_inv.viz.table import Table

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, repr=False)
class Check:
    """Get one from `check`."""

    repaired: RepairedSpeaker
    split: str | None = None
    """How `fit` would divide the recordings."""
    refusal: str | None = None
    """Why `fit` would stop, if it would."""

    def __repr__(self) -> str:
        found = self.repaired
        counts = f"{len(found.with_sound)} usable recordings, {len(found.problems)} findings"
        return f"<Check of {found.speaker.name}: {counts}>"

    def _repr_html_(self) -> str:
        from mri_inv.viz.notebook import inline

        return inline(repr(self), [self._table()])

    def to_frame(self) -> pandas.DataFrame:
        """`recordings()` as a frame."""
        import pandas

        return pandas.DataFrame(self.recordings())

    def recordings(self) -> list[dict[str, Any]]:
        """One row for each recording and each stray file, ready for JSON. None is unknown."""
        found, infos = self.repaired, self._infos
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
        speaker = self.repaired.speaker
        result = {"speaker": speaker.name, "simulated": speaker.simulated}
        result |= self._presentation.check_summary(self.repaired)
        problems = [
            {"recording": each.recording, "outcome": each.outcome, "message": each.message}
            for each in worst_first(self.repaired.problems)
        ]
        verdict = {"refusal": self.refusal, "split": self.split, "problems": problems}
        return result | verdict | {"recordings": self.recordings()}

    def table(self) -> str:
        """The recordings and the findings, as the command prints them."""
        from mri_inv.viz.terminal import as_text

        return as_text(self._table())

    def _table(self) -> Table:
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
        notes += self._presentation.check_notes(summary)
        title = f"Speaker {summary['speaker']}" + (" (simulated)" if summary["simulated"] else "")
        return Table(title, ["Recording", *(name for name, _ in columns.values())], rows, notes)

    def write_page(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the self-contained page with pictures, by default under `runs/`.

        It replaces an earlier such page, and nothing else.
        """
        from mri_inv.viz.check_page import CheckPage, CheckRow, write_check_page

        file = page_file(self.repaired.speaker, Path(path) if path else None)
        found, infos, rows = self.repaired, self._infos, []
        for row in self.recordings():
            for key in ("problems", "rate_correction", "jumps"):
                del row[key]
            info = infos.get(row["name"])
            rows.append(CheckRow(**row, retimed=describe_clock(info) if info else ""))
        speaker, problems = found.speaker, worst_first(found.problems)
        page = CheckPage(speaker.name, speaker.simulated, rows, problems, refusal=self.refusal)
        page = self._presentation.illustrated(page, found)
        with file.writing() as draft:
            write_check_page(draft, page)
        log.info("Page: %s", file.path)
        return file.path

    @property
    def _presentation(self) -> Presentation:
        return presentation_of(self.repaired.target)

    @property
    def _infos(self) -> dict[str, RecordingInfo]:
        read = (*self.repaired.recordings, *self.repaired.set_aside)
        return {checked.info.name: checked.info for checked in read}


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

    def checked(path: Path) -> OutputFile:
        file = OutputFile(path, "check page", protected, overwrite=True)
        file.check()
        return file

    default = RUNS / f"{file_stem(speaker.name, 'check')}.html"
    return checked(path) if path else first_free(default, checked)


def heads(
    speaker: Speaker, settings: DataSettings = DataSettings()
) -> tuple[list[MeanHead], list[Problem]]:
    """The mean images that landmarks are marked on, and why any recording has none."""
    check_cache(protecting(speaker))
    return preparation_of(speaker).heads(speaker, settings, Cache())


def _facts(info: RecordingInfo | None) -> dict[str, Any]:
    return {
        "frames": info and info.frames,
        "audio_seconds": info and info.audio_seconds,
        "audio_offset": info and info.audio_offset,
        "offset_confidence": info and info.offset_confidence,
        "head_shift": info and info.head_shift,
        "fps": float(info.fps) if info else None,
        "offset_correction": info.clock.usual_shift(info.seconds) if info else 0.0,
        "sync": info.sync if info else None,
        "rate_correction": info.stretch if info else 1.0,
        "jumps": [jump._asdict() for jump in info.jumps] if info else [],
    }
