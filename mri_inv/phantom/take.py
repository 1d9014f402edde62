"""One file of the phantom corpus, in memory."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from mri_inv.core.recording import Label, Movie, Sound, Tracks
from mri_inv.core.target import COILS
from mri_inv.core.time import frame_times, sample_times, seconds_to_frames
from mri_inv.phantom.anatomy import LANDMARKS
from mri_inv.phantom.babble import Segment, babble
from mri_inv.phantom.gestures import RATE, articulate
from mri_inv.phantom.person import Build, Person, person
from mri_inv.phantom.phones import PHONES
from mri_inv.phantom.scanner import FPS, Pose, random_pose, scan, to_xy
from mri_inv.phantom.shaping import shape_tract
from mri_inv.phantom.tract import (
    CONSTRICTIONS,
    PIXEL_MM,
    TractWalls,
    coil_positions,
    coils,
    constrictions,
)
from mri_inv.phantom.tube import area_function
from mri_inv.phantom.voice import SAMPLE_RATE, room_noise, scanner_noise, speak

SENTENCES_PER_FILE = 5

_EMA_RATE = 100
_EMA_NOISE_MM = 0.1


@dataclass(frozen=True)
class TrueGeometry:
    """The geometry at the centre of each frame."""

    times: np.ndarray
    constrictions: np.ndarray
    """`(T, 5)` narrowest widths in mm, at the places in `names`."""
    inner: np.ndarray
    outer: np.ndarray
    """`(T, N, 2)` x, y in the file's pixels, from lips to glottis; `inner` is the tongue's side."""
    names: tuple[str, ...] = CONSTRICTIONS


@dataclass(frozen=True)
class SimulatedTake:
    """One reading of a few sentences, as the scanner and the articulograph would record it."""

    movie: Movie
    sound: Sound
    """With the scanner's residual noise, which `ema_sound` lacks."""
    tracks: Tracks
    ema_sound: Sound
    segments: tuple[Segment, ...]
    pose: Pose
    landmarks: dict[str, tuple[float, float]]
    truth: TrueGeometry

    @property
    def labels(self) -> tuple[Label, ...]:
        """The phones, with pauses left empty."""
        return tuple(
            Label(s.start, s.end, s.phone if s.phone in PHONES else "", s.word, s.sentence)
            for s in self.segments
        )


def simulate_take(
    index: int = 0,
    *,
    sentences: int = SENTENCES_PER_FILE,
    seed: int = 0,
    speaker: str = Person.name,
) -> SimulatedTake:
    """File `index` (from 0) of the corpus that `simulate` writes; a sentence lasts about 5 s."""
    who = person(speaker)
    generators = np.random.default_rng([seed, index, *who.seeds]).spawn(5)
    text_rng, motion_rng, sound_rng, scan_rng, coil_rng = generators
    first = index * SENTENCES_PER_FILE + 1
    segments = babble(range(first, first + sentences), text_rng, who.tempo)
    frames = seconds_to_frames(segments[-1].end, FPS)
    seconds = float(frames / FPS)
    segments[-1] = replace(segments[-1], end=round(seconds, 3))

    times = sample_times(seconds_to_frames(seconds, RATE) + 2, RATE)
    posture = who.posture(articulate(segments, times, motion_rng))
    tract = shape_tract(posture)
    samples = seconds_to_frames(seconds, SAMPLE_RATE)
    tube = area_function(who.build.walls(tract), posture)
    speech = speak(segments, times, posture, tube, sound_rng, who.voice)[:samples]
    pose = random_pose(scan_rng, who.build)
    images = scan(tract.at(RATE * sample_times(2 * frames + 1, 2 * FPS)), pose, scan_rng)
    placed = to_xy(pose.place(np.array(list(LANDMARKS.values())))).tolist()
    return SimulatedTake(
        movie=Movie(images, FPS, PIXEL_MM),
        sound=Sound(speech + scanner_noise(samples, sound_rng), SAMPLE_RATE),
        tracks=_tracks(tract, who.build, seconds, coil_rng),
        ema_sound=Sound(speech + room_noise(samples, sound_rng), SAMPLE_RATE),
        segments=tuple(segments),
        pose=pose,
        landmarks={name: (x, y) for name, (x, y) in zip(LANDMARKS, placed, strict=True)},
        truth=_truth(tract, frame_times(frames, FPS), pose),
    )


def _tracks(tract: TractWalls, build: Build, seconds: float, rng: np.random.Generator) -> Tracks:
    times = sample_times(seconds_to_frames(seconds, _EMA_RATE), _EMA_RATE)
    positions = coil_positions(build.place(coils(tract.at(RATE * times))))
    positions += rng.normal(0, _EMA_NOISE_MM, positions.shape)
    channels = tuple(f"{coil}_{axis}" for coil in COILS[:6] for axis in "xy")
    return Tracks(positions.astype(np.float32), channels, Fraction(_EMA_RATE))


def _truth(tract: TractWalls, times: np.ndarray, pose: Pose) -> TrueGeometry:
    shapes = tract.at(RATE * times)
    inner, outer = to_xy(pose.place(np.array([shapes.inner, shapes.outer]))).astype(np.float32)
    widths = constrictions(pose.build.walls(shapes)).astype(np.float32)
    return TrueGeometry(times, widths, inner, outer)
