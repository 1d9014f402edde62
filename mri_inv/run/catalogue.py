"""The models that `--model` can name, with the papers' settings."""

from dataclasses import replace
from importlib.metadata import entry_points

from mri_inv.core.errors import SettingsError
from mri_inv.core.per_kind import Kind
from mri_inv.features.lsp import LspWindow
from mri_inv.models.deep import DeepRegression, Pretraining
from mri_inv.models.estimator import Estimator, Model
from mri_inv.models.gmm import GmmMapping
from mri_inv.models.linear import Linear, Mean
from mri_inv.models.network import Tuning
from mri_inv.models.rbm import RbmSchedule
from mri_inv.models.temporal import presets
from mri_inv.run.kind import fitting_of
from mri_inv.run.settings import suggestion

PLUGINS = "mri_inv.models"
"""The entry point group in which other packages offer functions from a `Kind` to a `Model`."""

LI_FEATURES = LspWindow()

ARCH2 = DeepRegression()
ARCH1 = replace(ARCH2, top_width=0, penalty=10.0)

# Wu et al. 2014, Tables 1 to 4.
_WU_RBM = RbmSchedule(
    rate_scaling=0.998, batch=128, first_epochs=20, ramp=True, persistent=True, epoch_frames=50_000
)
ANN = DeepRegression(
    depth=3,
    width=100,
    top_width=0,
    penalty=10.0,
    pretrain=False,
    tuning=Tuning(
        rate=0.2,
        rate_scaling=0.998,
        epochs=1000,
        batch=128,
        momentum=0.9,
        loss_scale=None,
        patience=15,
    ),
)
DNN = DeepRegression(
    depth=3,
    width=400,
    top_width=0,
    penalty=10.0,
    rbm=Pretraining(
        input=replace(_WU_RBM, rate=0.001, epochs=10, weight_decay=0.001),
        hidden=replace(_WU_RBM, rate=0.01, epochs=5, weight_decay=0.0001),
    ),
    tuning=Tuning(
        rate=0.001,
        rate_scaling=0.998,
        epochs=5000,
        batch=128,
        momentum=0.99,
        first_momentum=0.5,
        first_epochs=10,
        ramp=True,
        weight_decay=0.0002,
        loss_scale=None,
        patience=15,
    ),
)

_PAPERS: dict[str, Estimator] = {
    "linear": Linear(),
    "gmm": GmmMapping(),
    "arch1": ARCH1,
    "arch2": ARCH2,
    "ann": ANN,
    "dnn": DNN,
}
_TEMPORAL = {
    "sequence": presets.sequence,
    "causal": presets.causal,
    "pretrained": presets.pretrained,
}

DEFAULT_MODEL = "arch2"


def find_model(name: str, kind: Kind) -> Model:
    """The model of this name, with its default settings for this kind of target."""
    name = name.strip().lower()
    if name == "mean":
        return Model(name, LI_FEATURES, Mean())
    if name in _TEMPORAL:
        return _TEMPORAL[name]()
    if name in _PAPERS:
        return fitting_of(kind).model(name, _PAPERS[name])
    plugins = entry_points(group=PLUGINS)
    if name in plugins.names:
        return replace(plugins[name].load()(kind), name=name)
    names = ["mean", *_PAPERS, *_TEMPORAL, *sorted(plugins.names)]
    raise SettingsError(f"there is no model {name!r}; {suggestion(name, names)}")
