"""The page gets each MRI frame as a finished picture of the whole head."""

from mri_inv.live.kind import PICTURES, Pictures
from mri_inv.run.kinds.mri import ImageProfile
from mri_inv.viz.video import Compositor


@PICTURES.register("mri")
def head_pictures(profile: ImageProfile) -> Pictures:
    compositor = Compositor(profile.head, profile.target.crop)
    rest = profile.target.crop.of(profile.head)
    width = compositor.picture(rest).shape[1]
    # The strip under the picture is left off: the page has its own, sharper caption.
    height = width * profile.head.shape[0] // profile.head.shape[1]
    return Pictures(
        {"size": [width, height]}, lambda frame: compositor.picture(frame)[:height].tobytes(), rest
    )
