"""MRI is brought to one framing, head position, brightness and rate, and then cropped."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from mri_inv.core.digest import digest
from mri_inv.core.recording import Problem, Recording, Speaker
from mri_inv.core.target import Crop, ImageTarget
from mri_inv.core.time import frame_times
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.splits import Split, in_stretches
from mri_inv.landmarks.align import warp
from mri_inv.landmarks.head import MeanHead
from mri_inv.preprocessing import images
from mri_inv.preprocessing.bad_frames import frame_faults
from mri_inv.preprocessing.cache import Arrays, Cache
from mri_inv.preprocessing.captions import erased, find_captions
from mri_inv.preprocessing.checking import CAPTIONS, CheckedRecording, check_recordings, moments
from mri_inv.preprocessing.images import ReferenceHead
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.kind import PREPARATION, Preparation
from mri_inv.preprocessing.left_out import clear_of_captions, frame_problems
from mri_inv.preprocessing.orientation import reframed
from mri_inv.preprocessing.repaired import RepairedSpeaker, RunReference, require_some
from mri_inv.preprocessing.settings import DataSettings


@PREPARATION.register("mri")
class ImagePreparation(Preparation[ImageTarget]):
    def facts(self, recording: Recording, erase: bool) -> Arrays:
        movie = read_movie(recording)
        faults = frame_faults(movie)
        captions = find_captions(movie.frames, movie.fps, faults.usable) if erase else ()
        if captions:
            # A counter runs on over a frozen picture, and a caption lights up a blank one.
            movie = replace(movie, frames=erased(movie.frames, captions))
            faults = frame_faults(movie)
        frames = movie.frames[faults.usable] if faults.usable.any() else movie.frames
        sample = frames[:: len(frames) // 200 + 1]
        problems = [(each.message, each.outcome) for each in movie.problems]
        if faults.converted.any():
            message = (
                f"{faults.converted.mean():.0%} of its frames repeat the one before, as after a "
                "change of frame rate; they are kept, but the original would time movements better"
            )
            problems.append((message, "noted"))
        settling = int(np.cumprod(faults.unsettled).sum())
        facts = {
            "problems": problems,
            "frames": len(movie.frames),
            "fps": str(movie.fps),
            "blank": np.flatnonzero(faults.blank),
            "settling": settling,
            "unsettled": faults.unsettled & (np.arange(len(movie.frames)) >= settling),
            "frozen": faults.frozen,
            "captions": CAPTIONS.dump_json(captions).decode(),
            "pixel_mm": movie.pixel_mm or 0,
            "white": 0 if frames.dtype == np.uint8 else np.percentile(sample, 99.99),
        }
        return moments(frames) | {name: np.array(value) for name, value in facts.items()}

    def repair(
        self,
        speaker: Speaker,
        recordings: Sequence[CheckedRecording],
        settings: DataSettings,
        cache: Cache,
        run_reference: RunReference | None,
    ) -> RepairedSpeaker:
        head = run_reference.head if run_reference else None
        turn = settings.upright == "auto"
        recordings, problems = images.comparable(recordings, head.mean if head else None, turn=turn)
        require_some(recordings, problems)
        white = (head.white if head else None) or images.white_of(recordings)
        recordings = images.in_grey_levels(recordings, white)
        reference = head.reference if head else None
        recordings, reference, unaligned = images.aligned(
            recordings, speaker, settings, cache, reference
        )
        require_some(recordings, unaligned)
        problems += unaligned
        if settings.brightness == "auto":
            recordings, changed = images.matched(recordings, head.mean if head else None)
            problems += changed
        problems += [problem for checked in recordings for problem in frame_problems(checked.info)]
        pairs = [
            images.repaired(checked.info, checked.mean, checked.deviation) for checked in recordings
        ]
        mean, deviation = images.pooled(pairs, [checked.info.frames for checked in recordings])
        if run_reference:
            target = cast(ImageTarget, run_reference.target)
        else:
            pixel_mm = speaker.pixel_mm or recordings[0].pixel_mm
            crop = images.choose_crop(speaker, settings, mean, deviation, pixel_mm)
            target = ImageTarget(crop, recordings[0].info.fps, pixel_mm)
        recordings, captioned = clear_of_captions(recordings, target.crop)
        require_some(recordings, captioned)
        problems += captioned
        head = head or ReferenceHead(reference, mean, white)
        found = RepairedSpeaker(speaker, self, cache, target, tuple(recordings), head=head)
        return found.noting(problems)

    def repair_as(self, checked: CheckedRecording, info: RecordingInfo) -> CheckedRecording:
        return replace(reframed(checked, info.framing), info=info)

    def read(self, checked: CheckedRecording, target: ImageTarget) -> Arrays:
        info = checked.info
        frames = warp(images.read_frames(checked.recording, info), info.matrix, target.crop)
        if (info.gain, info.black, frames.dtype) != (1, 0, np.uint8):
            levels = frames * np.float32(info.gain) + np.float32(info.black)
            frames = levels.round().clip(0, 255).astype(np.uint8)
        return {
            "values": frames.reshape(len(frames), -1),
            "times": replace(target, fps=info.fps).times(len(frames)),
            "mask": info.usable(),
        }

    def region(self, target: ImageTarget) -> Crop:
        """The times of pictures follow from the recording's own rate, not the speaker's."""
        return target.crop

    def after_sync(
        self, found: RepairedSpeaker, run_reference: RunReference | None
    ) -> RepairedSpeaker:
        """Keep the recordings at the speaker's true frame rate, which only the sync can tell."""
        fps = run_reference.target.fps if run_reference else images.usual_fps(found.recordings)
        recordings, odd = images.at_one_rate(found.recordings, fps)
        target = replace(cast(ImageTarget, found.target), fps=fps)
        return replace(found, target=target, recordings=tuple(recordings)).noting(odd)

    def after_split(
        self, found: RepairedSpeaker, split: Split, settings: DataSettings
    ) -> RepairedSpeaker:
        """Place the crop, and take the mean head, once more without the test frames."""
        target, head = cast(ImageTarget, found.target), cast(ReferenceHead, found.head)
        names = {stretch.recording for stretch in split.of("train", "valid")}
        learnt_from = [checked for checked in found.with_sound if checked.info.name in names]
        seen = [pair for each in learnt_from if (pair := _seen_moments(each, split, found.cache))]
        mean, deviation = images.pooled(*zip(*seen, strict=True))
        crop = images.choose_crop(found.speaker, settings, mean, deviation, target.pixel_mm)
        return replace(found, target=replace(target, crop=crop), head=replace(head, mean=mean))

    def heads(
        self, speaker: Speaker, settings: DataSettings, cache: Cache
    ) -> tuple[list[MeanHead], list[Problem]]:
        erase = settings.captions == "auto"
        recordings, unread = check_recordings(speaker, self.facts, cache, erase=erase)
        recordings, unlike = images.comparable(recordings, turn=settings.upright == "auto")
        require_some(recordings, unlike)
        grey = images.in_grey_levels(recordings, images.white_of(recordings))
        return [images.head_of(checked) for checked in grey], [*unread, *unlike]


def _seen_moments(
    checked: CheckedRecording, split: Split, cache: Cache
) -> tuple[np.ndarray, int] | None:
    """A recording's repaired mean and deviation without its test frames, and the frame count."""
    info, tested = checked.info, split.of("test", recording=checked.info.name)
    times = info.clock.to_sound(frame_times(info.frames, info.fps))
    seen = info.usable() & ~in_stretches(times, tested)
    if not seen.any():
        return None
    own = {"mean": checked.mean, "deviation": checked.deviation}
    if tested:
        key = ("moments", info.picture_digest, info.captions, digest(seen.tobytes()))
        own = cache.get(key, lambda: moments(images.read_frames(checked.recording, info)[seen]))
    return images.repaired(info, **own), int(seen.sum())
