"""A recording, a file or a teacher's example, predicted whole: all that the page shows of it."""

import re
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

import numpy as np
import safetensors.numpy
import torch

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Sound
from mri_inv.corpus import roles
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.labels import read_transcript
from mri_inv.corpus.sources import children, suffix
from mri_inv.evaluation.telling import speech_span, traits_of
from mri_inv.features.alignment import likeliest, probabilities
from mri_inv.live.kind import Pictures
from mri_inv.run.prediction import Prediction
from mri_inv.run.profile import Look
from mri_inv.run.run import Run

MAX_SECONDS = 120
MAX_BYTES = 256 * 2**20
MAX_EXAMPLE_SECONDS = 120
"""Of all examples together."""

_FRAMES_AT_ONCE = 32


def phone_arrays(phones: torch.Tensor) -> dict[str, torch.Tensor]:
    """From `(N, 40)` probabilities: each row's phone, and what two takes are aligned by."""
    return {"phones": likeliest(phones).int(), "traits": traits_of(phones)}


def packed(prediction: Prediction, pictures: Pictures) -> bytes:
    """A take's arrays, as safetensors."""
    shown = (torch.from_numpy(each.shown).float() for each in prediction.each())
    blocks = (block for piece in shown for block in piece.split(_FRAMES_AT_ONCE))
    encoded, widths = zip(*((pictures.encode(e), pictures.widths(e)) for e in blocks), strict=True)
    phones = torch.tensor(probabilities(prediction.labels, prediction.heard))
    tensors = phone_arrays(phones) | {"pictures": torch.cat(encoded), "widths": torch.cat(widths)}
    arrays = {name: each.contiguous().numpy() for name, each in tensors.items()}
    arrays["samples"] = np.ascontiguousarray(prediction.sound.samples, np.float32)
    numbers = {
        "rate": prediction.sound.sample_rate,
        "strangeness": prediction.strangeness or 0,
        "guided": prediction.guided,
    }
    return safetensors.numpy.save(
        arrays | {k: np.array([v], np.float32) for k, v in numbers.items()}
    )


def uploaded(name: str, content: bytes) -> Sound:
    """Of the user's `name`, only a plain suffix reaches the disk."""
    plain = re.sub(r"[^.\w]", "", PurePath(name).suffix[:8], flags=re.ASCII)
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"take{plain}")).write_bytes(content)
        try:
            sound = read_audio(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
    if sound.seconds > MAX_SECONDS:
        raise InputError(
            f"{name}: {sound.seconds:.1f} s is over this page's limit of {MAX_SECONDS} s; "
            "cut it, or use `mri-inv predict`"
        )
    return sound


def read_examples(run: Run, folder: Path, look: Look) -> dict[str, Prediction]:
    """Each audio file in `folder`, by its name. Labels or a text of the same name guide it."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give one with an audio file for each word")
    files = [Path(str(each)) for each in children(folder) if each.is_file()]
    examples, seconds = {}, 0.0
    for path in (each for each in files if suffix(each) in roles.AUDIO):
        if path.stem in examples:
            raise InputError(f"{path}: another example has this name; rename or remove one")
        example = examples[path.stem] = _example(run, path, files).looking(look)
        if (seconds := seconds + example.sound.seconds) > MAX_EXAMPLE_SECONDS:
            raise InputError(
                f"{folder}: its examples are over the limit of {MAX_EXAMPLE_SECONDS} s in all; "
                "give fewer or shorter ones"
            )
        if not speech_span(example.heard):
            raise InputError(f"{path}: no speech was heard; record the word again")
    if not examples:
        raise InputError(f"{folder}: it holds no audio file; put in one for each word, as pea.wav")
    return examples


def _example(run: Run, path: Path, files: list[Path]) -> Prediction:
    guides = (*roles.LABELS, ".txt")
    guide = next((e for e in files if e.stem == path.stem and suffix(e) in guides), None)
    text = read_transcript(guide) if guide else None
    return run.predict(path, text=text, labels=None if text else guide)
