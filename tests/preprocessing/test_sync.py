from fractions import Fraction

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from mri_inv.core.clock_map import ClockMap
from mri_inv.core.recording import Sound
from mri_inv.core.target import Crop
from mri_inv.core.time import frame_times, sample_times
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.bad_frames import frame_faults
from mri_inv.preprocessing.crop import automatic_crop
from mri_inv.preprocessing.sync import Offset, estimate_offsets, summarise
from tests.planting import with_jump

SAMPLE_RATE = 8000
TONES = np.array([200, 450, 800, 1300, 2000, 3000])
LEAD = 0.05
MARGIN = 6


def recording(seed, *, late=0.0, seconds=20.0, fps=Fraction(1159, 50), period=None):
    """Six hidden gestures move twelve channels and, `LEAD + late` later, set six tones' levels."""
    rng = np.random.default_rng(seed)
    clock = np.arange(-MARGIN, seconds + MARGIN, 0.01)
    noise = rng.normal(size=(len(clock), len(TONES)))
    if period:
        noise = np.resize(noise[: round(100 * period)], noise.shape)
    gestures = 4 * gaussian_filter1d(noise, 4, axis=0)

    def at(times):
        return np.transpose([np.interp(times, clock, each) for each in gestures.T])

    times = frame_times(round(seconds * fps), fps)
    frames = at(times) @ np.random.default_rng(0).normal(size=(len(TONES), 12))
    frames += rng.normal(size=frames.shape)
    instants = sample_times(round(seconds * SAMPLE_RATE), SAMPLE_RATE)
    tones = np.exp(at(instants - LEAD - late) / 2) * np.sin(2 * np.pi * instants[:, None] * TONES)
    sound = Sound(tones.sum(1).astype(np.float32) / 50, SAMPLE_RATE)
    return {"frames": frames, "times": times, "usable": np.ones(len(times), bool), "sound": sound}


def estimate(*recordings):
    return estimate_offsets([summarise(**each) for each in recordings])


def delayed(each, seconds):
    sound = each["sound"]
    samples = np.roll(sound.samples, round(seconds * sound.sample_rate))
    return each | {"sound": Sound(samples, sound.sample_rate)}


def from_movie(movie, sound, crop):
    count = len(movie.frames)
    return {
        "frames": crop.of(movie.frames),
        "times": frame_times(count, movie.fps),
        "usable": frame_faults(movie).usable,
        "sound": sound,
    }


def real_recordings(corpus, name):
    speaker = open_speaker(corpus, name)
    movies = [read_movie(each) for each in speaker.recordings]
    crop = automatic_crop(movies[0].frames.mean(0), movies[0].frames.std(0), speaker.pixel_mm)
    return [
        from_movie(movie, read_audio(each.audio), crop)
        for movie, each in zip(movies, speaker.recordings, strict=True)
    ]


@pytest.mark.parametrize(
    ("fps", "late"), [(Fraction(1159, 50), -1.9), (Fraction(65040, 781), 0.2), (Fraction(250), 3.5)]
)
def test_a_single_file_shows_its_offset_at_any_rate(fps, late):
    (found,) = estimate(recording(1, late=late, fps=fps))
    assert found.seconds == pytest.approx(LEAD + late, abs=0.015)
    assert found.clock.shift == pytest.approx(late, abs=0.035)


def test_corrected_files_keep_the_lead_of_the_clean_one():
    lates = [0.0, 0.2, -0.2, 1.3]
    found = estimate(*(recording(seed, late=late) for seed, late in enumerate(lates)))
    assert found[0].clock.shift == 0
    assert [each.clock.shift for each in found] == pytest.approx(lates, abs=0.01)


@pytest.mark.parametrize("late", [-0.1, 0.06])
def test_a_natural_lead_is_reported_and_left_alone(late):
    (found,) = estimate(recording(1, late=late))
    assert found.seconds == pytest.approx(LEAD + late, abs=0.015)
    assert found.clock.shift == 0


def test_short_files_show_together_what_none_shows_alone():
    files = [recording(seed, late=-0.6, seconds=3) for seed in range(16)]
    assert estimate(files[0])[0].seconds is None
    corrections = [each.clock.shift for each in estimate(*files) if each.seconds is not None]
    assert len(corrections) >= 12
    assert corrections == pytest.approx([-0.6] * len(corrections), abs=0.045)


def error(found, times, truth):
    """How far nine frames in ten are, at most, from their true time in the sound."""
    return np.quantile(np.abs(found.clock.to_sound(times) - truth), 0.9)


def jumped(each, at, seconds):
    return each | {"sound": Sound(with_jump(each["sound"], at, seconds), each["sound"].sample_rate)}


@pytest.mark.parametrize("others", [0, 1])
@pytest.mark.parametrize(
    ("jump", "stretch"), [(0.4, 1), (-0.4, 1), (0, 1.015), (0, 0.92), (0, 1.294), (0.4, 1.015)]
)
def test_a_jump_and_a_wrong_rate_are_followed(jump, stretch, others):
    each = jumped(recording(1), 11, jump)
    times, each["times"] = each["times"], each["times"] / stretch
    found, *clean = estimate(each, *(recording(2 + seed) for seed in range(others)))
    assert error(found, each["times"], times + jump * (times > 11)) < 0.025
    assert len(found.clock.jumps) == bool(jump)
    assert all(other.clock == ClockMap() for other in clean)


