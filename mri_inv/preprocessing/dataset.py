"""A repaired and split speaker, turned into examples for any front end."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from mri_inv.core.digest import digest
from mri_inv.core.example import Example, Features
from mri_inv.core.lazy import Lazy, mapped
from mri_inv.core.progress import track
from mri_inv.core.recording import Label, Part, Sound
from mri_inv.core.time import rows_between, times_to_samples
from mri_inv.corpus.splits import Split, Stretch, unbroken
from mri_inv.features.augment import altered_features
from mri_inv.features.conditioning import Conditioning, condition
from mri_inv.features.front_end import Costly, FrontEnd, Pinnable, TorchFrontEnd
from mri_inv.features.hardware import front_end_device, product_dtype, side_by_side
from mri_inv.features.matcher import Matcher
from mri_inv.features.voice import speech_levels
from mri_inv.preprocessing.cache import Arrays
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.repair import sound_of
from mri_inv.preprocessing.repaired import RepairedSpeaker
from mri_inv.preprocessing.settings import DataSettings

_MOST_ALTERED_SECONDS = 2400
_MOST_SECONDS_AT_ONCE = 240
"""Of the recordings whose features are computed side by side, which bounds their memory."""
_VOICE_RECORDINGS = 30
_MATCHED_SEGMENTS = 4000


@dataclass(frozen=True)
class Dataset:
    """All times in it are on the audio's clock, so a late sound moves the frames."""

    repaired: RepairedSpeaker
    settings: DataSettings
    split: Split
    labels: dict[str, tuple[Label, ...]]
    bandwidth: float

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two datasets only if any model would see the same numbers in both."""
        infos = [checked.info for checked in self.repaired.with_sound]
        return digest(infos, self.repaired.target, self.split, self.bandwidth)

    def recordings(self, *parts: Part) -> list[CheckedRecording]:
        """The recordings with a stretch in any of `parts`."""
        names = {stretch.recording for stretch in self.split.of(*parts)}
        return [checked for checked in self.repaired.with_sound if checked.info.name in names]

    def whole(self, checked: CheckedRecording, front_end: FrontEnd, variants: int = 0) -> Example:
        """All of one recording that has both sound and movement."""
        values, times, mask, _ = self.repaired.placed(checked)
        features = partial(self._features, checked, front_end, times)
        altered = Lazy(partial(features, variant) for variant in range(1, variants + 1))
        # A user's own front end is not cached, so its features have to stay in memory.
        kept = altered if _is_cached(front_end) else tuple(altered)
        speaker = self.repaired.speaker.name
        return Example(checked.info.name, features(0), values, times, mask, kept, speaker)

    def examples(self, front_end: FrontEnd) -> tuple[Lazy[Example], Lazy[Example]]:
        """The training and the validation examples. They are computed now, and read when used."""
        recordings = self.recordings("train", "valid")
        counts = _variant_counts(recordings, front_end)
        parts: dict[Part, list[Callable[[], Example]]] = {"train": [], "valid": []}

        @lru_cache(maxsize=1 if _is_cached(front_end) else None)
        def whole(index: int) -> Example:
            return self.whole(recordings[index], front_end, counts[index])

        def load(index: int, stretch: Stretch) -> Example:
            return cut(whole(index), stretch)

        if _is_cached(front_end):
            self._fill_cache(recordings, counts, front_end)
        for index in track(range(len(recordings)), "Making examples"):
            name = recordings[index].info.name
            for stretch in unbroken(self.split.of("train", "valid", recording=name)):
                if load(index, stretch).mask.any():
                    parts[stretch.part].append(partial(load, index, stretch))
        return Lazy(parts["train"]), Lazy(parts["valid"])

    def sound_levels(self, sample_rate: int, matcher: Matcher | None) -> list[Arrays]:
        """Of a few recordings' training stretches: levels for a `Voice`, and for any `matcher`."""
        conditioning, every = Conditioning(sample_rate, self.bandwidth), self.recordings("train")
        recordings = every[:: len(every) // _VOICE_RECORDINGS + 1]
        most = _MATCHED_SEGMENTS // len(recordings)

        def measure(checked: CheckedRecording, edges: list[tuple[float, float]]) -> Arrays:
            samples = condition(sound_of(checked.recording), conditioning).samples
            spans = times_to_samples(np.maximum(edges, 0), sample_rate)
            sound = Sound(np.concatenate([samples[slice(*each)] for each in spans]), sample_rate)
            matched = {"matched": matcher.levels(matcher.sample(sound, most))} if matcher else {}
            return {"voice": speech_levels(sound)} | matched

        def cached(checked: CheckedRecording) -> Arrays:
            stretches = unbroken(self.split.of("train", recording=checked.info.name))
            edges = [(each.start, each.end) for each in stretches]
            key = ("sound levels", checked.info.audio_digest, conditioning, edges, matcher, most)
            return self.repaired.cache.get(key, partial(measure, checked, edges))

        return [cached(each) for each in recordings]

    def _fill_cache(
        self, recordings: Sequence[CheckedRecording], counts: Sequence[int], front_end: FrontEnd
    ) -> None:
        """With the features of each recording, and of its `counts` altered copies."""

        def compute(checked: CheckedRecording, times: np.ndarray, variant: int) -> None:
            self._features(checked, front_end, times, variant)

        times = (self.repaired.placed(each).times for each in track(recordings, "Repairing frames"))
        tasks = [
            partial(compute, checked, own, variant)
            for checked, own, count in zip(recordings, times, counts, strict=True)
            for variant in range(1 + count)
        ]
        most = 1
        if isinstance(front_end, TorchFrontEnd) and front_end_device.get() == "cpu":
            front_end.module("cpu")  # Loading its weights is not safe among threads.
            most = int(_MOST_SECONDS_AT_ONCE / max(each.info.seconds for each in recordings))
        for _ in zip(track(tasks, "Computing features"), side_by_side(tasks, most), strict=True):
            pass

    def _features(
        self, checked: CheckedRecording, front_end: FrontEnd, times: np.ndarray, variant: int
    ) -> Features:
        conditioning = Conditioning(front_end.sample_rate, self.bandwidth)

        def compute() -> Arrays:
            sound = condition(sound_of(checked.recording), conditioning)
            if variant:
                seed = zlib.crc32(f"{checked.info.audio_digest} {variant}".encode())
                return vars(altered_features(front_end, sound, times, conditioning, seed))
            return vars(front_end.features(sound, times))

        if not _is_cached(front_end):
            return Features(**compute())
        placed = None if front_end.frame_rate else digest(times.tobytes())
        # Only a front end with weights of its own depends on where it runs.
        weights = isinstance(front_end, Pinnable) and product_dtype(front_end_device.get())
        key = (checked.info.audio_digest, conditioning, front_end, weights, placed, variant)
        return Features(**self.repaired.cache.get(("features", *key), compute))


def cut(example: Example, stretch: Stretch) -> Example:
    """The frames and features of `example` that lie in `stretch`."""

    def inside(features: Features) -> Features:
        return features.between(stretch.start, stretch.end)

    rows = rows_between(example.times, stretch.start, stretch.end)
    plain = inside(example.features)
    return replace(
        example,
        features=plain,
        targets=example.targets[rows],
        times=example.times[rows],
        mask=example.mask[rows] & (len(plain.times) > 0),
        variants=mapped(inside, example.variants),
    )


def _is_cached(front_end: FrontEnd) -> bool:
    """The cache could not tell when a user's own front end has been edited."""
    return type(front_end).__module__.startswith("mri_inv.")


def _variant_counts(recordings: Sequence[CheckedRecording], front_end: FrontEnd) -> list[int]:
    """How many altered copies to make of each recording: fewer once there is much real speech."""
    most = (
        front_end.most_altered_seconds if isinstance(front_end, Costly) else _MOST_ALTERED_SECONDS
    )
    each = min(front_end.variants, most / sum(each.info.seconds for each in recordings))
    return np.diff(np.floor(np.arange(len(recordings) + 1) * each + 0.5)).astype(int).tolist()
