"""The page gets each EMA frame as a pose of the avatar, which it draws itself."""

import numpy as np

from mri_inv.live.kind import PICTURES, Pictures
from mri_inv.run.kinds.ema import CoilProfile


@PICTURES.register("ema")
def avatar_poses(profile: CoilProfile) -> Pictures:
    rig, rest = profile.rig, np.full(profile.target.shape, np.nan)
    return Pictures({"rig": rig.export()}, lambda frame: rig.pose(frame).tobytes(), rest)
