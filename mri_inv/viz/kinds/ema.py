"""EMA is shown as any channels are, and called by its name."""

from mri_inv.viz.kind import PRESENTATION, Presentation


@PRESENTATION.register("ema")
class CoilPresentation(Presentation):
    predicted = "EMA coil tracks"
    recorded = private = "coil tracks"
    channel = "coil channel"
    trajectories = "coil trajectories"
    axes = "x is forward and y is up"
