"""MRI is shown as pictures: frames, a map of the errors, and the head with its crop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mri_inv.core.target import ImageTarget
from mri_inv.preprocessing import images
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.crop import motion_share
from mri_inv.preprocessing.repaired import RepairedSpeaker
from mri_inv.viz.kind import EXPLAINED, JITTER, PRESENTATION, Measure, Presentation
from mri_inv.viz.results import HeadPicture, Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mri_inv.viz.check_page import CheckPage


@PRESENTATION.register("mri")
class ImagePresentation(Presentation):
    target: ImageTarget

    predicted, recorded, private = "MRI frames", "frames", "scans"
    measures: ClassVar[Mapping[str, Measure]] = {
        "pixel_rmse": Measure(
            "Pixel RMSE",
            "The mean over pixels of each pixel's RMSE. Lower is better.",
            has_unit=True,
        ),
        "rmse": Measure(
            "RMSE",
            "Pooled over all pixels and frames, and so never below pixel RMSE.",
            has_unit=True,
        ),
        "explained": EXPLAINED,
        "ssim": Measure("SSIM", "Structural similarity to the actual frame; 1 is identical."),
        "sharpness": Measure(
            "Sharp", "Edge strength over that of the actual frames; below 1 is more blurred."
        ),
        "jitter": JITTER,
    }
    details, channel = (), "pixel"
    video_panels = "Left, the actual scan; middle, the prediction; right, their difference."
    without_tract = (
        "No moving tongue was found in the crop, so contours and constrictions are not measured. "
        "Fit again with --crop auto or a wider crop, or place all five regions with --regions."
    )

    @property
    def extent(self) -> str:
        return "a crop of {} x {} pixels".format(*self.target.crop[2:])

    @property
    def error_heading(self) -> str:
        return "Pixel RMSE"

    def error_figures(self, report: Report) -> dict[str, Callable[[], Figure]]:
        from mri_inv.viz.image_figures import heatmap_figure

        return {"heatmaps": partial(heatmap_figure, report)}

    def prediction_figures(self, report: Report) -> dict[str, Callable[[], Figure]]:
        from mri_inv.viz.image_figures import contours_figure, frames_figure

        measured = any(entry.tract and entry.tract.grid for entry in report.models)
        contours = {"contours": partial(contours_figure, report)} if measured else {}
        return {"frames": partial(frames_figure, report), **contours}

    def heads(self, found: RepairedSpeaker) -> list[HeadPicture]:
        """The reference, and the recording that lies furthest from it."""
        ranked = sorted(found.recordings, key=lambda checked: checked.info.head_shift or 0)
        return [self._head(checked) for checked in ranked[:1] + ranked[1:][-1:]]

    def facts(self, found: RepairedSpeaker) -> dict[str, str]:
        infos = [checked.info for checked in found.with_sound]
        shifts = [info.head_shift for info in infos if info.head_shift is not None]
        marked = sum(info.placed_by in ("person", "mixed") for info in infos)
        return {
            "Crop": "x {}, y {}, {} x {} pixels".format(*self.target.crop),
            "Head alignment": (
                f"up to {max(shifts):.1f} pixels; {marked} recordings have a person's landmarks"
                if shifts
                else "none"
            ),
        }

    def check_summary(self, found: RepairedSpeaker) -> dict[str, Any]:
        share = motion_share(_pooled(found)[1], self.target.crop)
        return {"crop": list(self.target.crop), "motion_share": round(share, 3)}

    def check_notes(self, summary: Mapping[str, Any]) -> Sequence[str]:
        crop = ",".join(map(str, summary["crop"]))
        return [f"The crop {crop} holds {summary['motion_share']:.0%} of the motion."]

    def illustrated(self, page: CheckPage, found: RepairedSpeaker) -> CheckPage:
        aligned, (mean, deviation) = _aligned(found), _pooled(found)
        before = [each.mean * each.info.gain + each.info.black for each in found.recordings]
        left = images.shifts_left([each.info for each in found.recordings], aligned)
        heads = {each.info.name: self._head(each) for each in (*found.recordings, *found.set_aside)}
        rows = [
            replace(row, image=head.image, points=head.points, head_shift_after=left.get(row.name))
            if (head := heads.get(row.name))
            else row
            for row in page.rows
        ]
        return replace(
            page,
            rows=rows,
            crop=self.target.crop,
            motion_share=motion_share(deviation, self.target.crop),
            mean=mean,
            deviation=deviation,
            spread_before=np.std(before, 0),
            spread_after=np.std([pair[0] for pair in aligned], 0),
        )

    def _head(self, checked: CheckedRecording) -> HeadPicture:
        info = checked.info
        points = np.array(info.landmarks) if info.landmarks else None
        return HeadPicture(info.name, checked.mean * info.gain, points, self.target.crop)


def _aligned(found: RepairedSpeaker) -> list[np.ndarray]:
    """Each recording's mean and deviation images, once repaired."""
    return [images.repaired(each.info, each.mean, each.deviation) for each in found.recordings]


def _pooled(found: RepairedSpeaker) -> tuple[np.ndarray, np.ndarray]:
    return images.pooled(_aligned(found), [each.info.frames for each in found.recordings])
