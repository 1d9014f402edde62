"""A run's prediction as a few steps on tensors, each of which becomes a graph."""

import math

import torch
from torch import Tensor

from mri_inv.core.errors import RunError
from mri_inv.features.conditioning import blocks_of, level_of, low_pass, powers_of
from mri_inv.features.listener import Listener, phone_probabilities
from mri_inv.live.kind import pictures_of
from mri_inv.live.takes import phone_arrays
from mri_inv.run.profile import Look
from mri_inv.run.run import Run

Tensors = dict[str, Tensor]

FRAMES_AT_ONCE = 64
"""Drawing the built-in head takes over 1 MB for each."""


class Steps:
    """Arguments and results have their names in the graphs. All sound is at the run's rate."""

    def __init__(self, run: Run, look: Look) -> None:
        module, reach = run.predictor.module, run.predictor.reach
        if not (module and reach and isinstance(run.model.front_end, Listener)):
            raise RunError(
                f"{run.folder}: {run.model.name} runs only in Python; export it as .zip, or fit "
                "with --model causal or sequence"
            )
        self.run, self.module, self.look = run, module.eval(), look
        self.pictures = pictures_of(run.profile)
        self.conditioning = run.manifest.conditioning
        self.block = round(
            self.conditioning.levelling.block_seconds * self.conditioning.sample_rate
        )
        self.rows = [math.ceil(each * module.frame_rate - 1e-6) + 1 for each in reach]
        """How many rows of features a frame reads before and after its own."""

    def hear(self, samples: Tensor, earlier: Tensor) -> Tensors:
        """Band-limited `samples` are levelled together with the powers of any `earlier` blocks."""
        levelling, powers = self.conditioning.levelling, powers_of(blocks_of(samples, self.block))
        level = level_of(torch.cat([earlier, powers]), levelling)
        levelled = samples * (levelling.speech_rms / level)
        return {"features": self.module.front_end(levelled), "levelled": levelled, "powers": powers}

    def tell(self, levelled: Tensor, features: Tensor) -> Tensors:
        """The phones, and how strange the voice is."""
        bands = self.run.manifest.voice_bands
        blocks = blocks_of(levelled, round(bands.block_seconds * self.conditioning.sample_rate))
        strangeness = self.run.voice.strangeness_of(blocks, bands)
        return phone_arrays(phone_probabilities(features)) | {"strangeness": strangeness}

    def predict(self, features: Tensor, rows: Tensor) -> Tensors:
        """The frames at these fractional rows of the features."""
        frames = sharp = self.module.frames(features, rows)
        if sharpener := self.run.predictor.sharpener:
            sharp = sharpener.sharp(frames, phone_probabilities(features), rows)
        widths = self.pictures.widths(sharp if self.look == "sharp" else frames)
        return {"frames": frames, "sharp": sharp.clone(), "widths": widths}

    def draw(self, features: Tensor, rows: Tensor) -> Tensors:
        """The same as the page takes them."""
        frames, sharp, widths = self.predict(features, rows).values()
        shown = sharp if self.look == "sharp" else frames
        return {"pictures": self.pictures.encode(shown), "widths": widths}

    def prepare(self, samples: Tensor) -> Tensors:
        """Features, and each piece's `rows` among those from its `first` to its `stop`."""
        rate, target = self.conditioning.sample_rate, self.run.target
        taps = torch.tensor(low_pass(self.conditioning, rate, rate))[None, None]
        limited = torch.conv1d(samples[None, None], taps, padding=taps.shape[2] // 2)[0, 0]
        features = self.hear(limited, samples[:0])["features"]
        seconds = torch.ones_like(samples, dtype=torch.long).sum(0, keepdim=True).double() / rate
        fps, start = torch.tensor([float(target.fps), target.times(1)[0]], dtype=torch.double)
        count = (seconds * fps).round().long()
        pieces = ((count + FRAMES_AT_ONCE - 1) // FRAMES_AT_ONCE).item()
        torch._check(pieces > 0)
        numbers = torch.arange(pieces)[:, None] * FRAMES_AT_ONCE + torch.arange(FRAMES_AT_ONCE)
        times = start + numbers.minimum(count - 1) / fps
        rows = times * self.module.frame_rate
        first = (rows[:, :1].long() - self.rows[0]).clamp(min=0)
        stop = rows[:, -1:].long() + self.rows[1] + 1
        spans = {"rows": (rows - first).float(), "first": first, "stop": stop}
        return spans | {"features": features, "times": times, "count": count}
