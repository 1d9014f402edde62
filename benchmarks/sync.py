"""Plant sound offsets in real and phantom recordings, and count how many are recovered.

    MRI_INV_TEST_DATA=<real recordings> python -m benchmarks sync [--files 12] [--seed 0]

Without the variable only the phantom is measured. The output is the tables of docs/sync.md.
"""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mri_inv.core.clock_map import ClockMap
from mri_inv.core.recording import Movie, Sound
from mri_inv.core.time import frame_times, sample_times, seconds_to_frames
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.bad_frames import frame_faults
from mri_inv.preprocessing.crop import automatic_crop
from mri_inv.preprocessing.sync import Offset, estimate_offsets, summarise

REAL_SPEAKERS = {"lac": "span", "s2": "span", "sub001": "usc75"}
ROUNDS = 4


@dataclass(frozen=True)
class Clip:
    frames: np.ndarray
    times: np.ndarray
    usable: np.ndarray
    sound: Sound

    def cut(self, start: float, seconds: float) -> Clip:
        rows = slice(*np.searchsorted(self.times, [start, start + seconds]))
        first, last = (
            seconds_to_frames(t, self.sound.sample_rate) for t in (start, start + seconds)
        )
        sound = replace(self.sound, samples=self.sound.samples[first:last])
        return Clip(self.frames[rows], self.times[rows] - start, self.usable[rows], sound)

    def delayed(self, seconds: float) -> Clip:
        """With its sound later by `seconds`, and as long as before."""
        samples, shift = self.sound.samples, seconds_to_frames(seconds, self.sound.sample_rate)
        moved = np.pad(samples, abs(shift))[abs(shift) - shift :][: len(samples)]
        return replace(self, sound=replace(self.sound, samples=moved))


def mri_clips(
    movies: Sequence[Movie], sounds: Sequence[Sound], pixel_mm: float | None
) -> list[Clip]:
    """Cropped but not aligned, which can only make the task harder."""
    settled = movies[0].frames[frame_faults(movies[0]).usable]
    crop = automatic_crop(settled.mean(0), settled.std(0), pixel_mm)
    return [
        Clip(
            crop.of(movie.frames),
            frame_times(len(movie.frames), movie.fps),
            frame_faults(movie).usable,
            sound,
        )
        for movie, sound in zip(movies, sounds, strict=True)
    ]


def real_clips(corpus: Path, name: str) -> list[Clip]:
    speaker = open_speaker(corpus, name)
    movies = [read_movie(each) for each in speaker.recordings]
    sounds = [read_audio(each.audio) for each in speaker.recordings if each.audio]
    return mri_clips(movies, sounds, speaker.pixel_mm)


def phantom_clips(count: int, seed: int) -> dict[str, list[Clip]]:
    takes = [simulate_take(index, seed=seed) for index in range(count)]
    ema = []
    for take in takes:
        times = sample_times(len(take.tracks.positions), take.tracks.fps)
        ema.append(Clip(take.tracks.positions, times, np.ones(len(times), bool), take.ema_sound))
    mri = mri_clips([t.movie for t in takes], [t.sound for t in takes], takes[0].movie.pixel_mm)
    return {"phantom MRI": mri, "phantom EMA": ema}


def pieces(clips: Sequence[Clip], seconds: float) -> list[Clip]:
    return [
        clip.cut(start, seconds)
        for clip in clips
        for start in np.arange(0, clip.times[-1] - seconds, seconds).tolist()
    ]


def offsets(clips: Sequence[Clip]) -> list[Offset]:
    return estimate_offsets([summarise(c.frames, c.times, c.usable, c.sound) for c in clips])


def planted_row(
    groups: Sequence[Sequence[Clip]], share: float, same: bool, rng: np.random.Generator
) -> str:
    """Delay `share` of each group's files, and compare every estimate with that before."""
    errors, files, wrong = [], 0, 0
    for clips in groups:
        before = offsets(clips)
        # A file that was undetermined before is measured from the others' median, or from 0.
        known = [each.seconds for each in before if each.seconds is not None]
        typical = np.median(known or [0])
        for _ in range(ROUNDS):
            count = 1 if same else len(clips)
            shifts = rng.uniform(0.2, 1.5, count) * rng.choice([-1, 1], count)
            shifts = shifts * (rng.permutation(len(clips)) < share * len(clips))
            after = offsets([c.delayed(s) for c, s in zip(clips, shifts, strict=True)])
            files += len(clips)
            for old, new, shift in zip(before, after, shifts, strict=True):
                if new.seconds is not None:
                    errors.append(
                        new.seconds - shift - (typical if old.seconds is None else old.seconds)
                    )
                    moved = new.clock != ClockMap()
                    wrong += moved and (
                        abs(errors[-1]) > 0.1 or (not shift and old.clock == ClockMap())
                    )
    worst = f"{1000 * np.abs(errors).max():.0f}" if errors else "-"
    return f"{len(errors)} of {files} | {worst} | {wrong}"


def foreign_row(clips: Sequence[Clip]) -> str:
    """Give each file in turn, up to 12, the sound of the file half the list away."""
    found = []
    for index in range(min(len(clips), 12)):
        wrong = replace(clips[index], sound=clips[index - len(clips) // 2].sound)
        found += [offsets([wrong])[0], offsets([wrong, *clips[:index], *clips[index + 1 :]])[0]]
    moved = sum(each.clock != ClockMap() for each in found)
    left_out = sum(each.mismatched for each in found[1::2])
    return f"{len(found)} | {moved} | {left_out} of {len(found) // 2}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=12, help="phantom files")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    speakers = {}
    if root := os.environ.get("MRI_INV_TEST_DATA"):
        speakers = {name: real_clips(Path(root, at), name) for name, at in REAL_SPEAKERS.items()}
    speakers |= phantom_clips(args.files, args.seed)

    print("| As recorded | Offsets (s) | Least confidence | Corrections (s) |\n|---|---|---|---|")
    for name, clips in speakers.items():
        found = offsets(clips)
        seconds = [each.seconds for each in found if each.seconds is not None]
        span = sorted({min(seconds), max(seconds)})
        corrections = [each.clock for each in found if each.clock != ClockMap()] or "none"
        print(f"| {name} | {span} | {min(each.confidence for each in found)} | {corrections} |")

    print("\n| Speaker | Files off | Determined | Worst error (ms) | Wrongly moved |")
    print("|---|---|---|---|---|")
    for name, clips in speakers.items():
        cases = {"each file alone": ([[each] for each in clips[:8]], 1.0, False)}
        if len(clips) > 1:
            cases["all, each its own"] = ([clips], 1.0, False)
            cases["all, by the same"] = ([clips], 1.0, True)
        if len(clips) >= 4:
            cases["three quarters"] = ([clips], 0.75, False)
        else:
            cases["12 s files: three quarters"] = ([pieces(clips, 12)], 0.75, False)
        cases["3 s files: three quarters"] = ([pieces(clips, 3)], 0.75, False)
        cases["3 s files: all, by the same"] = ([pieces(clips, 3)], 1.0, True)
        for case, settings in cases.items():
            print(f"| {name} | {case} | {planted_row(*settings, rng)} |", flush=True)

    print("\n| Another file's sound | Trials | Corrected | Left out, among clean files |")
    print("|---|---|---|---|")
    for name, clips in speakers.items():
        for length in (4, 12):
            print(f"| {name}, {length} s | {foreign_row(pieces(clips[:6], length))} |")


if __name__ == "__main__":
    main()
