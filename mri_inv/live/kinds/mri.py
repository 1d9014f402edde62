"""The page gets each MRI frame as grey levels, and sets it into the mean head."""

import numpy as np
import torch

from mri_inv.evaluation.regions import REGIONS
from mri_inv.live.kind import PICTURES, Pictures
from mri_inv.run.kinds.mri import ImageProfile
from mri_inv.viz.region_names import name_places


@PICTURES.register("mri")
def head_pictures(profile: ImageProfile) -> Pictures:
    tract, target = profile.tract, profile.target

    def widths(frames: torch.Tensor) -> torch.Tensor:
        if tract is None:
            return frames.new_full((frames.shape[0], len(REGIONS)), torch.nan)
        return tract.widths(frames.unflatten(1, target.shape))

    places = np.full((len(REGIONS), 2), np.nan)
    if tract:
        places = (profile.places + target.crop[:2] + 0.5) / profile.head.shape[::-1]
    return Pictures(
        name="MRI",
        whose="The anatomy is that of {speaker}, not yours.",
        setup={"head": profile.compositor().export()},
        encode=lambda frames: frames.clamp(0, 255).round().to(torch.uint8),
        widths=widths,
        places=places,
        name_places=name_places(places),
        rest=target.crop.of(profile.head),
    )
