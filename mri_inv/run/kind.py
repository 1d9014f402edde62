"""How the papers' models are set up for each kind of target, and what its runs keep."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from torch import Tensor

from mri_inv.core.per_kind import Kind, PerKind
from mri_inv.core.target import Target
from mri_inv.features.lsp import LspWindow
from mri_inv.models.estimator import Estimator, Model
from mri_inv.models.training import State
from mri_inv.models.trajectories import Trajectories
from mri_inv.phantom.tract import Posture
from mri_inv.run import kinds
from mri_inv.run.profile import SpeakerProfile

WU_FEATURES = LspWindow(order=40, windows=11, hop=0.005, sample_rate=16_000)


class ModelHead(NamedTuple):
    """A built-in run's target, the arrays of its profile, and the frames of any postures."""

    target: Target
    arrays: State
    draw: Callable[[Posture[Tensor]], Tensor]


class Fitting:
    """By default, as Wu et al. 2014 fit coil tracks."""

    profile: ClassVar[type[SpeakerProfile]] = SpeakerProfile
    compared: ClassVar[tuple[str, ...]] = ("linear", "gmm", "ann", "dnn")
    """The models that `compare` fits if none is named."""

    def model(self, name: str, estimator: Estimator) -> Model:
        """One of the papers' estimators, with the features and settings that suit this kind."""
        return Model(name, WU_FEATURES, Trajectories(estimator))

    def model_head(self) -> ModelHead:
        """Needed only by a kind that has a built-in run."""
        raise NotImplementedError


FITTING = PerKind[type[Fitting]](kinds, default=Fitting)


def fitting_of(kind: Kind) -> Fitting:
    return FITTING[kind]()
