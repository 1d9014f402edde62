"""The USC 75-speaker corpus (Lim et al. 2021): read and free speech in MRI at 83.28 fps.

Get it from figshare, item 13725546 (CC BY 4.0). The videos alone will do, as they have sound.
"""

from mri_inv.corpus.layout import Layout

LAYOUT = Layout(
    name="usc75",
    stems=r"(?P<take>(?P<speaker>sub\d{3})_2drt_\d\d_(?P<text>.+?)(_r\d)?)(_video|_audio)?",
    movements=(".mp4",),
    subfolders="2drt",
    pixel_mm=2.4,
)