def test_a_slow_drift_is_followed_through_a_long_file():
    each = recording(1, seconds=150)
    times, each["times"] = each["times"], each["times"] / 1.001
    assert error(estimate(each)[0], each["times"], times) < 0.025


def test_short_files_show_a_wrong_rate_together():
    files = [recording(seed, seconds=4) for seed in range(10)]
    found = estimate(*(each | {"times": each["times"] / 1.08} for each in files))
    assert [each.clock.stretch for each in found] == pytest.approx([1.08] * 10, abs=0.011)


def test_a_jump_is_put_where_frames_were_lost():
    each = jumped(recording(1), 7.1, 0.4)
    each["usable"][164] = False
    ((at, seconds),) = estimate(each)[0].clock.jumps
    assert each["times"][164] < at < each["times"][165]
    assert seconds == pytest.approx(0.4, abs=0.015)


def test_another_recordings_sound_does_not_belong():
    files = [recording(seed) for seed in range(4)]
    found = estimate(*files[:2], files[2] | {"sound": files[3]["sound"]})
    assert [each.mismatched for each in found] == [False, False, True]
    assert all(each.clock == ClockMap() for each in found)


@pytest.mark.parametrize(("count", "seconds"), [(2, 20), (10, 4)])
def test_swapped_sounds_name_each_other(count, seconds):
    a, b, *rest = (recording(seed, seconds=seconds) for seed in range(count))
    found = estimate(a | {"sound": b["sound"]}, b | {"sound": a["sound"]}, *rest)
    assert [each.partner for each in found] == [1, 0] + [None] * len(rest)
    assert [each.mismatched for each in found] == [True, True] + [False] * len(rest)


@pytest.mark.parametrize("settings", [{"period": 1.5, "late": 1.0}, {"late": 5.5}])
def test_an_ambiguous_or_distant_offset_is_undetermined(settings):
    (found,) = estimate(recording(1, **settings))
    assert (found.seconds, found.clock.shift) == (None, 0)


def test_unusable_rows_are_ignored():
    each = recording(1, late=0.5)
    each["usable"][100:200] = False
    each["frames"][100:200] = np.nan
    assert estimate(each)[0].seconds == pytest.approx(LEAD + 0.5, abs=0.015)


@pytest.mark.filterwarnings("error")
def test_files_with_nothing_to_match_are_undetermined_and_spoil_no_other():
    good = recording(1, late=0.5)
    broken = [
        good | {"sound": Sound(np.zeros(8000, np.float32), SAMPLE_RATE)},
        good | {"sound": Sound(np.zeros(0, np.float32), SAMPLE_RATE)},
        good | {"frames": np.full_like(good["frames"], 3.3)},
        good | {"usable": ~good["usable"]},
        good | {key: good[key][:1] for key in ("frames", "times", "usable")},
    ]
    first, *rest = estimate(good, *broken)
    assert first.seconds == pytest.approx(LEAD + 0.5, abs=0.015)
    assert {(each.seconds, each.confidence, each.clock) for each in rest} == {(None, 0, ClockMap())}
    assert [estimate(each)[0] for each in broken] == [Offset(None, 0)] * len(broken)
    assert estimate() == []


def test_the_phantom_is_moved_only_when_its_sound_was():
    take = simulate_take(sentences=3)
    take.movie.frames[50] = 0
    clean = from_movie(take.movie, take.sound, Crop(12, 19, 40, 40))
    (before,), (after,) = estimate(clean), estimate(delayed(clean, -0.7))
    assert before.clock == ClockMap()
    assert after.seconds - before.seconds == pytest.approx(-0.7, abs=0.02)


def test_the_late_file_of_lac_is_corrected_only_after_its_blank_frame(real_data):
    late, clean = estimate(*real_recordings(real_data / "span", "lac"))
    assert late.seconds - clean.seconds == pytest.approx(0.44, abs=0.03)
    times = frame_times(645, Fraction(1159, 50))
    moved = late.clock.to_sound(times) - times
    assert not moved[:117].any()
    assert moved[118:] == pytest.approx(0.43, abs=0.03)
    assert clean.clock == ClockMap()


@pytest.mark.parametrize(("jump", "stretch"), [(0.4, 1), (-0.4, 1), (0, 1.015), (0, 1.08)])
def test_faults_planted_in_one_real_file_are_undone(real_data, jump, stretch):
    each = jumped(real_recordings(real_data / "span", "lac")[1], 12, jump)
    times, each["times"] = each["times"], each["times"] / stretch
    assert error(estimate(each)[0], each["times"], times + jump * (times > 12)) < 0.02


@pytest.mark.parametrize(("corpus", "name"), [("span", "s2"), ("usc75", "sub001")])
def test_repetitive_real_speech_is_moved_only_when_its_sound_was(real_data, corpus, name):
    (clean,) = real_recordings(real_data / corpus, name)
    (before,), (after,) = estimate(clean), estimate(delayed(clean, -0.2))
    assert before.clock == ClockMap()
    assert after.seconds - before.seconds == pytest.approx(-0.2, abs=0.02)
    assert after.clock.shift == pytest.approx(-0.2, abs=0.06)


def test_a_clean_short_file_does_not_follow_the_many_that_are_off():
    files = [recording(seed, late=0.8 * (seed > 0), seconds=3) for seed in range(10)]
    clean, *late = estimate(*files)
    assert clean.clock.shift == 0
    assert np.median([each.clock.shift for each in late]) == pytest.approx(0.8, abs=0.045)
