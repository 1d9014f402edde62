"""Each part of a model in the words of a methods section, from its own settings."""

from collections.abc import Mapping
from functools import singledispatch
from typing import Any

from mri_inv.features.encoder import SpeechEncoder
from mri_inv.features.listener import Listener
from mri_inv.features.lsp import LspWindow
from mri_inv.models.deep import DeepRegression
from mri_inv.models.gmm import GmmMapping
from mri_inv.models.linear import Linear, Mean
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.temporal.trunk import OnTrunk
from mri_inv.models.temporal.with_spectra import StatesAndSpectra
from mri_inv.models.trajectories import Trajectories
from mri_inv.run.run import Run
from mri_inv.viz.conclusion import enumerated

Choices = Mapping[str, Any]

_PAPERS = dict.fromkeys(("arch1", "arch2"), "Li et al. 2015")
_PAPERS |= dict.fromkeys(("ann", "dnn"), "Wu et al. 2014")
_ENCODERS = {"openai/whisper-": "Radford et al. 2022", "facebook/wav2vec2-": "Baevski et al. 2020"}


def model_method(run: Run) -> str:
    model, manifest = run.model, run.manifest
    after = f" (after {_PAPERS[model.name]})" if model.name in _PAPERS else ""
    said = f"Model {model.name}{after} was {_estimator(model.estimator, manifest.choices)}"
    if not isinstance(model.estimator, Mean):
        said += f"; its input was {_front_end(model.front_end)}"
    if manifest.plan.start and not isinstance(model.estimator, OnTrunk):
        said += "; it went on from an earlier fit's weights"
    if manifest.refitted:
        said += "; once its choices were made, it also learnt from the validation data"
    return f"{said}."


@singledispatch
def _estimator(estimator: object, choices: Choices) -> str:
    return "[describe your estimator]"


@_estimator.register
def _mean(estimator: Mean, choices: Choices) -> str:
    return "the mean training frame"


@_estimator.register
def _linear(estimator: Linear, choices: Choices) -> str:
    return "a ridge regression"


@_estimator.register
def _mixture(estimator: GmmMapping, choices: Choices) -> str:
    covariances = "diagonal" if estimator.diagonal else "full"
    return f"a joint Gaussian mixture with {covariances} covariances and a least-squares mapping"


@_estimator.register
def _network(estimator: DeepRegression, choices: Choices) -> str:
    start = " that were pretrained as restricted Boltzmann machines (RBMs)" * estimator.pretrain
    top = f" and {estimator.top_width} from an RBM of the frames" * bool(estimator.top_width)
    units = f"{estimator.depth} x {estimator.width} sigmoid units{start}{top}"
    if count := choices.get("subspace"):
        units += f", trained on the frames' {count} principal directions"
    return f"a network with {units}"


@_estimator.register
def _trajectories(estimator: Trajectories, choices: Choices) -> str:
    smoothed = ", smoothed by maximum-likelihood parameter generation" * estimator.smooth
    return f"{_estimator(estimator.mapping, choices)}, for positions and their deltas{smoothed}"


@_estimator.register
def _ensemble(estimator: Ensemble, choices: Choices) -> str:
    return (
        "a weighted mean of ridge regression, kernel regression and convolutional networks, for up "
        f"to {estimator.components} principal components of the frames"
    )


@_estimator.register
def _two_ensembles(estimator: StatesAndSpectra, choices: Choices) -> str:
    return _estimator(estimator.states, choices)


@_estimator.register
def _on_trunk(estimator: OnTrunk, choices: Choices) -> str:
    trunk = ", added to a like model that was fitted beforehand on one or more speakers"
    return _estimator(estimator.head, choices) + trunk * (choices.get("trunk") == "used")


@singledispatch
def _front_end(front_end: object) -> str:
    return "[describe your features]"


@_front_end.register
def _lsps(front_end: LspWindow) -> str:
    return (
        f"{front_end.order} line spectral pairs and log energy from {front_end.windows} windows "
        f"of {1000 * front_end.length:g} ms around each frame"
    )


@_front_end.register
def _listener(front_end: Listener) -> str:
    form = "" if front_end.wide else "the causal form of "
    return f"the mel spectrum and {form}mri-inv's listener, a small network trained on open speech"


@_front_end.register
def _encoders(front_end: SpeechEncoder) -> str:
    """A source that is not known here may be a folder, whose name can identify a person."""

    def cited(source: str) -> str:
        known = (f"{source} ({p})" for start, p in _ENCODERS.items() if source.startswith(start))
        return next(known, "[name your encoder]")

    layers = enumerated([*map(str, front_end.layers)], "or")
    sources = enumerated([*map(cited, front_end.sources)])
    return f"layer {layers} of the frozen {sources}, beside {_front_end(front_end.partner)}"
