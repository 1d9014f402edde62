from dataclasses import replace

import av
import numpy as np
import pytest
import scipy.io
import scipy.signal
import soundfile
import soxr

from mri_inv import MriInvError, Sound


def test_an_npz_holds_the_frames_with_their_times(mri_run, speech, tmp_path):
    prediction = mri_run.predict(speech)
    with np.load(prediction.save(tmp_path / "x.npz")) as saved:
        count = round(speech.seconds * 23.18)
        assert saved["frames"].shape == (count, 40, 40)
        np.testing.assert_array_equal(saved["frames"], prediction.frames)
        np.testing.assert_allclose(saved["times"], (np.arange(count) + 0.5) / 23.18)
        assert (saved["fps"], saved["crop"].tolist()) == (23.18, [16, 20, 40, 40])


@pytest.mark.parametrize(("name", "fps"), [("mri_run", 23.18), ("ema_run", 30)])
def test_an_mp4_has_the_frames_the_rate_and_the_sound_in_step(request, name, fps, speech, tmp_path):
    sound = Sound(speech.samples[:40_000], 20_000)
    path = request.getfixturevalue(name).predict(sound).save(tmp_path / "x.mp4")
    with av.open(path) as video:
        assert float(video.streams.video[0].average_rate) == pytest.approx(fps)
        assert len(list(video.decode(video=0))) == round(2 * fps)
    with av.open(path) as video:
        rate = video.streams.audio[0].codec_context.sample_rate
        played = np.concatenate([frame.to_ndarray()[0] for frame in video.decode(audio=0)])
    played = scipy.signal.resample_poly(played, 20_000, rate)
    assert abs(scipy.signal.correlate(played, sound.samples).argmax() - 39_999) <= 20


def test_tracks_and_traces_export_with_names_and_units(mri_run, ema_run, speech, tmp_path):
    traces = mri_run.predict(speech).save(tmp_path / "traces.csv").read_text()
    assert traces.startswith("time (s),lips (mm),tongue_tip (mm)")
    saved = scipy.io.loadmat(ema_run.predict(speech).save(tmp_path / "x.mat"), simplify_cells=True)
    assert [each["NAME"] for each in saved["x"]] == ["AUDIO", "UL", "LL", "JAW", "T1", "T2", "T3"]


@pytest.mark.parametrize("name", ["mri_run", "causal_run"])
@pytest.mark.parametrize(("suffix", "gain", "within"), [("wav", 0.1, 0.02), ("mp3", 1, 0.2)])
def test_laptop_audio_predicts_like_the_original(
    request, name, speech, tmp_path, suffix, gain, within
):
    run = request.getfixturevalue(name)
    stereo = np.tile(soxr.resample(speech.samples, 20_000, 48_000)[:, None] * gain, 2)
    soundfile.write(tmp_path / f"x.{suffix}", stereo, 48_000)
    original, other = run.predict(speech).frames, run.predict(tmp_path / f"x.{suffix}").frames
    assert np.std(other - original) < within * np.std(original - original.mean(0))


@pytest.mark.parametrize("name", ["mri_run", "ema_run", "causal_run"])
def test_silence_gives_the_rest_posture(request, name, take):
    run = request.getfixturevalue(name)
    sound = take.sound if run.target.kind == "mri" else take.ema_sound
    spoken = run.predict(sound).frames
    rest, speaking = spoken[:5].mean(0), spoken[len(spoken) // 4 : len(spoken) // 2]
    still = run.predict(Sound(np.zeros(20_000, np.float32), 20_000)).frames
    assert np.square(still - rest).mean() < np.square(speaking - rest).mean() / 3


@pytest.mark.parametrize("name", ["mri_run", "ema_run", "causal_run"])
def test_long_audio_goes_through_in_pieces_without_a_seam(request, name, speech):
    run = request.getfixturevalue(name)
    whole = run.predict(speech).frames
    pieces = replace(run, manifest=replace(run.manifest, piece_seconds=1))
    np.testing.assert_allclose(pieces.predict(speech).frames, whole, atol=0.01)


def test_no_file_is_replaced_unasked(mri_run, speech, tmp_path):
    (tmp_path / "x.npz").write_text("mine")
    with pytest.raises(MriInvError, match="already there"):
        mri_run.predict(speech).save(tmp_path / "x.npz")
    assert (tmp_path / "x.npz").read_text() == "mine"
