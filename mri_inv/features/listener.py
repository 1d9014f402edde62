"""The listener that ships with the package, as a front end. docs/listener.md is its model card."""

import math
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
import torch
from pydantic import TypeAdapter
from torch import nn

from mri_inv.core.digest import digest
from mri_inv.core.errors import SettingsError, require_positive
from mri_inv.core.example import Features
from mri_inv.core.recording import Sound
from mri_inv.core.time import sample_times
from mri_inv.features.hardware import front_end_device
from mri_inv.features.listener_network import Layers, ListenerNetwork
from mri_inv.features.mel import LogMel
from mri_inv.features.phones import CLASSES, PHONES
from mri_inv.features.revoicing import VoiceChange

Weights = dict[str, np.ndarray]

SHIPPED = Path(__file__).with_name("listener.safetensors")
LAYERS = 3
"""A row of features has the listener's states, its phones and their classes, and a mel spectrum."""

_PIECE_SECONDS = 40
_SPECTRA = LogMel(bands=64, look_ahead=0.035, floor=1e-5, variants=0)


@dataclass(frozen=True)
class Design:
    """What a listener's weights are for. It is saved among them."""

    mel: LogMel = _SPECTRA
    layers: Layers = Layers()


def to_weights(design: Design, network: ListenerNetwork) -> Weights:
    """In float16, with the classes of phones, and with the design as the bytes of its JSON."""
    members = [[phone in each.split() for each in CLASSES.values()] for phone in PHONES]
    arrays = {name: each.half().numpy(force=True) for name, each in network.state_dict().items()}
    return arrays | {
        "classes": np.hstack([np.eye(len(PHONES)) / 2, members]).astype(np.float16),
        "design": np.frombuffer(TypeAdapter(Design).dump_json(design), np.uint8),
    }


def phone_probabilities(values: torch.Tensor) -> torch.Tensor:
    """`(N, 40)`, from rows of features whose last layers are a listener's."""
    return 2 * values[:, -2, : len(PHONES)].float().square()


def pause_probability(values: np.ndarray) -> np.ndarray:
    """`(N,)`, from the same rows."""
    return np.square(values[:, -2, len(PHONES)].astype(np.float32))


@dataclass(frozen=True)
class Listener:
    """Every 20 ms, what the listener hears in any voice, and the speaker's own mel spectra."""

    wide: bool = True
    """Whether it listens to both sides. If not, it can stream."""
    variants: int = 6
    mel: LogMel = _SPECTRA
    checksum: str = ""
    """Of its weights. `pinned` fills it in."""
    held: Weights | None = field(default=None, compare=False, repr=False)
    """Weights in place of those that are shipped, such as a run's own. They are not a setting."""

    def __post_init__(self) -> None:
        require_positive(self, "variants", or_zero=True)
        if (self.sample_rate, self.frame_rate) != (16_000, 50):
            raise SettingsError("the listener needs sample_rate 16000 and frame_rate 50")

    @property
    def sample_rate(self) -> int:
        return self.mel.sample_rate

    @property
    def frame_rate(self) -> int:
        return self.mel.frame_rate

    @property
    def reach(self) -> tuple[float, float]:
        heard = np.add(self._design.mel.reach, np.divide(self._design.layers.rows, self.frame_rate))
        past, ahead = np.maximum(heard, self.mel.reach).tolist()
        return past, ahead

    @property
    def listener(self) -> Self:
        return self

    def weights(self) -> Weights:
        """Those that this form uses."""
        every = self.held or _shipped()
        return {k: v for k, v in every.items() if self.wide or not k.startswith("wide.")}

    def holding(self, weights: Weights) -> Self:
        return replace(self, held=weights)

    def pinned(self) -> Self:
        found = digest([(name, each.tobytes()) for name, each in sorted(self.weights().items())])
        if self.checksum not in ("", found):
            raise SettingsError("checksum is not that of the listener's weights; leave it empty")
        return replace(self, checksum=found)

    def module(self, device: str) -> ListenerFeatures:
        if device not in self._modules:
            self._modules[device] = ListenerFeatures(self._design, self.weights(), self.mel).to(
                device
            )
        return self._modules[device]

    def features(self, sound: Sound, times: np.ndarray) -> Features:
        """`(N, LAYERS, width)` values, padded with zeros."""
        return self.revoiced(sound, None)

    @torch.inference_mode()
    def revoiced(self, sound: Sound, voice: VoiceChange | None) -> Features:
        device, margin, parts = front_end_device.get(), math.ceil(max(self.reach)), []
        for second in range(0, int(sound.seconds) + 1, _PIECE_SECONDS):
            first, last = max(second - margin, 0), second + _PIECE_SECONDS + margin
            near = sound.samples[first * self.sample_rate : last * self.sample_rate]
            rows = self.module(device)(
                torch.tensor(near, dtype=torch.float32, device=device), voice
            )
            parts.append(rows[(second - first) * self.frame_rate :])
        kept = [each[: _PIECE_SECONDS * self.frame_rate] for each in parts[:-1]]
        values = torch.cat([*kept, parts[-1]]).numpy(force=True)
        return Features(values, sample_times(len(values), self.frame_rate))

    def phones(self, sound: Sound) -> Features:
        """The `(N, 40)` probabilities of `PHONES` in a conditioned sound."""
        heard = self.revoiced(sound, None)
        return Features(phone_probabilities(torch.from_numpy(heard.values)).numpy(), heard.times)

    @cached_property
    def _design(self) -> Design:
        design = TypeAdapter(Design).validate_json(self.weights()["design"].tobytes())
        return (
            design if self.wide else replace(design, layers=replace(design.layers, wide_blocks=0))
        )

    @cached_property
    def _modules(self) -> dict[str, ListenerFeatures]:
        return {}


class ListenerFeatures(nn.Module):
    """From `(samples,)` to the rows of `Listener`."""

    classes: torch.Tensor

    def __init__(self, design: Design, weights: Weights, mel: LogMel) -> None:
        super().__init__()
        self.spectra = design.mel.module("cpu")
        same = replace(mel, variants=design.mel.variants) == design.mel
        self.own_spectra = None if same else mel.module("cpu")
        # On torch's meta device this would first import its compiler, which takes a second.
        with torch.random.fork_rng([]):
            self.network = ListenerNetwork(design.layers, design.mel.bands)
        tensors = {
            k: torch.tensor(v, dtype=torch.float32) for k, v in weights.items() if k != "design"
        }
        self.register_buffer("classes", tensors.pop("classes"))
        if tensors.keys() != self.network.state_dict().keys():
            raise SettingsError("this listener holds the streaming form alone; set wide to false")
        self.network.load_state_dict(tensors, assign=True)
        self.requires_grad_(False)

    def forward(self, samples: torch.Tensor, voice: VoiceChange | None = None) -> torch.Tensor:
        spectra, count = self.spectra(samples, voice), len(self.classes)
        heard = self.network(spectra[None])[0]
        # Square roots make a doubtful phone count for more than its probability.
        phones = (heard[:, -count:].softmax(1) @ self.classes).sqrt()
        layers = (
            heard[:, :-count],
            phones,
            self.own_spectra(samples, voice) if self.own_spectra else spectra,
        )
        width = max(each.shape[1] for each in layers)
        return torch.stack(
            [nn.functional.pad(each, (0, width - each.shape[1])) for each in layers], 1
        )


@cache
def _shipped() -> Weights:
    return safetensors.numpy.load_file(SHIPPED)
