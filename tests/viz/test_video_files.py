from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.recording import Sound
from mri_inv.viz.encode import write_video

TIMIT_FPS, FAST_FPS = Fraction(1159, 50), Fraction(65040, 781)


def flash_and_beep(path, seconds, fps, sample_rate=20_000, slow=1.0):
    """Write a video with a white frame and a 1 kHz beep that start together near its end."""
    count = round(seconds * fps)
    flash = count - round(fps / 2)
    samples = np.zeros(round(count / fps * sample_rate), np.float32)
    beep = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(sample_rate // 5) / sample_rate)
    samples[round(flash / fps * sample_rate) :][: len(beep)] = beep
    dark, white = np.zeros((16, 16), np.uint8), np.full((16, 16), 255, np.uint8)
    pictures = (white if index == flash else dark for index in range(count))
    write_video(path, pictures, fps, Sound(samples, sample_rate), slow=slow)
    return count, float(flash / fps)


def decode_end(path, seconds):
    """Of an MP4's last seconds: when the flash shows, when the beep sounds, and the beep."""
    with av.open(str(path)) as container:
        container.seek(max(container.duration - seconds * av.time_base, -av.time_base))
        frames = list(container.decode())
    sound = [each for each in frames if isinstance(each, av.AudioFrame)]
    pictures = [each for each in frames if isinstance(each, av.VideoFrame)]
    (flash,) = [each.time for each in pictures if each.to_ndarray(format="gray").mean() > 128]
    samples = np.concatenate([each.to_ndarray()[0] for each in sound])
    first, last = np.flatnonzero(np.abs(samples) > 0.2)[[0, -1]]
    rate = sound[0].sample_rate
    return flash, sound[0].time + first / rate, Sound(samples[first:last], rate)


@pytest.mark.parametrize(
    ("seconds", "fps", "sample_rate"),
    [(1800, TIMIT_FPS, 8000), (120, FAST_FPS, 22_050), (2, TIMIT_FPS, 20_000), (2, 50, 96_000)],
)
def test_sound_and_picture_are_together_at_the_end(tmp_path, seconds, fps, sample_rate):
    path = tmp_path / "a.mp4"
    count, planted = flash_and_beep(path, seconds, Fraction(fps), sample_rate)
    flash, onset, _ = decode_end(path, 2)
    assert flash == pytest.approx(planted, abs=1e-6)
    assert onset == pytest.approx(planted, abs=0.001)
    with av.open(str(path)) as container:
        assert container.streams.video[0].frames == count
        assert container.streams.video[0].average_rate == fps


@pytest.mark.parametrize("slow", [0.5, 1.5, 4, 10])
def test_slow_motion_keeps_sync_and_pitch(tmp_path, slow):
    _, planted = flash_and_beep(tmp_path / "a.mp4", 2, TIMIT_FPS, slow=slow)
    flash, onset, beep = decode_end(tmp_path / "a.mp4", 30)
    assert flash == pytest.approx(slow * planted, abs=1e-4)
    assert abs(onset - flash) < max(slow, 1) / TIMIT_FPS
    assert beep.seconds == pytest.approx(0.2 * slow, rel=0.25)
    assert np.abs(np.fft.rfft(beep.samples)).argmax() / beep.seconds == pytest.approx(1000, abs=20)


@pytest.mark.parametrize("colour", [(200, 40, 90), 30, 255])
def test_odd_sizes_give_a_file_that_every_player_takes(tmp_path, colour):
    path = tmp_path / "é a.MP4"
    picture = np.full((35, 67, *np.shape(colour)), colour, np.uint8)
    write_video(path, [picture] * 3, TIMIT_FPS, Sound(np.zeros(2600, np.float32), 20_000))
    with av.open(str(path)) as container:
        video, audio = container.streams
        assert (video.name, video.codec_context.pix_fmt, audio.name) == ("h264", "yuv420p", "aac")
        decoded = np.array([each.to_ndarray(format="rgb24") for each in container.decode(video)])
    assert decoded.shape == (3, 36, 68, 3)
    assert np.abs(decoded - np.array(colour)).max() <= 4
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize(("fps", "slow"), [(TIMIT_FPS, 1), (FAST_FPS, 1), (FAST_FPS, 4), (200, 1)])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_gif_plays_at_the_right_speed(tmp_path, fps, slow, channels):
    pictures = [np.full((5, 7, *channels), index, np.uint8) for index in range(100)]
    write_video(tmp_path / "a.gif", pictures, Fraction(fps), None, slow=slow)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0
        shown, delays = np.transpose(
            [
                (each.convert("L").getpixel((0, 0)), each.info["duration"] / 1000)
                for each in ImageSequence.Iterator(gif)
            ]
        )
    assert delays.min() >= 0.02
    assert np.cumsum(delays) == pytest.approx((shown + 1) * slow / float(fps), abs=0.016)
    assert delays.sum() == pytest.approx(100 * slow / float(fps), abs=0.02)


def test_a_failure_leaves_the_old_file_alone(tmp_path):
    def interrupted():
        yield from np.zeros((30, 8, 8), np.uint8)
        raise KeyboardInterrupt

    path = tmp_path / "a.mp4"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_video(path, interrupted(), TIMIT_FPS, None)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_mistakes_are_named(tmp_path):
    pictures = np.zeros((2, 8, 8), np.uint8)
    with pytest.raises(RunError, match=r"a\.avi.*\.mp4 or \.gif"):
        write_video(tmp_path / "a.avi", pictures, TIMIT_FPS, None)
    with pytest.raises(RunError, match="longer recording"):
        write_video(tmp_path / "a.mp4", [], TIMIT_FPS, None)
    with pytest.raises(SettingsError, match="slow is 0"):
        write_video(tmp_path / "a.mp4", pictures, TIMIT_FPS, None, slow=0)
