"""The groups of options that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter
from cyclopts.validators import Number

from mri_inv.core.spelling import pairs
from mri_inv.corpus.kind import known_kind

if TYPE_CHECKING:
    from mri_inv.core.per_kind import Kind as KnownKind
    from mri_inv.core.recording import Speaker
else:
    KnownKind = known_kind()

Word = Annotated[Literal["speaker"], Parameter(help="The word `speaker`.", show_choices=False)]
Name = Annotated[str, Parameter(help="The speaker's name, such as f1.")]
RunFolder = Annotated[
    Path, Parameter(help="The folder that `fit` wrote, its .zip, builtin or builtin-avatar.")
]
Head = Annotated[
    str | None, Parameter(name="--as", help="Whose head to use, if the run has several.")
]
Scheduler = Annotated[
    str | None, Parameter(help="The address of a Dask scheduler to share the work with.")
]
Folds = Annotated[int | None, Parameter(validator=Number(gte=1))]
Seeds = Annotated[
    str | None, Parameter(help="How many seeds to fit with, or several with commas between.")
]
Seed = Annotated[int, Parameter(validator=Number(gte=0, lt=2**32))]
Upright = Annotated[
    Literal["auto", "none"], Parameter(help="Turning a head upright; auto by default.")
]
Captions = Annotated[
    Literal["auto", "none"], Parameter(help="Erasing burnt-in writing; auto by default.")
]
Slow = Annotated[
    float,
    Parameter(validator=Number(gte=0.1, lte=100), help="Play a video this many times slower."),
]
Overwrite = Annotated[
    bool, Parameter(help="Replace an export or report that mri-inv wrote, and that is unchanged.")
]
Look = Annotated[
    Literal["sharp", "mean"], Parameter(help="Show sharp frames, or those of the least error.")
]
LongTable = Annotated[
    Path | None, Parameter(help="Write one long CSV, with a row for each frame and region.")
]
Tokens = Annotated[
    Path | None, Parameter(help="Write one CSV with a row for each phone token and region.")
]
Examples = Annotated[
    Path | None, Parameter(help="A folder of model words for the page, one audio file for each.")
]
Device = Annotated[str, Parameter(help="A torch device; auto is the best present.")]


@Parameter(name="*", group=Group("Recordings", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class CorpusOptions:
    corpus: Annotated[Path, Parameter(env_var="MRI_INV_CORPUS")] = Path()
    """The corpus: any level of its folders, or its zip."""
    target: KnownKind | None = None
    """Which to use if the speaker has both; mri by default."""
    exclude: str = ""
    """Recordings to leave out, with commas between; * stands for any letters."""
    fps: str | None = None
    """The frame rate, if the files lack it or get it wrong."""
    pixel_mm: float | None = None
    """The size of a pixel, if the files lack it or get it wrong."""
    sensors: str = ""
    """Which coil each EMA sensor is, if the files do not say: 7=UL,8=LL,3=T1 and so on."""

    def speaker(self, name: str) -> Speaker:
        from mri_inv.corpus.speaker import open_speaker

        return open_speaker(self.corpus, name, kind=self.target, **self.opening())

    def opening(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("fps", "pixel_mm", "exclude", "sensors")}


@Parameter(name="*", group=Group("Repairs", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    crop: str | None = None
    """auto, paper, full or X,Y,W,H. By default paper for USC-TIMIT's f1, and auto for others."""
    align: Literal["auto", "landmarks", "none"] | None = None
    """Head alignment; auto by default."""
    sync: Literal["auto", "none"] | None = None
    """Finding and correcting audio offsets; auto by default."""
    brightness: Literal["auto", "none"] | None = None
    """Matching brightness between files; auto by default."""
    upright: Upright | None = None
    captions: Captions | None = None
    landmarks: Path | None = None
    """A landmark file or CSV, instead of the one that the marking tool keeps."""
    offsets: Path | None = None
    """A CSV of recording,audio_offset, to set offsets by hand."""

    def given(self) -> dict[str, Any]:
        return _given(**vars(self))


@Parameter(name="*", group=Group("Training", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    out: Path | None = None
    """Where to save; by default a new folder under runs/."""
    split: Path | None = None
    """A CSV of recording,part, with optional start,end."""
    test_fraction: float | None = None
    """The share to test on, 50/460 by default; 0 leaves training and validation only."""
    regions: Path | None = None
    """A CSV of region,x1,y1,x2,y2, to place constriction traces by hand."""
    set: list[str] = field(default_factory=list)
    """KEY=VALUE, such as rbm.epochs=50. Repeat it for more; `mri-inv settings` lists the keys."""
    config: Path | None = None
    """A TOML file of settings. Flags overrule it."""
    seed: Seed = 0
    """The same seed gives the same run."""
    device: Device = "auto"

    def arguments(self, repairs: RepairOptions) -> dict[str, Any]:
        """The keyword arguments that `fit`, `compare` and `sweep` share."""
        from mri_inv.run.settings import overrule, read_settings

        flags = repairs.given() | _given(
            split=self.split, test_fraction=self.test_fraction, regions=self.regions
        )
        settings = overrule(
            read_settings(self.config) if self.config else {}, pairs(self.set) | flags
        )
        return {"out": self.out, "settings": settings, "seed": self.seed, "device": self.device}


@Parameter(name="*", group=Group("Output", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    slow: Slow = 1.0
    contours: bool = False
    """Draw the air-tissue contours on an MRI video."""
    view: Literal["both", "cutaway", "face"] = "both"
    """How to show the avatar."""
    look: Look = "sharp"
    overwrite: Overwrite = False

    def drawing(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "overwrite"}


@Parameter(name="*", group=Group("Page", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class PageOptions:
    port: Annotated[int, Parameter(validator=Number(gte=0, lt=2**16))] = 0
    """The port on this machine; 0 takes any free one."""
    no_browser: bool = False
    """Only print the page's address."""


def _given(**flags: object) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}
