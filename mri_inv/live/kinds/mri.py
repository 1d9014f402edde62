"""The page gets each MRI frame as a finished picture of the whole head."""

from mri_inv.live.kind import PICTURES, Pictures
from mri_inv.run.kinds.mri import ImageProfile


@PICTURES.register("mri")
def head_pictures(profile: ImageProfile) -> Pictures:
    # The strip under the picture is left off: the page has its own, sharper caption.
    paint, rest = profile.compositor().bare, profile.target.crop.of(profile.head)
    return Pictures({"size": paint(rest).shape[::-1]}, lambda frame: paint(frame).tobytes(), rest)
