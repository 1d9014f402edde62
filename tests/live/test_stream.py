from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

from mri_inv import MriInvError, Sound, Stream
from mri_inv.features.conditioning import band_limit, block_powers, speech_level
from mri_inv.live.stream import without_smoothing
from mri_inv.run.catalogue import find_model


def streamed(stream, samples, sizes):
    chunks = np.split(samples, np.cumsum(sizes))
    parts = [*map(stream.push, chunks), stream.finish()]
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


@pytest.mark.parametrize("name", ["mri_run", "ema_run", "causal_run"])
@pytest.mark.parametrize(("rate", "largest"), [(20_000, 700), (44_100, 30_000)])
def test_any_chunks_give_the_offline_frames(request, take, name, rate, largest):
    run = request.getfixturevalue(name)
    speech = take.ema_sound if name == "ema_run" else take.sound
    samples = np.float32(
        scipy.signal.resample_poly(speech.samples[:50_000], rate, speech.sample_rate)
    )
    sound = Sound(samples, rate)
    level = speech_level(block_powers(band_limit(sound, run.manifest.conditioning)))
    sizes = np.random.default_rng(0).integers(0, largest, len(samples) // largest * 2)
    times, frames = streamed(Stream(without_smoothing(run), rate, level=level), samples, sizes)
    offline = without_smoothing(run).predict(sound)
    np.testing.assert_allclose(times, offline.times)
    np.testing.assert_allclose(frames, offline.frames, atol=0.01)


def test_streamed_coils_are_smooth_and_near_the_offline_track_in_any_chunks(ema_run, take):
    speech = take.ema_sound
    level = speech_level(block_powers(band_limit(speech, ema_run.manifest.conditioning)))
    sizes = np.random.default_rng(0).integers(0, 500, 100)
    (times, track), (_, at_once) = (
        streamed(Stream(ema_run, speech.sample_rate, level=level), speech.samples, each)
        for each in (sizes, [0])
    )
    offline, rough = (run.predict(speech) for run in (ema_run, without_smoothing(ema_run)))
    np.testing.assert_allclose(times, offline.times)
    np.testing.assert_allclose(track, at_once, atol=0.01)
    assert np.diff(track, 2, axis=0).std() < np.diff(rough.frames, 2, axis=0).std() / 3
    assert (track - offline.frames).std() < (rough.frames - offline.frames).std()


def test_a_smoothed_stream_says_how_long_it_waits(ema_run):
    stream = Stream(ema_run, 16_000)
    assert Stream(without_smoothing(ema_run), 16_000).look_ahead < stream.look_ahead < 0.06
    for frame in range(5):
        assert not len(stream.push(np.zeros(int(stream.wanted * 16_000) - 1)).times)
        (time,) = stream.push(np.zeros(3)).times
        assert time == pytest.approx(frame / ema_run.target.fps)
        assert stream.seconds - time == pytest.approx(stream.look_ahead, abs=2e-4)


def test_a_stream_finds_the_level_as_it_goes(mri_run, speech):
    _, frames = streamed(Stream(mri_run, 20_000), np.tile(speech.samples, 2) / 10, [2000] * 90)
    offline = mri_run.predict(Sound(np.tile(speech.samples, 2), 20_000)).frames
    assert np.abs(frames - offline)[len(frames) // 2 :].mean() < 0.1


def test_frames_come_as_soon_as_their_look_ahead_has_passed_and_memory_stays_flat(causal_run):
    stream, held = Stream(causal_run, 16_000), []
    assert stream.look_ahead < 0.06
    for _ in range(200):
        times, _ = stream.push(np.zeros(320))
        assert (stream.seconds - times < stream.look_ahead + 0.0201).all()
        held.append(len(stream._buffer))
    assert max(held[150:]) <= max(held[:150]) < 3 * 16_000


def test_a_model_that_cannot_stream_is_refused_with_one_that_can(mri_run):
    with pytest.raises(MriInvError, match=r"sequence .* --model causal"):
        Stream(replace(mri_run, model=find_model("sequence", "mri")), 16_000)


@pytest.mark.parametrize("name", ["causal_run", "builtin"])
def test_any_chunks_give_the_same_sharp_frames(request, speech, name):
    run, sound = request.getfixturevalue(name), Sound(speech.samples[:50_000], speech.sample_rate)
    level = speech_level(block_powers(band_limit(sound, run.manifest.conditioning)))
    stream = Stream(run, sound.sample_rate, level=level)
    parts = [*map(stream.push, np.array_split(sound.samples, 37)), stream.finish()]
    differences = np.concatenate([e.sharp for e in parts]) - run.for_streams().predict(sound).sharp
    assert stream.look_ahead < 0.06
    assert np.abs(differences).mean() < 0.01
