"""Restricted Boltzmann machines trained by contrastive divergence (Li et al. 2015, section 2).

Hidden units are binary. Visible units are binary (Eq. 1-2) or Gaussian with unit variance
(Eq. 4). A deviation for each visible unit (Eq. 5) is the same machine on data divided by it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch

from mri_inv.core.errors import require_positive
from mri_inv.models.descent import EpochRates, Parameters, Schedule, run_steps
from mri_inv.models.training import Job, Stage

_NOISE_ROWS = 1024


@dataclass(frozen=True)
class RbmSchedule(Schedule):
    """The defaults are the RBM column of Li et al.'s Table 1."""

    rate: float = 1e-4
    rate_scaling: float = 1.0
    epochs: int = 200
    momentum: float = 0.9
    first_momentum: float = 0.5
    first_epochs: int = 10
    initial_deviation: float = 0.01
    initial_visible_bias: float = 0.0
    initial_hidden_bias: float = 0.0
    persistent: bool = False
    """Carry the negative chain on from step to step (Wu et al. 2014, section 3.2.1)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "initial_deviation")


class Rbm(NamedTuple):
    """A `(visible, hidden)` weight matrix, and the two biases as rows."""

    weight: torch.Tensor
    visible_bias: torch.Tensor
    hidden_bias: torch.Tensor


class DivergenceStep:
    """One step of CD-1, with the positive and the negative phase in shared buffers."""

    def __init__(
        self, rbm: Rbm, batch: int, dtype: torch.dtype, *, gaussian: bool, persistent: bool = False
    ) -> None:
        self.parameters = Parameters(rbm, dtype)
        self.gaussian, self.persistent = gaussian, persistent
        visible, hidden = rbm.weight.shape
        like = self.parameters.working[0]
        self._visible = like.new_zeros(2 * batch, visible)
        self._hidden = like.new_zeros(2 * batch, hidden)
        self.data, self.fantasy = self._visible.chunk(2)
        self._data_hidden, self.chain = self._hidden.chunk(2)

    def step(self, uniform: torch.Tensor, pace: EpochRates) -> None:
        """Learn from the batch in `data`. `uniform` noise, which is overwritten, samples `h`."""
        weight, visible_bias, hidden_bias = self.parameters.working
        torch.addmm(hidden_bias, self.data, weight, out=self._data_hidden).sigmoid_()  # Eq. 2
        sample = uniform.lt_(self.chain if self.persistent else self._data_hidden)
        torch.addmm(visible_bias, sample, weight.T, out=self.fantasy)  # the mean of Eq. 3
        if not self.gaussian:
            self.fantasy.sigmoid_()  # Eq. 1
        torch.addmm(hidden_bias, self.fantasy, weight, out=self.chain).sigmoid_()

        # With the data's half negated, one product gives <v h>model - <v h>data.
        self._data_hidden.neg_()
        scale = 1 / len(self.data)
        self.parameters.push(0, self._visible.T, self._hidden, -scale, pace)
        self.parameters.push_bias(1, self.fantasy.sub_(self.data), -scale, pace)
        self.parameters.push_bias(2, self._hidden, -scale, pace)
        self.parameters.step()


def train_rbm(
    data: torch.Tensor,
    hidden: int,
    schedule: RbmSchedule,
    job: Job,
    *,
    gaussian: bool,
    name: str = "RBM",
    source: object = None,
) -> Rbm:
    """Fit an RBM to `(T, visible)` data, with products in the data's own dtype.

    `source` is the recipe of whatever made the data, for the checkpoint.
    """
    with job.seeded(name):
        initial = Rbm(
            torch.randn(data.shape[1], hidden) * schedule.initial_deviation,
            torch.full((1, data.shape[1]), schedule.initial_visible_bias),
            torch.full((1, hidden), schedule.initial_hidden_bias),
        )
    batch = min(schedule.batch, len(data))
    contrast = DivergenceStep(
        Rbm(*(tensor.to(data.device) for tensor in initial)),
        batch,
        data.dtype,
        gaussian=gaussian,
        persistent=schedule.persistent,
    )
    parameters = contrast.parameters
    uniform = data.new_empty(batch, hidden)

    def epoch(index: int) -> dict[str, float]:
        # Drawing new noise for every step would take longer than the products, so each frame
        # of a batch picks a random row from a pool that is drawn afresh every epoch.
        pool = _uniform(min(_NOISE_ROWS, len(data)), hidden).to(data)
        rows = schedule.batches(len(data))
        pace = schedule.at(index)

        def step(picks: torch.Tensor) -> None:
            torch.index_select(data, 0, picks[0], out=contrast.data)
            contrast.step(torch.index_select(pool, 0, picks[1], out=uniform), pace)

        parameters.refresh()
        run_steps(step, torch.stack([rows, torch.randint_like(rows, len(pool))], 1).to(data.device))
        return {"train": _reconstruction_error(Rbm(*parameters.working), data, gaussian)}

    tensors = parameters.tensors | {"chain": contrast.chain}
    job.run(Stage(name, (source, hidden, schedule), tensors, epoch, schedule.epochs))
    return Rbm(*parameters.masters)


def _uniform(rows: int, columns: int) -> torch.Tensor:
    """Uniform noise rounded down to bfloat16, so that `noise < p` has probability exactly p."""
    return torch.rand(rows, columns).view(torch.int32).bitwise_and_(-(1 << 16)).view(torch.float32)


def _reconstruction_error(rbm: Rbm, data: torch.Tensor, gaussian: bool) -> float:
    """The RMSE of a few hundred frames, spread over the data, after going up and down once."""
    sample = data[:: len(data) // 256 + 1]
    hidden = torch.addmm(rbm.hidden_bias, sample, rbm.weight).sigmoid_()
    visible = torch.addmm(rbm.visible_bias, hidden, rbm.weight.T)
    error = (visible if gaussian else visible.sigmoid_()) - sample
    return float(error.float().square().mean().sqrt())
