"""MRI comes as video, as a stack of images in one file, or as a folder of images."""

from mri_inv.core.recording import Source
from mri_inv.core.target import ImageTarget
from mri_inv.corpus.file_group import FileGroup
from mri_inv.corpus.kind import FILES, Files
from mri_inv.corpus.layout import Layout
from mri_inv.corpus.roles import DICOM, STACK, VIDEO


@FILES.register("mri")
class MovieFiles(Files):
    target = ImageTarget
    suffixes = (*VIDEO, *DICOM, *STACK)
    called = "video"
    has_pixels = True

    def holds(self, source: Source, group: FileGroup, layout: Layout) -> bool:
        return source in (*group.series, *group.pictures) or super().holds(source, group, layout)
