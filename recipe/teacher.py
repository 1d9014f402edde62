"""The teachers: the states of one layer each of Whisper and wav2vec2, for the clean sound."""

import numpy as np
import torch
from torch.nn import functional

from mri_inv.core.progress import track
from mri_inv.features.conditioning import SPEECH_RMS
from mri_inv.features.hub import load_encoder

TEACHERS = {
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
}
LAYER = 4
STEP_ROWS = 200
"""Pieces are twice as long, so that every row is heard in two of them."""

_PIECES_AT_ONCE = 32


@torch.no_grad()
def encode(samples: np.ndarray, device: str) -> torch.Tensor:
    """The `(rows, width)` states for `(rows, HOP)` samples. Both teachers count alike."""
    encoders = [load_encoder(*each, LAYER, device) for each in TEACHERS.items()]
    margins = (0, 0, STEP_ROWS, STEP_ROWS + -len(samples) % STEP_ROWS)
    steps = functional.pad(torch.from_numpy(samples), margins).view(
        -1, STEP_ROWS * samples.shape[1]
    )
    width = sum(each.width for each in encoders)
    states = torch.zeros(len(steps), STEP_ROWS, width, dtype=torch.half, device=device)
    fade = torch.hann_window(2 * STEP_ROWS, device=device)[:, None]
    for start in track(range(0, len(steps) - 1, _PIECES_AT_ONCE), "Teachers"):
        some = steps[start : start + _PIECES_AT_ONCE + 1].to(device).float()
        pieces = torch.cat([some[:-1], some[1:]], 1)
        heard = [_evened(each(pieces, SPEECH_RMS)[LAYER].float()) for each in encoders]
        for later, half in enumerate((torch.cat(heard, 2) * fade).chunk(2, 1)):
            states[start + later :][: len(half)] += half
    return states[1:].flatten(0, 1)[: len(samples)]


def _evened(states: torch.Tensor) -> torch.Tensor:
    return functional.normalize(states - states.mean(2, keepdim=True), dim=2)
