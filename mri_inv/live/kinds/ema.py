"""The page gets each EMA frame as a pose of the avatar, which it draws itself."""

import numpy as np

from mri_inv.live.kind import PICTURES, Pictures
from mri_inv.run.kinds.ema import CoilProfile
from mri_inv.viz.avatar.anatomy import REGION_PLACES
from mri_inv.viz.region_names import name_places


@PICTURES.register("ema")
def avatar_poses(profile: CoilProfile) -> Pictures:
    return Pictures(
        name="avatar",
        whose="These are the movements of {speaker} in a generic head, not your anatomy.",
        setup={"rig": profile.rig.export()},
        encode=profile.rig.poses,
        widths=profile.rig.widths,
        places=REGION_PLACES,
        name_places=name_places(-REGION_PLACES),
        rest=np.full(profile.target.shape, np.nan),
    )
