"""The USC 75-speaker corpus (Lim et al. 2021): read and free speech in MRI at 83.28 fps.

Get it from figshare, item 13725546 (CC BY 4.0). The videos alone will do, as they have sound.
So will `recon/` with `audio/`.
"""

import json
import re
from fractions import Fraction

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Source
from mri_inv.corpus.layout import Layout
from mri_inv.corpus.sources import fold, parent

FPS = Fraction(65040, 781)
"""Two spiral arms of 6.004 ms to a frame, as the videos spell it. `recon/` does not state it."""
FRAME_SHAPE = (84, 84)
NOTES = "metafile_public_20210129.json"

_POOR_AUDIO = re.compile(
    r"(poor|bad)\W+(quality\W+(of\W+)?)?audio|audio\W+(quality\W+)?(is\W+)?(poor|bad)"
    r"|noise\W+cancel\w*\W+(\w+\W+)?fail|fail\w*\W+(\w+\W+){0,2}noise\W+cancel",
    re.IGNORECASE,
)


def _poor_audio(folder: Source) -> dict[str, str]:
    """From the corpus's notes, if they lie in the speaker's folder or up to two above it."""
    places = (each / NOTES for each in (folder, parent(folder), parent(parent(folder))))
    if not (path := next((each for each in places if each.is_file()), None)):
        return {}
    try:
        speakers = json.loads(path.read_bytes()).values()
        return {
            fold(task["prefix"]): f"{NOTES} notes poor audio in it"
            for speaker in speakers
            for task in speaker["task"]
            if any(_POOR_AUDIO.search(str(value)) for value in task.values())
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: it is damaged; delete it, or download it again") from error


LAYOUT = Layout(
    name="usc75",
    stems=(
        r"(?!.*_raw$)(?P<recording>(?P<speaker>sub\d{3})_2drt_\d\d_(?P<text>.+?)(_r\d)?)"
        r"(_video|_audio|_recon)?"
    ),
    movements=(".mp4", ".h5"),
    subfolders="2drt",
    pixel_mm=2.4,
    faulty=_poor_audio,
)
