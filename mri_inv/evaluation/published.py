"""Figures quoted from a paper. They come from other test sets, and are no test of a run."""

from dataclasses import dataclass

from mri_inv.core.recording import Speaker


@dataclass(frozen=True)
class Published:
    """One paper's results, under the names that its models have here."""

    source: str
    data: str
    errors: dict[str, float]
    """The headline error: mean per-pixel RMSE in grey levels, or mean channel RMSE in mm."""
    predict_seconds: dict[str, float]
    """Computing time per second of audio, features excluded, on the authors' hardware."""
    remark: str
    layout: str
    speaker: str | None = None
    """Whose recordings it used, in lower case; None if the corpus has only one speaker."""

    def used(self, speaker: Speaker) -> bool:
        """Errors on anyone else's recordings do not compare with these."""
        same = speaker.layout == self.layout and self.speaker in (None, speaker.name.lower())
        return same and not speaker.simulated
