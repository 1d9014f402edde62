"""The temporal models that `--model` names. Their settings serve MRI and EMA, at any size."""

from dataclasses import replace
from typing import Any

from mri_inv.features.encoder import SpeechEncoder
from mri_inv.features.mel import LogMel
from mri_inv.models.estimator import Model
from mri_inv.models.temporal.ensemble import Ensemble
from mri_inv.models.temporal.network import Convolutions
from mri_inv.models.temporal.regression import Regression
from mri_inv.models.temporal.with_spectra import StatesAndSpectra

_WIDE = Regression((-20, -14, -9, -5, -3, -1, 0, 1, 3, 5, 9, 14, 20), whitening=0.5)
_PAST = Regression((-20, -14, -9, -6, -4, -3, -2, -1, 0), whitening=0.5)
_NEAR = Regression((-2, 0, 2), penalties=(0.1, 0.3))
_LINEAR: dict[str, Any] = {"inducing_points": 0, "penalties": (0.1, 0.3, 1)}
_SEQUENCE = Ensemble(replace(_WIDE, **_LINEAR), _WIDE, Convolutions(), inputs=40)


def sequence() -> Model:
    """Log-mel spectra, with about two thirds of a second of context on each side."""
    return Model("sequence", LogMel(), _SEQUENCE)


def causal() -> Model:
    """The same for live use: it reads one row ahead and about a second back."""
    network = Convolutions(dilations=(1, 2, 4, 8, 8), causal=True)
    estimator = Ensemble(replace(_PAST, **_LINEAR), _PAST, network, inputs=40, smoothing=0)
    return Model("causal", LogMel(look_ahead=0.005), estimator)


def pretrained() -> Model:
    """The same estimator on the lower layers of frozen speech encoders, beside `sequence`."""
    states = Ensemble(
        replace(_NEAR, **_LINEAR), _NEAR, Convolutions(input_dropout=0.15), inputs=768
    )
    return Model("pretrained", SpeechEncoder(), StatesAndSpectra(states, _SEQUENCE))
