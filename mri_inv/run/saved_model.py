"""A run's model, rebuilt from what the run says of it and from no default."""

from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

from mri_inv.core.conversion import converted
from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.per_kind import Kind
from mri_inv.features.encoder import SpeechEncoder
from mri_inv.features.lsp import LspWindow
from mri_inv.features.mel import LogMel
from mri_inv.models.deep import DeepRegression, Pretraining
from mri_inv.models.estimator import Model
from mri_inv.models.gmm import GmmMapping
from mri_inv.models.linear import Linear, Mean
from mri_inv.models.network import Tuning
from mri_inv.models.rbm import RbmSchedule
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.temporal.network import Convolutions
from mri_inv.models.temporal.regression import Regression
from mri_inv.models.temporal.with_spectra import StatesAndSpectra
from mri_inv.models.trajectories import Trajectories
from mri_inv.run.catalogue import find_model
from mri_inv.run.manifest import Plan, damaged
from mri_inv.run.settings import changed, describe_model

_CLASSES: dict[str, type] = {
    each.__name__: each
    for each in (
        *(LspWindow, LogMel, SpeechEncoder),
        *(Mean, Linear, GmmMapping, Trajectories),
        *(DeepRegression, Pretraining, RbmSchedule, Tuning),
        *(Ensemble, Regression, Convolutions, StatesAndSpectra),
    )
}
"""All that a run can have made without being given: nothing is imported by a name in a file."""


def saved_model(path: Path, plan: Plan, kind: Kind, given: Model | None) -> Model:
    """A model with parts of the user's own is `given`, or else installed under its name."""
    if given is None and plan.parts and set(plan.parts.values()) <= set(_CLASSES):
        try:
            model = Model(plan.model, _part(plan, "front_end"), _part(plan, "estimator"))
        except KeyError as error:
            raise damaged(path, f"{error.args[0]} is missing") from error
        except SettingsError as error:
            raise damaged(path, str(error)) from error
        if unknown := plan.settings.keys() - describe_model(model).keys():
            raise damaged(path, f"{min(unknown)} is unknown")
        return model
    model = given or find_model(plan.model, kind)
    if unknown := plan.settings.keys() - describe_model(model).keys():
        raise RunError(
            f"{path}: it was fitted with the setting {min(unknown)}, which {model.name} lacks; "
            "give the model that it was fitted with"
        )
    return changed(model, plan.settings)


def _part(plan: Plan, path: str) -> Any:
    kind = _CLASSES[plan.parts[path]]
    hints, values = get_type_hints(kind), {}
    for name in (field.name for field in fields(kind)):
        if (inner := f"{path}.{name}") in plan.parts:
            values[name] = _part(plan, inner)
        else:
            values[name] = converted(inner, plan.settings[inner], hints[name])
    return kind(**values)
