"""Both forms of the listener learn at once, from altered speech, what was heard in the clean."""

from dataclasses import dataclass

import torch
from torch.nn import functional

from mri_inv.core.digest import digest
from mri_inv.features.listener_network import Layers, ListenerNetwork
from mri_inv.features.mel import LogMel, MelSpectra
from mri_inv.features.phones import PHONES, SILENCE
from mri_inv.models.temporal.network import resumable_adam
from mri_inv.models.training import Job, Stage, State
from recipe.alteration import altered_spectra
from recipe.muon import muon_step
from recipe.rows import HOP

_STEPS_PER_EPOCH = 25
_LEAD_ROWS = 10
"""Sound before and after a window, so that its first rows have echoes too."""


@dataclass(frozen=True)
class Schedule:
    epochs: int = 270
    """Of 25 steps each."""
    batch: int = 16
    window: int = 144
    """In rows."""
    rate: float = 6e-3
    weight_decay: float = 0.05
    warm_up_steps: int = 40
    cooling: float = 0.7
    """The last share of the steps, in which the rate falls evenly to zero."""
    stretch: float = 0.2
    lone_share: float = 0.15
    """Of windows, in which all but a word's length of speech is silenced."""
    phone_weight: float = 0.6

    def rate_at(self, step: int) -> float:
        left = 1 - step / (self.epochs * _STEPS_PER_EPOCH)
        return self.rate * min((step + 1) / self.warm_up_steps, left / self.cooling, 1)


@dataclass(frozen=True)
class Lessons:
    """`(rows, HOP)` samples, and for each row what it should be heard as."""

    samples: torch.Tensor
    states: torch.Tensor
    phones: torch.Tensor
    odds: torch.Tensor
    """How likely a window is to start at each whole second."""


def train(
    data: Lessons,
    mel: LogMel,
    layers: Layers,
    schedule: Schedule,
    job: Job,
    start: State | None = None,
) -> ListenerNetwork:
    """From random weights, or from those of an earlier listener with the same `layers`."""
    with job.seeded("listener"):
        network = ListenerNetwork(layers, mel.bands).to(job.device)
    if start:
        network.load_state_dict({name: torch.tensor(start[name]) for name in network.state_dict()})
    named, spectra = dict(network.named_parameters()), MelSpectra(mel)
    matrices = {k: v for k, v in named.items() if ".blocks." in k and k.endswith("weight")}
    velocities = {name: torch.zeros_like(each) for name, each in matrices.items()}
    adam, tensors = resumable_adam({k: v for k, v in named.items() if k not in matrices}, 0)
    tensors |= matrices | {f"{name}.velocity": each for name, each in velocities.items()}

    def epoch(index: int) -> dict[str, float]:
        total = torch.zeros(4)
        for step in range(index * _STEPS_PER_EPOCH, (index + 1) * _STEPS_PER_EPOCH):
            adam.param_groups[0]["lr"] = rate = schedule.rate_at(step)
            heard, *lesson = (each.to(job.device) for each in _batch(data, spectra, schedule))
            losses = torch.stack([_losses(each, *lesson) for each in network.every_form(heard)])
            network.zero_grad()
            (losses[:, 0] + schedule.phone_weight * losses[:, 1]).sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            adam.step()
            for name, weight in matrices.items():
                muon_step(weight, velocities[name], rate, schedule.weight_decay)
            total += losses.detach().flatten().cpu() / _STEPS_PER_EPOCH
        names = ("streaming states", "streaming phones", "wide states", "wide phones")
        return dict(zip(names, total.tolist(), strict=True))

    origin = [digest([each.tobytes() for each in start.values()])] if start else []
    job.run(Stage("listener", (mel, layers, schedule, *origin), tensors, epoch, schedule.epochs))
    return network


def _losses(
    output: torch.Tensor, states: torch.Tensor, phones: torch.Tensor, voiced: torch.Tensor
) -> torch.Tensor:
    """The states' squared error, which counts little in pauses, and the phones' cross-entropy."""
    guess, logits = output.split([output.shape[2] - len(PHONES), len(PHONES)], 2)
    weight = voiced * (1 - 0.7 * phones[..., PHONES.index(SILENCE)])
    squared = (guess - states[..., : guess.shape[2]]).square().mean(2)
    entropy = functional.cross_entropy(logits.flatten(0, 1), phones.flatten(0, 1))
    return torch.stack([(squared * weight).sum() / weight.sum(), entropy])


def _batch(data: Lessons, mel: MelSpectra, schedule: Schedule) -> tuple[torch.Tensor, ...]:
    """Spectra, states, phones, and which rows were not silenced, for windows at random speeds."""
    count = schedule.batch
    length = int(schedule.window * (1 + 1.2 * schedule.stretch)) + 2 * _LEAD_ROWS
    starts = 50 * torch.multinomial(data.odds, count, True) + torch.randint(50, (count,))
    source = (starts[:, None] + torch.arange(length)) % len(data.samples)
    kept = _kept_rows(count, length, schedule.lone_share)
    silence = functional.one_hot(torch.tensor(PHONES.index(SILENCE)), len(PHONES))
    phones = torch.where(kept, data.phones[source].float(), silence)
    labels = torch.cat([data.states[source].float(), phones, kept], 2)

    speed = torch.exp(schedule.stretch * (2 * torch.rand(count, 1) - 1))
    rows = _LEAD_ROWS + torch.rand(count, 1) + speed * torch.arange(schedule.window)
    pair = (labels[torch.arange(count)[:, None], rows.long() + step] for step in (0, 1))
    labels = torch.lerp(next(pair), next(pair), rows.frac()[..., None])
    samples = (data.samples[source].float() * kept).view(count, length * HOP)
    spectra = altered_spectra(mel, samples, rows)
    return (
        spectra,
        labels[..., : -len(PHONES) - 1],
        labels[..., -len(PHONES) - 1 : -1],
        labels[..., -1],
    )


def _kept_rows(count: int, length: int, lone_share: float) -> torch.Tensor:
    """`(count, length, 1)`: all rows, or else short stretches with silence between them."""
    sound, pause = torch.randint(15, 50, (2, count, 1))
    place = (torch.arange(length) + torch.randint(100, (count, 1))) % (sound + pause)
    return ((place < sound) | (torch.rand(count, 1) >= lone_share))[..., None]
