"""The corpora that can be downloaded: where they lie, and on what terms."""

import re
from dataclasses import dataclass

from mri_inv.corpus.layouts import usc75


@dataclass(frozen=True)
class Published:
    """A zip on a public host."""

    address: str
    size: int
    members: str
    """A pattern for those that are used. Its group `path` says where one is put, and can never
    lead out of a folder; `speaker` says whose it is."""
    interval: float
    """Seconds from one request to the next, as the host asks."""
    licence: str
    citation: str
    notes: tuple[str, str] | None = None
    """The name and the address of a JSON file about its recordings."""

    def match(self, member: str) -> re.Match[str] | None:
        return re.fullmatch(f"(?:.*/)?{self.members}", member, re.ASCII | re.IGNORECASE)


PUBLISHED = {
    "usc75": Published(
        "https://ndownloader.figshare.com/files/26416990",
        size=2_552_272_426,
        members=r"(?P<path>(?P<speaker>sub\d{3})/2drt/video/[\w-]+\.mp4)",
        interval=1,
        licence="CC BY 4.0",
        citation="Lim et al. 2021, A multispeaker dataset of raw and reconstructed speech "
        "production real-time MRI video and 3D volumetric images, Scientific Data 8, 187",
        notes=(usc75.NOTES, "https://ndownloader.figshare.com/files/26388150"),
    ),
    "usc-timit": Published(
        "https://zenodo.org/api/records/19422914/files/USC-TIMIT.zip/content",
        size=8_500_806_073,
        members=r"(?P<path>(?:MRI|EMA)/Data/(?P<speaker>[FM]\d)"
        r"/(?:avi|avi_withaudio|mat|wav|trans)/[\w-]+\.(?:avi|mat|wav|trans))",
        interval=3600 / 2000,
        licence="CC BY 4.0",
        citation="Narayanan et al. 2014, Real-time magnetic resonance imaging and electromagnetic "
        "articulography database for speech production research, JASA 136, 1307",
    ),
}
