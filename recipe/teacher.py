"""The teacher: the states of one layer of Whisper for the clean sound."""

import numpy as np
import torch

from mri_inv.core.progress import track
from mri_inv.features.conditioning import SPEECH_RMS
from mri_inv.features.hub import load_encoder
from mri_inv.models.training import State

SOURCE = "openai/whisper-base"
REVISION = "e37978b90ca9030d5170a5c07aadb050351a65bb"
LAYER = 4
PIECE_ROWS = 400


@torch.inference_mode()
def encode(samples: np.ndarray, device: str) -> State:
    """The `(rows, width)` states for `(rows, HOP)` samples."""
    encoder, pieces = load_encoder(SOURCE, REVISION, LAYER, device), []
    for start in track(range(0, len(samples), PIECE_ROWS), "Teacher"):
        piece = torch.tensor(samples[start : start + PIECE_ROWS], dtype=torch.float32).flatten()
        states = encoder(piece, SPEECH_RMS)[LAYER][0].float()
        pieces.append(torch.layer_norm(states, states.shape[1:]).half().cpu())
    return {"states": torch.cat(pieces).numpy()}
