"""From the teacher's states to what each row of speech should be heard as."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from mri_inv.features.phones import PHONES
from mri_inv.models.scaling import Whitening
from mri_inv.models.temporal.rows import principal_code, project
from mri_inv.models.training import State
from recipe.rows import UNKNOWN
from recipe.teacher import PIECE_ROWS

_COMPONENTS = 192
_WHITENING = 0.5
_VOICE_DIRECTIONS = 8
_LEAST_ROWS_OF_A_VOICE = 1000
_LAGS = torch.tensor([-2, 0, 2])
_STEPS, _BATCH = 5000, 256


def make_lessons(speech: Sequence[State], states: Sequence[np.ndarray]) -> State:
    """For all sources in turn: the leading components of the states, and phone probabilities."""
    code = _speech_code(speech, states)
    components = np.concatenate([_without_position(project(code, each)) for each in states])
    timed = np.concatenate([each["phones"] for each in speech])
    phones = _label(torch.from_numpy(components), torch.from_numpy(timed))
    return {"states": components.astype(np.float16), "phones": phones.half().numpy()}


def _speech_code(speech: Sequence[State], states: Sequence[np.ndarray]) -> Whitening:
    """Principal components, without the directions in which speakers differ most."""
    means = []
    for source, values in zip(speech, states, strict=True):
        starts = np.flatnonzero(np.diff(source["speakers"])) + 1
        long = (each for each in np.split(values, starts) if len(each) >= _LEAST_ROWS_OF_A_VOICE)
        means += [each[:: len(each) // 500].mean(0, np.float32) for each in long]
    voices = Whitening.pca(np.array(means), _VOICE_DIRECTIONS).axes
    rows = np.concatenate([_without_position(each.astype(np.float32))[::37] for each in states])
    return principal_code(rows - rows @ voices.T @ voices, _COMPONENTS, _WHITENING)


def _without_position(values: np.ndarray) -> np.ndarray:
    """Whisper's states also tell where in its piece a row lies, which no sound does."""
    whole = len(values) // PIECE_ROWS * PIECE_ROWS
    means = values[:whole].reshape(-1, PIECE_ROWS, values.shape[1]).mean(0)
    return values - np.resize(means - means.mean(0), values.shape)


def _label(states: torch.Tensor, timed: torch.Tensor) -> torch.Tensor:
    """A small network learns the timed phones from the states, and then labels every row.

    Where a phone is timed, the label is half that phone, since the network confuses some.
    """
    torch.manual_seed(0)
    reader = nn.Sequential(
        nn.Flatten(),
        nn.Linear(len(_LAGS) * states.shape[1], 256),
        nn.ReLU(),
        nn.Linear(256, len(PHONES)),
    )

    def logits(rows: torch.Tensor) -> torch.Tensor:
        return reader(states[(rows[:, None] + _LAGS).clamp(0, len(states) - 1)])

    known = (timed != UNKNOWN).nonzero()[:, 0]
    optimiser = torch.optim.AdamW(reader.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS)
    for rows in known[torch.randint(len(known), (_STEPS, _BATCH))]:
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits(rows), timed[rows]).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        every = torch.arange(len(states)).split(4096)
        labels = torch.cat([logits(rows).softmax(1) for rows in every])
    labels[known] /= 2
    labels[known, timed[known]] += 0.5
    return labels
