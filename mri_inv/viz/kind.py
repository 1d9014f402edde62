"""What reports and checks say and draw for each kind of target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from mri_inv.core.per_kind import PerKind
from mri_inv.core.target import Target
from mri_inv.viz import kinds

if TYPE_CHECKING:  # A table in the terminal should not wait for matplotlib.
    from matplotlib.figure import Figure

    from mri_inv.preprocessing.repaired import RepairedSpeaker
    from mri_inv.viz.check_page import CheckPage
    from mri_inv.viz.results import HeadPicture, Report


class Measure(NamedTuple):
    heading: str
    meaning: str
    has_unit: bool = False


EXPLAINED = Measure(
    "Explained",
    "The share of the training mean's squared error that the model removes: 0 for the mean, "
    "1 for a perfect prediction.",
)
JITTER = Measure(
    "Jitter",
    "Frame-to-frame acceleration over that of the recording, whose noise counts too; above 1 "
    "is shakier.",
)


@dataclass(frozen=True)
class Presentation:
    """By default, that of named channels."""

    target: Target

    predicted: ClassVar[str] = "tracks"
    """As in "Speech to tracks"."""
    recorded: ClassVar[str] = "tracks"
    """As in "It has no recorded tracks"."""
    private: ClassVar[str] = "tracks"
    """As in "the participant's voice, tracks and file names"."""
    channel: ClassVar[str] = "channel"
    trajectories: ClassVar[str] = "trajectories"
    axes: ClassVar[str] = ""
    """Which way the channels point, for the caption of their figure."""
    measures: ClassVar[Mapping[str, Measure]] = {
        "rmse": Measure(
            "RMSE", "The mean over channels of each channel's RMSE. Lower is better.", has_unit=True
        ),
        "r": Measure("r", "Pearson correlation with the actual track, averaged over channels."),
        "explained": EXPLAINED,
        "jitter": JITTER,
    }
    """Those of its `Scoring`, in the order of a table's columns, the headline error first."""
    details: ClassVar[tuple[str, ...]] = ("channels", "times")
    """The tables that go with the results, by the stem of their files."""

    video_panels: ClassVar[str] = ""
    """What a video with recorded frames shows where."""
    without_tract: ClassVar[str] = ""
    """Why the vocal tract's shape is not scored, if it usually is."""

    @property
    def extent(self) -> str:
        """The size of a frame, in words."""
        return f"{len(self.target.channels)} channels"

    @property
    def error_heading(self) -> str:
        return f"RMSE ({self.target.unit})"

    def error_figures(self, report: Report) -> dict[str, Callable[[], Figure]]:
        """How to draw where in a frame the errors lie, by the stem of the figure's files."""
        return {}

    def prediction_figures(self, report: Report) -> dict[str, Callable[[], Figure]]:
        """The same for a stretch of the predictions."""
        from mri_inv.viz.line_figures import trajectory_figure

        return {"trajectories": partial(trajectory_figure, report, self.target.channels)}

    def heads(self, found: RepairedSpeaker) -> list[HeadPicture]:
        """The mean images that a private report shows."""
        return []

    def facts(self, found: RepairedSpeaker) -> dict[str, str]:
        """Further lines about the data. They may be sent, so they name no recording."""
        return {}

    def check_summary(self, found: RepairedSpeaker) -> dict[str, Any]:
        """Further keys for `check --json`."""
        return {}

    def check_notes(self, summary: Mapping[str, Any]) -> Sequence[str]:
        """Those keys in words."""
        return []

    def illustrated(self, page: CheckPage, found: RepairedSpeaker) -> CheckPage:
        """The page of `check`, with any pictures."""
        return page


PRESENTATION = PerKind[type[Presentation]](kinds, default=Presentation)


def presentation_of(target: Target) -> Presentation:
    return PRESENTATION[target.kind](target)
