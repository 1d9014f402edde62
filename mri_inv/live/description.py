"""What the page is told of a run, wherever its model runs."""

from collections.abc import Iterable
from typing import Any

import torch

from mri_inv.evaluation.closures import closed_below
from mri_inv.evaluation.regions import REGIONS
from mri_inv.features.phones import IPA, PHONES, RATE
from mri_inv.features.voice import FAR
from mri_inv.live.kind import Pictures
from mri_inv.live.takes import MAX_BYTES, MAX_SECONDS
from mri_inv.run.run import Run
from mri_inv.viz.region_names import spoken


def describe(
    run: Run, pictures: Pictures, examples: Iterable[str], look_ahead: float, *, speaker: str
) -> dict[str, Any]:
    """Ready for JSON, in which NaN is null. An empty `speaker` goes unnamed."""
    rest = pictures.encode(torch.tensor(pictures.rest, dtype=torch.float32).reshape(1, -1))
    regions = zip(REGIONS, pictures.places.tolist(), pictures.name_places.tolist(), strict=True)
    unit, builtin = run.profile.width_unit, run.profile.builtin
    return {
        "title": f"Speech to {pictures.name}" + (f": {speaker}" if speaker and not builtin else ""),
        "caption": _caption(run, pictures, speaker),
        "doubtful": (run.manifest.simulated and not builtin) or run.manifest.beats_mean is False,
        "fps": float(run.target.fps),
        "firstTime": float(run.target.times(1)[0]),
        "lookAhead": look_ahead,
        "rest": rest[0].tolist(),
        "regions": [{"name": spoken(name), "place": at, "label": to} for name, at, to in regions],
        "unit": unit,
        "closed": closed_below(unit),
        "phones": [IPA.get(each, "") for each in PHONES],
        "phoneRate": RATE,
        "far": FAR,
        "maxSeconds": MAX_SECONDS,
        "maxBytes": MAX_BYTES,
        "examples": list(examples),
        **pictures.setup,
    }


def _caption(run: Run, pictures: Pictures, speaker: str) -> str:
    if run.profile.builtin:
        return (
            "This head is a model, not yours. "
            "It makes the English sounds that are nearest to what it hears."
        )
    if run.manifest.simulated:
        return (
            "Simulated speaker: this model has only heard the phantom, and will misread a real "
            "voice."
        )
    whose = pictures.whose.format(speaker=f"the training speaker {speaker}".strip())
    useless = " In its tests, this model did no better than a still picture."
    return f"Predicted from sound. {whose}" + useless * (run.manifest.beats_mean is False)
