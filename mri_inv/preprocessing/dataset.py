"""A surveyed speaker, split, and turned into examples for any front end."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.example import Example, Features
from mri_inv.core.progress import track
from mri_inv.core.recording import Label, Part, Problem, Speaker
from mri_inv.core.target import ImageTarget
from mri_inv.core.time import frame_times
from mri_inv.corpus.labels import read_labels
from mri_inv.corpus.splits import Span, Split, Stretch, read_split, split_speaker, unbroken
from mri_inv.features.augment import altered_features
from mri_inv.features.conditioning import Conditioning, condition
from mri_inv.features.front_end import FrontEnd
from mri_inv.features.voice import speech_levels
from mri_inv.preprocessing import images
from mri_inv.preprocessing.cache import Arrays, Cache, digest
from mri_inv.preprocessing.scan import Scan, moments
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.preprocessing.survey import Survey, sound_of, survey

_MOST_ALTERED_SECONDS = 2400
_VOICE_RECORDINGS = 30
_FEWEST_FRAMES = {"train": 8, "valid": 3}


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
        arrays, take = self.survey.targets(scan), scan.take
        times = arrays["times"] + take.correction
        rows = slice(*np.searchsorted(times, [0, take.audio_seconds or 0]))
        plain, *altered = (
            self._features(scan, front_end, times[rows], variant) for variant in range(variants + 1)
        )
        values, mask = arrays["values"][rows], arrays["mask"][rows]
        return Example(take.name, plain, values, times[rows], mask, tuple(altered))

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
        for part, fewest in _FEWEST_FRAMES.items():
            if (frames := sum(example.mask.sum() for example in parts[part])) < fewest:
                raise InputError(
                    f"{self.survey.speaker.name}: only {frames} usable frames fall in part {part}; "
                    "add recordings"
                )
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


def prepare(speaker: Speaker, settings: DataSettings, cache: Cache) -> Dataset:
    """Survey and split a speaker, and place the crop without looking at the test frames."""
    found, spans = labelled_spans(survey(speaker, settings, cache))
    if settings.split:
        split = read_split(settings.split, spans, [each.name for each in speaker.recordings])
    else:
        split = split_speaker(spans, settings.test_fraction)
    labels = {span.recording.name: span.labels for span in spans}
    dataset = Dataset(found, settings, split, labels, 0)
    learnt_from = dataset.scans("train", "valid")
    bandwidth = round(float(np.median([scan.take.bandwidth or 0 for scan in learnt_from])), -2)
    if isinstance(found.target, ImageTarget) and found.anchor:
        seen = [pair for scan in learnt_from if (pair := _seen_moments(dataset, scan))]
        mean, deviation = images.pooled(*zip(*seen, strict=True))
        crop = images.choose_crop(speaker, settings, mean, deviation, found.target.pixel_mm)
        target, anchor = replace(found.target, crop=crop), replace(found.anchor, mean=mean)
        found = replace(found, target=target, anchor=anchor)
    return Dataset(found, settings, split, labels, bandwidth)


def labelled_spans(found: Survey) -> tuple[Survey, list[Span]]:
    """Each recording's usable seconds and labels, and the survey with any new problems."""
    spans, problems = [], []
    for scan in found.heard:
        take, labels = scan.take, tuple[Label, ...]()
        start = max(float(take.settling_frames / take.fps) + take.correction, 0)
        end = min(take.seconds + take.correction, take.audio_seconds or 0)
        try:
            labels = read_labels(scan.recording.labels) if scan.recording.labels else ()
        except InputError as error:
            problems.append(Problem(take.name, f"used without labels: {error}"))
        if start < end:
            spans.append(Span(scan.recording, start, end, labels))
        else:
            problems.append(Problem(take.name, "sound and movement do not overlap", "skipped"))
    found = replace(found, problems=(*found.problems, *problems))
    if not spans:
        cause = next(problem for problem in found.problems if problem.outcome == "skipped")
        raise InputError(
            f"{found.speaker.name}: no recording has both movement and sound ({cause}); "
            "each needs a sound track, or a WAV of the same name"
        )
    return found, spans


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


def _seen_moments(dataset: Dataset, scan: Scan) -> tuple[np.ndarray, int] | None:
    """A recording's repaired mean and deviation without its test frames, and the frame count."""
    take = scan.take
    times = frame_times(take.frames, take.fps) + take.correction
    seen = take.usable()
    tested = dataset.split.of("test", recording=take.name)
    for stretch in tested:
        seen &= (times < stretch.start) | (times >= stretch.end)
    if not seen.any():
        return None
    own = {"mean": scan.mean, "deviation": scan.deviation}
    if tested:
        key = ("moments", take.picture_digest, take.captions, digest(seen.tobytes()))
        own = dataset.survey.cache.get(
            key, lambda: moments(images.read_frames(scan.recording, take)[seen])
        )
    return images.repaired(take, **own), int(seen.sum())


def _variant_counts(scans: Sequence[Scan], wanted: int) -> Iterator[int]:
    """How many altered copies to make of each recording: fewer once there is much real speech."""
    each = min(wanted, _MOST_ALTERED_SECONDS / sum(scan.take.seconds for scan in scans))
    return iter(np.diff(np.floor(np.arange(len(scans) + 1) * each + 0.5)).astype(int).tolist())
