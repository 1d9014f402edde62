"""A surveyed and split speaker, turned into examples for any front end."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mri_inv.core.example import Example, Features
from mri_inv.core.progress import track
from mri_inv.core.recording import Label, Part
from mri_inv.corpus.splits import Split, Stretch, unbroken
from mri_inv.features.augment import altered_features
from mri_inv.features.conditioning import Conditioning, condition
from mri_inv.features.front_end import FrontEnd
from mri_inv.features.voice import speech_levels
from mri_inv.preprocessing.cache import Arrays, digest
from mri_inv.preprocessing.scan import Scan
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.survey import Survey, sound_of

_MOST_ALTERED_SECONDS = 2400
_VOICE_RECORDINGS = 30


@dataclass(frozen=True)
class Dataset:
    """All times in it are on the audio's clock, so a late sound moves the frames."""

    survey: Survey
    settings: DataSettings
    split: Split
    labels: dict[str, tuple[Label, ...]]
    bandwidth: float

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two datasets only if any model would see the same numbers in both."""
        takes = [scan.take for scan in self.survey.heard]
        return digest(takes, self.survey.target, self.split, self.bandwidth)

    def scans(self, *parts: Part) -> list[Scan]:
        """The recordings with a stretch in any of `parts`."""
        names = {stretch.recording for stretch in self.split.of(*parts)}
        return [scan for scan in self.survey.heard if scan.take.name in names]

    def whole(self, scan: Scan, front_end: FrontEnd, variants: int = 0) -> Example:
        """All of one recording that has both sound and movement."""
        values, times, mask, _ = self.survey.placed(scan)
        plain, *altered = (
            self._features(scan, front_end, times, variant) for variant in range(variants + 1)
        )
        return Example(scan.take.name, plain, values, times, mask, tuple(altered))

    def examples(self, front_end: FrontEnd) -> tuple[list[Example], list[Example]]:
        """The training and the validation examples."""
        scans = self.scans("train", "valid")
        parts: dict[str, list[Example]] = {"train": [], "valid": []}
        counts = _variant_counts(scans, front_end.variants)
        for scan in track(scans, "Computing features"):
            whole = self.whole(scan, front_end, next(counts))
            for stretch in unbroken(self.split.of("train", "valid", recording=scan.take.name)):
                if (example := cut(whole, stretch)).mask.any():
                    parts[stretch.part].append(example)
        return parts["train"], parts["valid"]

    def speech_levels(self, sample_rate: int) -> Iterator[np.ndarray]:
        """Spectra of the speech in a few training recordings, to fit a `Voice` to."""
        conditioning, scans = Conditioning(sample_rate, self.bandwidth), self.scans("train")

        def measure(scan: Scan) -> Arrays:
            return {"levels": speech_levels(condition(sound_of(scan.recording), conditioning))}

        for scan in scans[:: len(scans) // _VOICE_RECORDINGS + 1]:
            key = ("speech levels", scan.take.audio_digest, conditioning)
            yield self.survey.cache.get(key, partial(measure, scan))["levels"]

    def _features(
        self, scan: Scan, front_end: FrontEnd, times: np.ndarray, variant: int
    ) -> Features:
        conditioning = Conditioning(front_end.sample_rate, self.bandwidth)

        def compute() -> Arrays:
            sound = condition(sound_of(scan.recording), conditioning)
            if variant:
                seed = zlib.crc32(f"{scan.take.audio_digest} {variant}".encode())
                return vars(altered_features(front_end, sound, times, conditioning, seed))
            return vars(front_end.features(sound, times))

        # The cache cannot tell when a user's own front end has been edited.
        if not type(front_end).__module__.startswith("mri_inv."):
            return Features(**compute())
        placed = None if front_end.frame_rate else digest(times.tobytes())
        key = ("features", scan.take.audio_digest, conditioning, front_end, placed, variant)
        return Features(**self.survey.cache.get(key, compute))


def cut(example: Example, stretch: Stretch) -> Example:
    """The frames and features of `example` that lie in `stretch`."""
    rows = slice(*np.searchsorted(example.times, [stretch.start, stretch.end]))
    plain, *altered = (
        each.between(stretch.start, stretch.end) for each in (example.features, *example.variants)
    )
    mask = example.mask[rows] & (len(plain.times) > 0)
    return Example(
        example.recording, plain, example.targets[rows], example.times[rows], mask, tuple(altered)
    )


def _variant_counts(scans: Sequence[Scan], wanted: int) -> Iterator[int]:
    """How many altered copies to make of each recording: fewer once there is much real speech."""
    each = min(wanted, _MOST_ALTERED_SECONDS / sum(scan.take.seconds for scan in scans))
    return iter(np.diff(np.floor(np.arange(len(scans) + 1) * each + 0.5)).astype(int).tolist())
