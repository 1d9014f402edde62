"""What a report shows: the results of one or more models on one speaker."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mri_inv.core.example import Trial
from mri_inv.core.figure import ModelFigure
from mri_inv.core.recording import Problem
from mri_inv.core.target import Crop, Target
from mri_inv.evaluation.baseline import caution
from mri_inv.evaluation.comparison import Difference
from mri_inv.evaluation.metrics import Scores
from mri_inv.evaluation.published import Published
from mri_inv.viz.kind import Presentation, presentation_of

if TYPE_CHECKING:
    from mri_inv.evaluation.closures import ClosureScores
    from mri_inv.evaluation.tract import TractScores

BASELINE = "mean"
"""The name of the entry that always predicts the training mean."""

PAGE = "report.html"
PRIVATE_PAGE = "report-private.html"
PRIVATE = "private"
"""The folder of the videos, figures and tables that hold the speaker's voice, scans or names."""

_OWN_FIGURES = {
    *("errors", "heatmaps", "frames", "contours"),
    *("trajectories", "constrictions", "curves", "heads"),
}


@dataclass(frozen=True)
class ModelResult:
    """One model. Without test data it has no `scores` and no `trials`."""

    name: str
    scores: Scores | None = None
    trials: Sequence[Trial] = ()
    curves: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    """For each training stage, the `train` and `valid` loss of each epoch."""
    figures: Sequence[ModelFigure] = ()
    video: Path | None = None
    """An MP4 to embed."""
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    """Per second of audio."""
    tract: TractScores | None = None
    closures: ClosureScores | None = None
    beats_mean: bool | None = None
    refitted: bool = False
    """Whether it also learnt from the validation data."""


@dataclass(frozen=True)
class HeadPicture:
    """A recording's `(H, W)` mean image, with its `(5, 2)` landmarks as x and y."""

    name: str
    image: np.ndarray
    points: np.ndarray | None
    crop: Crop


@dataclass(frozen=True)
class Report:
    """Entries that were tested on the same trials, and how the data was prepared."""

    speaker: str
    simulated: bool
    target: Target
    entries: Sequence[ModelResult]
    differences: Sequence[Difference] = ()
    heads: Sequence[HeadPicture] = ()
    problems: Sequence[Problem] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    published: Published | None = None
    """A paper's figures for this very speaker."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """What the sendable report calls each recording. Only a private report has any."""
    anonymous: bool = False
    """It is to be sent, so nothing that was recorded may be drawn."""
    methods: Sequence[str] = ()
    """A paragraph, and then its references."""
    folds: int = 1
    seeds: int = 1

    @property
    def presentation(self) -> Presentation:
        return presentation_of(self.target)

    @property
    def scores(self) -> dict[str, Scores]:
        """The scores of the entries that have them, by name."""
        return {entry.name: entry.scores for entry in self.entries if entry.scores}

    @property
    def cautions(self) -> list[str]:
        """A sentence for each model that does no better than the mean."""
        poor = (entry.name for entry in self.entries if entry.beats_mean is False)
        return [caution(name, self.target) for name in poor]

    @property
    def models(self) -> Sequence[ModelResult]:
        """The entries whose predictions are worth drawing: not the baseline, unless it is alone."""
        return [entry for entry in self.entries if entry.name != BASELINE] or self.entries

    @property
    def model_figures(self) -> dict[str, tuple[str, ModelFigure]]:
        """The figures that models add, with each model's name, by the stem of their files."""
        added = [(entry.name, figure) for entry in self.entries for figure in entry.figures]
        stems: dict[str, tuple[str, ModelFigure]] = {}
        for model, figure in added:
            stem = re.sub(r"\W+", "-", figure.name)
            taken = stem in stems or stem in _OWN_FIGURES
            if not (self.anonymous and figure.private):
                stems[re.sub(r"\W+", "-", f"{model}-{stem}") if taken else stem] = model, figure
        return stems
