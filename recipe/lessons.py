"""From the teachers' states to what each row of speech should be heard as."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from mri_inv.features.phones import PHONES
from mri_inv.models.scaling import Whitening
from mri_inv.models.temporal.rows import principal_code
from mri_inv.models.training import State
from recipe.rows import UNKNOWN
from recipe.teacher import STEP_ROWS

_COMPONENTS = 192
_WHITENING = 0.5
_VOICE_DIRECTIONS = 8
_LEAST_ROWS_OF_A_VOICE = 1000
_LAGS = (-4, -2, 0, 2, 4)
_WIDTH = 512
_STEPS, _BATCH = 6000, 1024
_BLOCK = 2**15


def make_lessons(speech: Sequence[State], states: Sequence[torch.Tensor]) -> State:
    """For all sources in turn: the leading components of the states, and phone probabilities."""
    code = _speech_code(speech, states)
    components = torch.cat([_without_position(_projected(code, each)) for each in states])
    timed = torch.from_numpy(np.concatenate([each["phones"] for each in speech]))
    with components.device:
        phones = _label(components, timed.to(components.device))
    lessons = {"states": components, "phones": phones}
    return {name: each.half().numpy(force=True) for name, each in lessons.items()}


def _speech_code(speech: Sequence[State], states: Sequence[torch.Tensor]) -> Whitening:
    """Principal components, without the directions in which speakers differ most."""
    means = []
    for source, values in zip(speech, states, strict=True):
        starts = np.flatnonzero(np.diff(source["speakers"])) + 1
        voices = values.tensor_split(starts.tolist())
        means += [each.mean(0) for each in voices if len(each) >= _LEAST_ROWS_OF_A_VOICE]
    axes = Whitening.pca(torch.stack(means).float().numpy(force=True), _VOICE_DIRECTIONS).axes
    rows = torch.cat([_without_position(each)[::61] for each in states]).float().numpy(force=True)
    return principal_code(rows - rows @ axes.T @ axes, _COMPONENTS, _WHITENING)


def _projected(code: Whitening, states: torch.Tensor) -> torch.Tensor:
    arrays = (code.mean, code.axes.T / code.deviation)
    mean, matrix = (torch.from_numpy(each).to(states.device) for each in arrays)
    return torch.cat([(each.float() - mean) @ matrix for each in states.split(_BLOCK)])


def _without_position(values: torch.Tensor) -> torch.Tensor:
    """Whisper's states also tell where in its piece a row lies, which no sound does."""
    whole = len(values) // STEP_ROWS
    means = values[: whole * STEP_ROWS].unflatten(0, (whole, STEP_ROWS)).mean(0)
    return values - (means - means.mean(0)).repeat(whole + 1, 1)[: len(values)]


def _label(states: torch.Tensor, timed: torch.Tensor) -> torch.Tensor:
    """A small network learns the timed phones from the states, and then labels every row.

    Where a phone is timed, the label is half that phone, since the network confuses some.
    """
    torch.manual_seed(0)
    lags = torch.tensor(_LAGS)
    reader = nn.Sequential(
        nn.Flatten(),
        nn.Linear(len(lags) * states.shape[1], _WIDTH),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(_WIDTH, _WIDTH),
        nn.ReLU(),
        nn.Linear(_WIDTH, len(PHONES)),
    )

    def logits(rows: torch.Tensor) -> torch.Tensor:
        return reader(states[(rows[:, None] + lags).clamp(0, len(states) - 1)])

    known = (timed != UNKNOWN).nonzero()[:, 0]
    optimiser = torch.optim.AdamW(reader.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=_STEPS)
    for rows in known[torch.randint(len(known), (_STEPS, _BATCH))]:
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits(rows), timed[rows]).backward()
        optimiser.step()
        schedule.step()
    reader.eval()
    with torch.no_grad():
        every = torch.arange(len(states)).split(_BLOCK)
        labels = torch.cat([logits(rows).softmax(1) for rows in every])
    labels[known] /= 2
    labels[known, timed[known]] += 0.5
    return labels
