"""MRI is scored by the pixel RMSE of Li et al. 2015, and by how like a real frame it looks."""

import numpy as np
from skimage.metrics import structural_similarity

from mri_inv.evaluation.kind import SCORING, Scoring
from mri_inv.evaluation.published import Published
from mri_inv.evaluation.sums import Sums, ratio

_SSIM_WINDOW = 7
_GREY_RANGE = 255


@SCORING.register("mri")
class ImageScoring(Scoring):
    headline = "pixel_rmse"
    precision = "float32"
    published = Published(
        source="Li et al. 2015, Table 2",
        data="USC-TIMIT f1",
        errors={"gmm": 18.48, "arch1": 17.76, "arch2": 17.74},
        predict_seconds={},
        remark="Its average RMSE is read here as the mean of per-pixel RMSEs.",
        layout="usc-timit",
        speaker="f1",
    )

    def pooled(self, term: np.ndarray) -> np.ndarray:
        return term.mean(1, keepdims=True)

    def own_terms(self, predicted: np.ndarray, actual: np.ndarray, mean: np.ndarray) -> Sums:
        predicted, actual = (each.reshape(-1, *self.target.shape) for each in (predicted, actual))
        return {
            "ssim": _ssim(predicted, actual)[:, None],
            "predicted_edges": _edge_strength(predicted)[:, None],
            "actual_edges": _edge_strength(actual)[:, None],
        }

    def own_measures(self, sums: Sums) -> dict[str, np.ndarray]:
        total = {name: term.mean(1) for name, term in sums.items()}
        return {
            "rmse": np.sqrt(ratio(total["squared"], total["frames"])),
            "ssim": ratio(total["ssim"], total["frames"]),
            "sharpness": ratio(total["predicted_edges"], total["actual_edges"]),
        }


def _ssim(predicted: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """SSIM of each frame, from one call on all frames stacked into a tall image."""
    count, height, width = actual.shape
    if min(height, width) < _SSIM_WINDOW:
        return np.full(count, np.nan)
    tall = [each.reshape(-1, width) for each in (predicted, actual)]
    _, local = structural_similarity(
        *tall, win_size=_SSIM_WINDOW, data_range=_GREY_RANGE, full=True
    )
    inside = slice(_SSIM_WINDOW // 2, -(_SSIM_WINDOW // 2))  # windows within one frame
    return local.reshape(actual.shape)[:, inside, inside].mean((1, 2))


def _edge_strength(frames: np.ndarray) -> np.ndarray:
    """The root of each frame's summed squared steps between neighbouring pixels."""
    return np.sqrt(sum((np.diff(frames, axis=axis) ** 2).sum((1, 2)) for axis in (1, 2)))
