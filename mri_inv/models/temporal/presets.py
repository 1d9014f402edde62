"""The temporal models that `--model` names. Their settings serve MRI and EMA, at any size."""

from dataclasses import replace

from mri_inv.features.encoder import SpeechEncoder
from mri_inv.features.mel import LogMel
from mri_inv.models.estimator import Model
from mri_inv.models.temporal.blend import Blend
from mri_inv.models.temporal.kernel import Regression
from mri_inv.models.temporal.network import Convolutions

_WIDE = (-20, -14, -9, -5, -3, -1, 0, 1, 3, 5, 9, 14, 20)
_PAST = (-20, -14, -9, -6, -4, -3, -2, -1, 0)
_NEAR = (-2, 0, 2)


def sequence() -> Model:
    """Log-mel spectra, with about two thirds of a second of context on each side."""
    return Model("sequence", LogMel(), Blend(*_regressions(_WIDE, 0.5), Convolutions(), inputs=40))


def causal_sequence() -> Model:
    """The same for live use: it reads 25 ms ahead and about a second back."""
    network = Convolutions(dilations=(1, 2, 4, 8, 8), causal=True)
    estimator = Blend(*_regressions(_PAST, 0.5), network, inputs=40, smoothing=0)
    return Model("causal", LogMel(look_ahead=0.005), estimator)


def pretrained() -> Model:
    """The same estimator on the lower layers of a frozen speech encoder."""
    encoder, network = SpeechEncoder(), Convolutions(input_dropout=0.2)
    estimator = Blend(*_regressions(_NEAR, 0), network, layer_count=len(encoder.layers))
    return Model("pretrained", encoder, estimator)


def _regressions(lags: tuple[int, ...], whitening: float) -> tuple[Regression, Regression]:
    kernel = Regression(lags, whitening=whitening)
    return replace(kernel, landmarks=0, penalties=(0.03, 0.1, 0.3, 1, 3)), kernel
