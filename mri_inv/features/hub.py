"""Loading Whisper, wav2vec2, HuBERT or WavLM, from the Hugging Face hub or from a folder."""

import hashlib
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import nn
from torch.nn.functional import gelu

from mri_inv.core.errors import SettingsError
from mri_inv.features.hardware import product_dtype
from mri_inv.features.waveform_convolutions import WaveformConvolutions

_FILES = ["config.json", "model*.safetensors", "model.safetensors.index.json"]
_UNUSED_WEIGHTS = ("decoder.", "masked_spec_embed")


class Encoder(nn.Module):
    """From samples, and the RMS of their speech, to every layer's `(1, rows, width)` states.

    Row `i` is centred 20 ms times `i` into the sound.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.width = model, model.config.hidden_size


class _Whisper(Encoder):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.spectra = _transformers().WhisperFeatureExtractor(feature_size=model.num_mel_bins)

    def forward(self, samples: torch.Tensor, speech_rms: float) -> list[torch.Tensor]:
        """Call the encoder's parts in turn, since as a whole it accepts only 30 s."""
        model, rate = self.model, self.spectra.sampling_rate
        mel = self.spectra(
            samples.numpy(force=True),
            sampling_rate=rate,
            padding=False,
            return_tensors="pt",
            device=str(samples.device),
        ).input_features.to(model.conv1.weight)
        state = gelu(model.conv2(gelu(model.conv1(mel)))).mT
        states = [state + model.embed_positions.weight[: state.shape[1]]]
        for layer in model.layers:
            states.append(layer(states[-1], None))
        return states


class _Wav2vec2(Encoder):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        model.feature_extractor = WaveformConvolutions(model.feature_extractor.conv_layers)

    def forward(self, samples: torch.Tensor, speech_rms: float) -> list[torch.Tensor]:
        half_window = 200
        centred = nn.functional.pad(samples / speech_rms, (half_window, 0))[None]
        return self.model(centred.to(self.model.dtype), output_hidden_states=True).hidden_states


def locate(source: str, revision: str) -> tuple[Path, str]:
    """The folder that holds an encoder, downloaded if need be, and its revision."""
    _transformers()
    local = Path(source).is_dir()
    folder = Path(source) if local else _download(source, revision)
    if not any(folder.glob("model*.safetensors")):
        raise SettingsError(
            f"encoder {source} has no model.safetensors, and other weights are not read because "
            "they can run code; choose a model that has one, such as openai/whisper-base, or give "
            f"the FOLDER made by transformers.AutoModel.from_pretrained({source!r})"
            ".save_pretrained(FOLDER)"
        )
    if not local:
        return folder, folder.name
    digest = hashlib.sha256()
    for path in _files(folder):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    if revision not in ("", digest.hexdigest()):
        raise SettingsError(f"{source} is not the encoder that was fitted; restore it or refit")
    return folder, digest.hexdigest()


@lru_cache(maxsize=4)
def load_encoder(source: str, revision: str, depth: int, device: str) -> Encoder:
    """The encoder up to layer `depth`. Only weights are read: no code and no pickle."""
    transformers, (folder, _) = _transformers(), locate(source, revision)
    # What damage raises depends on where it lies, and on the versions of three libraries.
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:
        raise _damaged(source, folder, "config.json is missing or cannot be read") from error
    _cut(config, source, depth)
    try:
        model, loaded = transformers.AutoModel.from_pretrained(
            folder,
            config=config,
            dtype=product_dtype(device),
            use_safetensors=True,
            trust_remote_code=False,
            # Named here, because a config file could otherwise name a kernel to download.
            attn_implementation="eager" if config.model_type == "wavlm" else "sdpa",
            output_loading_info=True,
        )
    except Exception as error:
        raise _damaged(source, folder, "weights are damaged, or not this model's") from error
    # Transformers would fill these with random numbers.
    if any(not name.startswith(_UNUSED_WEIGHTS) for name in loaded["missing_keys"]):
        raise _damaged(source, folder, "weights lack some of the layers in config.json")
    model = model.encoder if config.model_type == "whisper" else model
    used = (each for name, each in model.named_parameters() if not name.startswith(_UNUSED_WEIGHTS))
    if not all(each.isfinite().all() for each in used):
        raise _damaged(source, folder, "weights are damaged: some are not finite")
    return (_Whisper if config.model_type == "whisper" else _Wav2vec2)(model).to(device)


def _download(source: str, revision: str) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(source, revision=revision or None, allow_patterns=_FILES))
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise SettingsError(
            f"encoder {source} is neither a folder nor a model that the Hugging Face hub lets you "
            "read; check its name"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise SettingsError(
            f"encoder {source} has no revision {revision} on the Hugging Face hub; "
            "fit again without `revisions`"
        ) from error
    except Exception as error:  # the hub passes on those of its HTTP and transfer libraries
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise SettingsError(
            f"encoder {source} is not a folder, and its download from the Hugging Face hub failed "
            f"({cause}); check its name, the connection and the free disk space, "
            "and repeat the command"
        ) from error


def _files(folder: Path) -> list[Path]:
    return sorted(path for each in _FILES for path in folder.glob(each))


def _damaged(source: str, folder: Path, fault: str) -> SettingsError:
    cure = "copy the model's config.json and safetensors files into that folder again"
    if folder != Path(source):
        names = " ".join(sorted({"config.json", *(path.name for path in _files(folder))}))
        cure = f"run `hf download {source} {names} --revision {folder.name} --force-download`"
    return SettingsError(f"encoder {source}: its {fault}; {cure}")


def _cut(config: Any, source: str, depth: int) -> None:
    kind = config.model_type
    if kind not in ("whisper", "wav2vec2", "hubert", "wavlm"):
        raise SettingsError(f"{source} is a {kind} model; use Whisper, wav2vec2, HuBERT or WavLM")
    if depth > (layers := config.num_hidden_layers):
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
