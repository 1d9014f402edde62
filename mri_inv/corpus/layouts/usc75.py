"""The USC 75-speaker corpus (Lim et al. 2021): read and free speech in MRI at 83.28 fps.

Get it from figshare, item 13725546 (CC BY 4.0). The videos alone will do, as they have sound.
So will `recon/` with `audio/`.
"""

from fractions import Fraction

from mri_inv.corpus.layout import Layout

FPS = Fraction(65040, 781)
"""Two spiral arms of 6.004 ms to a frame, as the videos spell it. `recon/` does not state it."""
FRAME_SHAPE = (84, 84)

LAYOUT = Layout(
    name="usc75",
    stems=(
        r"(?!.*_raw$)(?P<recording>(?P<speaker>sub\d{3})_2drt_\d\d_(?P<text>.+?)(_r\d)?)"
        r"(_video|_audio|_recon)?"
    ),
    movements=(".mp4", ".h5"),
    subfolders="2drt",
    pixel_mm=2.4,
)
