"""The runs that need no corpus: the shipped listener drives the phantom's anatomy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from torch import Tensor, nn

from mri_inv.core.errors import RunError
from mri_inv.core.example import Example
from mri_inv.corpus.splits import Split
from mri_inv.features.conditioning import Conditioning
from mri_inv.features.listener import Listener, phone_probabilities
from mri_inv.features.phones import RATE
from mri_inv.features.timing import Timing
from mri_inv.features.voice import ANY_VOICE
from mri_inv.models.estimator import Model, Predict
from mri_inv.models.predictor import PIECE_SECONDS, ModulePredict
from mri_inv.models.training import Job, State, add_prefix
from mri_inv.phantom.following import REACH_ROWS, follow
from mri_inv.phantom.tract import Posture
from mri_inv.run.kind import fitting_of
from mri_inv.run.manifest import FORMAT_VERSION, Manifest, Plan
from mri_inv.run.profile import SpeakerProfile
from mri_inv.run.run import BUILTIN, Run


@dataclass(frozen=True)
class Following:
    """An estimator with nothing to learn. Its frames are sharp as they are."""

    draw: Callable[[Posture[Tensor]], Tensor]
    timing: Timing = Timing()

    @property
    def reach(self) -> tuple[float, float]:
        return REACH_ROWS / RATE, (1 if self.timing.causal else REACH_ROWS) / RATE

    def fit(self, train: Sequence[Example], valid: Sequence[Example], job: Job) -> State:
        raise RunError("a built-in run learns from no speaker; fit `sequence` or `causal`")

    def module(self, state: State) -> nn.Module:
        return _Drawing(self)

    def predictor(self, state: State, device: str) -> Predict:
        return ModulePredict(self.module(state), device)

    def sharp(self, frames: Tensor, phones: Tensor, rows: Tensor) -> Tensor:
        return frames

    def guided(self, phones: Tensor, rows: Tensor) -> Tensor:
        return self.draw(follow(phones, rows, self.timing)).flatten(1)


class _Drawing(nn.Module):
    def __init__(self, following: Following) -> None:
        super().__init__()
        self.following = following

    def forward(self, features: Tensor, rows: Tensor) -> Tensor:
        return self.following.guided(phone_probabilities(features).cpu(), rows.cpu())


class BuiltinRun(Run):
    @property
    def metrics(self) -> dict[str, Any]:
        self.require_speaker()

    @property
    def results(self) -> str:
        self.require_speaker()

    @cached_property
    def profile(self) -> SpeakerProfile:
        return replace(super().profile, builtin=True)

    def require_speaker(self) -> NoReturn:
        raise RunError(
            f"{self.folder}: its head is a model, so it has no scores and fits no recording; "
            "use a run that `fit` made"
        )

    def for_streams(self) -> Run:
        """On the listener's streaming form."""
        estimator = replace(self._sharpener(), timing=Timing(causal=True))
        return replace(self, model=Model(self.model.name, Listener(wide=False), estimator))

    def _sharpener(self) -> Following:
        assert isinstance(self.model.estimator, Following)
        return self.model.estimator


def builtin_run(name: str, device: str) -> Run:
    target, arrays, draw = fitting_of(BUILTIN[name]).model_head()
    listener = Listener()
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        plan=Plan("the model head", name, {}, {}, {}, 0, "", may_refit=False, start=None),
        simulated=True,
        target=target,
        conditioning=Conditioning(listener.sample_rate, listener.sample_rate / 2),
        corpus=None,
        stated_fps=None,
        reference=None,
        white=None,
        takes=(),
        split=Split("none", ()),
        problems=(),
        choices={},
        curves={},
        fit_seconds=0,
        device=device,
        libraries={},
        sensors="",
        piece_seconds=PIECE_SECONDS,
        refitted=False,
        validation_explained=None,
    )
    model = Model(name, listener, Following(draw))
    arrays |= add_prefix(ANY_VOICE._asdict(), "voice")
    return BuiltinRun(Path(name), manifest, model, add_prefix(arrays, "speaker"), device)
