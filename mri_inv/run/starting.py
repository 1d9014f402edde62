"""Whether and how a fit may start from another run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from mri_inv.core.errors import SettingsError
from mri_inv.core.lazy import Lazy
from mri_inv.core.ridge import ridge_path
from mri_inv.features.listener import Listener
from mri_inv.models.estimator import Model
from mri_inv.models.scaling import Whitening
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.temporal.trunk import OnTrunk, in_speech, trunk_state
from mri_inv.models.training import State
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.run.heads import head_folders
from mri_inv.run.held_out import has_learnt
from mri_inv.run.loading import load_run
from mri_inv.run.run import Run
from mri_inv.run.sampling import some_examples
from mri_inv.run.settings import describe_parts

Start = Run | str | PathLike[str]

_HEARD_SECONDS = 60
_PENALTY = 1e-3


def open_start(start: Start) -> Run:
    """The run, or the first head of a joint one."""
    if isinstance(start, Run):
        return start
    return load_run(next(iter(head_folders(Path(start)).values()), start), device="cpu")


def own_model(start: Run) -> Model:
    """The model that it fitted to its speaker, without any trunk."""
    estimator = start.model.estimator
    return replace(
        start.model, estimator=estimator.head if isinstance(estimator, OnTrunk) else estimator
    )


def starting_point(start: Run, model: Model, dataset: Dataset) -> tuple[Model, State]:
    """The model to fit and the state that it starts from.

    Another speaker's temporal model becomes a trunk. Any other is trained on.
    """
    if describe_parts(model) != describe_parts(own_model(start)) or (
        model.front_end != start.model.front_end
    ):
        raise SettingsError(
            f"{start.folder}: its model or front end differs from this fit's; name no model"
        )
    for each in _teachers(start):
        if has_learnt(each, dataset.repaired, dataset.split.of("test")):
            raise SettingsError(
                f"{each.folder}: it has learnt from what this fit would be tested on; "
                "give its split.csv as the split, or start afresh"
            )
    if start.target.kind != (target := dataset.repaired.target).kind:
        raise SettingsError(f"{start.folder}: it predicts {start.target.kind}; give that --target")
    theirs, head = start.model.estimator, model.estimator
    if isinstance(theirs, OnTrunk) and isinstance(head, Ensemble):
        state = {k: v for k, v in start.state.items() if k.split(".")[0] in ("trunk", "traces")}
        return replace(model, estimator=replace(theirs, head=head, or_afresh=True)), state
    same_columns = start.target.columns == target.columns
    goes_on = same_columns and has_learnt(start, dataset.repaired, dataset.split.stretches)
    listens = isinstance(model.front_end, Listener)
    if isinstance(theirs, Ensemble) and isinstance(head, Ensemble) and listens and not goes_on:
        adapted = replace(model, estimator=OnTrunk(theirs, head, or_afresh=True))
        return adapted, _as_trunk(start, dataset)
    if not same_columns:
        raise SettingsError(
            f"{start.folder}: it predicts {start.target.columns}, and this fit {target.columns}; "
            "give the same size of crop, or the same coils"
        )
    return model, start.state


def _teachers(start: Run) -> Sequence[Run]:
    """Every run whose recordings it has learnt from."""
    if not isinstance(start.model.estimator, OnTrunk):
        return [start]
    heads = head_folders(start.folder.absolute().parent.parent).values()
    if not any(map(start.folder.samefile, heads)):
        raise SettingsError(
            f"{start.folder}: it does not say what its trunk has learnt from, which may be this "
            "fit's test data; start from the run that it came from"
        )
    return Lazy(partial(load_run, each, device="cpu") for each in heads)


def _as_trunk(start: Run, dataset: Dataset) -> State:
    """The run's traces, as a linear map of its code, from its frames for the new speech."""
    examples = some_examples(dataset, start.model.front_end, "train", _HEARD_SECONDS)
    spoken = ((each.features, each.times[in_speech(each)]) for each in examples)
    frames = np.concatenate([start.predictor.from_features(*each).frames for each in spoken])
    codes = Whitening.from_state(start.state, "code").apply(frames)
    weight, bias = ridge_path(codes, start.profile.traces(frames)).solve(_PENALTY * len(codes))
    traces = Whitening(bias, np.ones(len(weight), np.float32), weight)
    return trunk_state(start.state | traces.state("code"), start.profile.traced)
