"""A run's model, rebuilt from what the run says of it and from no default."""

from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.per_kind import Kind
from mri_inv.features.encoder import SpeechEncoder
from mri_inv.features.listener import Listener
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
from mri_inv.models.temporal.trunk import OnTrunk
from mri_inv.models.temporal.with_spectra import StatesAndSpectra
from mri_inv.models.trajectories import Trajectories
from mri_inv.run.catalogue import find_model
from mri_inv.run.manifest import Plan, check_keys, damaged, saved_setting
from mri_inv.run.settings import changed, describe_model, describe_parts

_CLASSES: dict[str, type] = {
    each.__name__: each
    for each in (
        *(LspWindow, LogMel, Listener, SpeechEncoder),
        *(Mean, Linear, GmmMapping, Trajectories),
        *(DeepRegression, Pretraining, RbmSchedule, Tuning),
        *(Ensemble, Regression, Convolutions, StatesAndSpectra, OnTrunk),
    )
}
"""All that a run can have made without being given: nothing is imported by a name in a file."""


def saved_model(path: Path, plan: Plan, kind: Kind, given: Model | None) -> Model:
    """A model with parts of the user's own is `given`, or else installed under its name."""
    if given or not plan.parts or any("." in name for name in plan.parts.values()):
        return _own_model(path, plan, kind, given)
    front_end, estimator = (_part(path, plan, place) for place in ("front_end", "estimator"))
    model = Model(plan.model, front_end, estimator)
    check_keys(path, plan.parts.keys(), describe_parts(model).keys())
    check_keys(path, plan.settings.keys(), describe_model(model).keys())
    return model


def _part(path: Path, plan: Plan, place: str) -> Any:
    if place not in plan.parts:
        raise damaged(path, f"{place} is missing")
    if not (kind := _CLASSES.get(plan.parts[place])):
        raise damaged(path, f"{place} cannot be {plan.parts[place]!r}")
    hints, values = get_type_hints(kind), {}
    for name in (field.name for field in fields(kind) if field.compare):
        if (inner := f"{place}.{name}") in plan.settings and inner not in plan.parts:
            values[name] = saved_setting(path, inner, plan.settings[inner], hints[name])
        else:
            values[name] = _part(path, plan, inner)
    try:
        return kind(**values)
    except SettingsError as error:
        raise damaged(path, f"{place}: {error}") from error


def _own_model(path: Path, plan: Plan, kind: Kind, given: Model | None) -> Model:
    """A setting that the user has since added to a class of their own keeps its given value."""
    cure = "open it by load_run(folder, model=...) with the model that it was fitted with"
    try:
        model = given or find_model(plan.model, kind)
    except SettingsError as error:
        raise RunError(f"{path}: no model {plan.model!r} is installed; {cure}") from error
    parts, settings = describe_parts(model), describe_model(model)
    for place, saved in plan.parts.items():
        # The user's classes go by their module, which differs between a script and an import.
        if (now := parts.get(place, "nothing")) != saved and not ("." in now and "." in saved):
            raise RunError(f"{path}: its {place} is {saved}, not {now}; {cure}")
    if unknown := plan.settings.keys() - settings.keys():
        raise RunError(
            f"{path}: it has the setting {min(unknown)}, which {model.name} lacks; {cure}"
        )
    for name in settings.keys() - plan.settings.keys():
        if plan.parts.get(name.rpartition(".")[0]) in _CLASSES:
            raise damaged(path, f"{name} is missing")
    try:
        return changed(model, plan.settings)
    except SettingsError as error:
        raise damaged(path, str(error)) from error
