"""Figures quoted from the two papers. They come from other test sets, and are no test of a run."""

from dataclasses import dataclass

from mri_inv.core.per_kind import Kind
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


PUBLISHED: dict[Kind, Published] = {
    "mri": Published(
        source="Li et al. 2015, Table 2",
        data="USC-TIMIT f1",
        errors={"gmm": 18.48, "arch1": 17.76, "arch2": 17.74},
        predict_seconds={},
        remark="Its average RMSE is read here as the mean of per-pixel RMSEs.",
    ),
    "ema": Published(
        source="Wu et al. 2014, Tables 5-7",
        data="MNGU0",
        errors={"linear": 1.92, "gmm": 2.14, "ann": 1.04, "dnn": 0.447},
        predict_seconds={"linear": 2 / 500, "gmm": 200 / 500, "ann": 7 / 500, "dnn": 12 / 500},
        remark="Its GMM is diagonal, and its DNN is 3 x 400 (0.67 mm with 3 x 100).",
    ),
}


def published_for(speaker: Speaker) -> Published | None:
    """The paper that used this very speaker. Errors on anyone else's recordings do not compare."""
    used = {
        "mri": speaker.layout == "usc-timit" and speaker.name.lower() == "f1",
        "ema": speaker.layout == "mngu0",
    }
    return PUBLISHED[speaker.kind] if used[speaker.kind] and not speaker.simulated else None
