"""Hidden states of a frozen Hugging Face speech encoder: Whisper, wav2vec2, HuBERT or WavLM."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
import torch
from torch.nn.functional import gelu, layer_norm

from mri_inv.core.errors import SettingsError
from mri_inv.core.example import Features
from mri_inv.core.recording import Sound
from mri_inv.features.conditioning import SPEECH_RMS
from mri_inv.features.mel import FRAME_RATE, HOP, SAMPLE_RATE, grid_times

_PIECE_ROWS = 300
_OVERLAP_ROWS = 25
_ANCHOR_ROWS = 15
_DITHER_RMS = SPEECH_RMS / 300
_WINDOW = 400

Encode = Callable[[torch.Tensor], list[torch.Tensor]]
"""From samples to every layer's `(1, rows, width)` states, row `i` centred on sample `i * HOP`."""


@dataclass(frozen=True)
class SpeechEncoder:
    """Every 20 ms, the states of some of an encoder's layers, side by side."""

    source: str = "facebook/wav2vec2-base-960h"
    """A name on the Hugging Face hub, or a folder."""
    revision: str = ""
    """The hub's commit, or a digest of the folder. `pinned` fills it in."""
    layers: tuple[int, ...] = (1, 2, 3, 4)
    """0 is the input of the first transformer layer. Layers above the highest are never run."""
    variants: int = 4

    def __post_init__(self) -> None:
        if not self.layers or min(self.layers) < 0:
            raise SettingsError(f"layers is {self.layers}; give one or more, from 0 up")
        if self.variants < 0:
            raise SettingsError(f"variants is {self.variants}; choose 0 or more")

    @property
    def sample_rate(self) -> int:
        return SAMPLE_RATE

    @property
    def frame_rate(self) -> int:
        return FRAME_RATE

    @property
    def reach(self) -> None:
        return None

    def pinned(self) -> Self:
        """These settings with the revision that `source` has now, so a run keeps its encoder."""
        return replace(self, revision=_locate(self.source, self.revision)[1])

    def features(self, sound: Sound, times: np.ndarray) -> Features:
        """`(N, layers * width)` float16 values at `grid_times(sound)`."""
        encode, width = _load(self.source, self.revision, max(self.layers))
        grid = grid_times(sound)
        values = np.empty((len(grid), len(self.layers) * width), np.float16)
        for rows in np.array_split(np.arange(len(grid)), -(-len(grid) // _PIECE_ROWS)):
            piece = _piece(sound.samples, rows[0] - _OVERLAP_ROWS, rows[-1] + 1 + _OVERLAP_ROWS)
            with torch.inference_mode():
                states = encode(torch.from_numpy(piece))
            kept = torch.stack([states[layer][0] for layer in self.layers], 1)
            kept = kept[_OVERLAP_ROWS : _OVERLAP_ROWS + len(rows)].float()
            values[rows] = layer_norm(kept, (width,)).flatten(1).numpy(force=True)
        return Features(values, grid)


def _piece(samples: np.ndarray, first: int, stop: int) -> np.ndarray:
    """The sound of rows `first` to `stop`, made safe for encoders that scale their own input.

    A fixed burst at speech level follows it, so that silence is not amplified to full scale, and
    faint noise lies under it, so that digital silence looks like a quiet room.
    """
    piece = np.random.default_rng(0).standard_normal((stop - first + _ANCHOR_ROWS) * HOP, "f")
    burst = np.convolve(piece[: _ANCHOR_ROWS * HOP], 0.9 ** np.arange(40), "same")
    piece *= _DITHER_RMS
    piece[-len(burst) :] = burst * SPEECH_RMS / burst.std()
    inside = samples[max(first, 0) * HOP : stop * HOP]
    if len(inside):
        piece[max(-first, 0) * HOP :][: len(inside)] += inside - inside.mean()
    return piece


def _transformers() -> ModuleType:
    try:
        import transformers
    except ImportError as error:
        raise SettingsError(
            'a pretrained encoder needs transformers; run pip install ".[pretrained]"'
        ) from error
    return transformers


def _locate(source: str, revision: str) -> tuple[Path, str]:
    """The folder that holds an encoder, downloaded if need be, and its revision."""
    _transformers()
    from huggingface_hub import snapshot_download

    patterns = ["config.json", "model*.safetensors", "model.safetensors.index.json"]
    if Path(source).is_dir():
        digest = hashlib.sha256()
        for path in sorted(path for each in patterns for path in Path(source).glob(each)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if revision not in ("", digest.hexdigest()):
            raise SettingsError(f"{source} is not the encoder that was fitted; restore it or refit")
        return Path(source), digest.hexdigest()
    try:
        folder = snapshot_download(source, revision=revision or None, allow_patterns=patterns)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"encoder {source} is not a folder and cannot be fetched from the Hugging Face hub; "
            "check its name and the connection"
        ) from error
    return Path(folder), Path(folder).name


@lru_cache(maxsize=2)
def _load(source: str, revision: str, depth: int) -> tuple[Encode, int]:
    """The encoder up to layer `depth`, and the width of its states."""
    folder, _ = _locate(source, revision)
    transformers = _transformers()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, dtype=torch.bfloat16
        )
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"encoder {source} cannot be loaded; it needs config.json and model.safetensors"
        ) from error
    kind, layers = model.config.model_type, model.config.num_hidden_layers
    if kind not in ("whisper", "wav2vec2", "hubert", "wavlm"):
        raise SettingsError(f"{source} is a {kind} model; use Whisper, wav2vec2, HuBERT or WavLM")
    if depth > layers:
        raise SettingsError(f"{source} has no layer {depth}; choose layers from 0 to {layers}")
    model.encoder.layers = model.encoder.layers[: max(depth, 1)]
    encode = _whisper(model.encoder) if kind == "whisper" else _wav2vec2(model)
    return encode, model.config.hidden_size


def _whisper(encoder: Any) -> Encode:
    """Call the encoder's parts in turn, since as a whole it accepts only 30 s."""
    spectra = _transformers().WhisperFeatureExtractor(feature_size=encoder.num_mel_bins)

    def encode(samples: torch.Tensor) -> list[torch.Tensor]:
        mel = spectra(
            samples.numpy(), sampling_rate=SAMPLE_RATE, padding=False, return_tensors="pt"
        )
        state = gelu(encoder.conv2(gelu(encoder.conv1(mel.input_features.to(encoder.dtype))))).mT
        states = [state + encoder.embed_positions.weight[: state.shape[1]]]
        for layer in encoder.layers:
            states.append(layer(states[-1], None))
        return states

    return encode


def _wav2vec2(model: Any) -> Encode:
    def encode(samples: torch.Tensor) -> list[torch.Tensor]:
        centred = torch.nn.functional.pad(samples / SPEECH_RMS, (_WINDOW // 2, 0))
        return model(centred[None].to(model.dtype), output_hidden_states=True).hidden_states

    return encode
