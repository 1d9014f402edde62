"""Loading Whisper, wav2vec2, HuBERT or WavLM, from the Hugging Face hub or from a folder."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch.nn.functional import gelu

from mri_inv.core.errors import SettingsError
from mri_inv.features.conditioning import SPEECH_RMS
from mri_inv.features.hardware import product_dtype
from mri_inv.features.mel import SAMPLE_RATE

_FILES = ["config.json", "model*.safetensors", "model.safetensors.index.json"]
_WINDOW = 400

States = Callable[[torch.Tensor], list[torch.Tensor]]
"""From samples to every layer's `(1, rows, width)` states, row `i` centred on sample `i * HOP`."""


class Encoder(NamedTuple):
    states: States
    width: int


def locate(source: str, revision: str) -> tuple[Path, str]:
    """The folder that holds an encoder, downloaded if need be, and its revision."""
    _transformers()
    from huggingface_hub import snapshot_download

    if Path(source).is_dir():
        digest = hashlib.sha256()
        for path in sorted(path for each in _FILES for path in Path(source).glob(each)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if revision not in ("", digest.hexdigest()):
            raise SettingsError(f"{source} is not the encoder that was fitted; restore it or refit")
        return Path(source), digest.hexdigest()
    try:
        folder = Path(snapshot_download(source, revision=revision or None, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"encoder {source} is not a folder and cannot be fetched from the Hugging Face hub; "
            "check its name and the connection"
        ) from error
    return folder, folder.name


@lru_cache(maxsize=4)
def load_encoder(source: str, revision: str, depth: int, device: str) -> Encoder:
    """The encoder up to layer `depth`. Only weights are read: no code and no pickle."""
    transformers, (folder, _) = _transformers(), locate(source, revision)
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        _cut(config, source, depth)
        model = transformers.AutoModel.from_pretrained(
            folder,
            config=config,
            dtype=product_dtype(device),
            use_safetensors=True,
            trust_remote_code=False,
            # Named here, because a config file could otherwise name a kernel to download.
            attn_implementation="eager" if config.model_type == "wavlm" else "sdpa",
        ).to(device)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"encoder {source} cannot be loaded; it needs config.json and model.safetensors"
        ) from error
    states = _whisper(model.encoder) if config.model_type == "whisper" else _wav2vec2(model)
    return Encoder(states, config.hidden_size)


def _cut(config: Any, source: str, depth: int) -> None:
    kind, layers = config.model_type, getattr(config, "num_hidden_layers", 0)
    if kind not in ("whisper", "wav2vec2", "hubert", "wavlm"):
        raise SettingsError(f"{source} is a {kind} model; use Whisper, wav2vec2, HuBERT or WavLM")
    if depth > layers:
        raise SettingsError(f"{source} has no layer {depth}; choose layers from 0 to {layers}")
    config.num_hidden_layers = max(depth, 1)
    if kind == "whisper":
        config.decoder_layers = 0


def _transformers() -> ModuleType:
    try:
        import transformers
    except ImportError as error:
        raise SettingsError(
            'a pretrained encoder needs transformers; run pip install ".[pretrained]"'
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _whisper(encoder: Any) -> States:
    """Call the encoder's parts in turn, since as a whole it accepts only 30 s."""
    spectra = _transformers().WhisperFeatureExtractor(feature_size=encoder.num_mel_bins)

    def encode(samples: torch.Tensor) -> list[torch.Tensor]:
        mel = spectra(
            samples.numpy(), sampling_rate=SAMPLE_RATE, padding=False, return_tensors="pt"
        ).input_features.to(encoder.conv1.weight)
        state = gelu(encoder.conv2(gelu(encoder.conv1(mel)))).mT
        states = [state + encoder.embed_positions.weight[: state.shape[1]]]
        for layer in encoder.layers:
            states.append(layer(states[-1], None))
        return states

    return encode


def _wav2vec2(model: Any) -> States:
    def encode(samples: torch.Tensor) -> list[torch.Tensor]:
        centred = torch.nn.functional.pad(samples / SPEECH_RMS, (_WINDOW // 2, 0))[None]
        return model(centred.to(model.device, model.dtype), output_hidden_states=True).hidden_states

    return encode
