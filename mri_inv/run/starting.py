"""Whether a fit may go on from another run."""

from mri_inv.core.errors import SettingsError
from mri_inv.models.estimator import Model
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.run.held_out import has_learnt
from mri_inv.run.run import Run
from mri_inv.run.settings import describe_parts


def check_start(start: Run, model: Model, dataset: Dataset) -> None:
    """Raise unless its state fits `model` and the frames, and it has learnt none of the test."""
    same_parts = describe_parts(model) == describe_parts(start.model)
    if not same_parts or model.front_end != start.model.front_end:
        raise SettingsError(
            f"{start.folder}: its model or front end differs from this fit's; pass its `.model`"
        )
    if start.target.columns != (target := dataset.repaired.target).columns:
        raise SettingsError(
            f"{start.folder}: it predicts {start.target.columns}, and this fit {target.columns}; "
            "give the same size of crop, or the same coils"
        )
    if has_learnt(start, dataset.repaired, dataset.split.of("test")):
        raise SettingsError(
            f"{start.folder}: it has learnt from what this fit would be tested on; "
            "give its split.csv as the split, or start afresh"
        )
