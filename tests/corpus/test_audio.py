import struct
from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile
from scipy.io import wavfile
from scipy.signal import chirp, correlate, lfilter

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.movie import read_movie

SWEEP = (0.5 * chirp(np.arange(8000) / 16000, 200, 0.5, 3000)).astype(np.float32)


def delay(samples):
    return correlate(samples, SWEEP).argmax() - len(SWEEP) + 1


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        ("a.WAV", "WAV", "PCM_16"),
        ("a.wav", "WAV", "PCM_24"),
        ("a.wav", "WAV", "FLOAT"),
        ("a.wav", "RF64", "DOUBLE"),
        ("sphere.wav", "NIST", "PCM_16"),
        ("à b.flac", "FLAC", "PCM_16"),
        ("a.aiff", "AIFF", "PCM_16"),
    ],
)
def test_lossless_files_give_their_samples(tmp_path, name, container, subtype):
    soundfile.write(tmp_path / name, SWEEP, 48000, subtype, format=container)
    sound = read_audio(tmp_path / name)
    assert (sound.sample_rate, sound.samples.dtype) == (48000, np.float32)
    np.testing.assert_allclose(sound.samples, SWEEP, atol=1e-4)


def test_compressed_audio_loses_its_priming_and_padding(tmp_path, write_media):
    soundfile.write(tmp_path / "a.mp3", SWEEP, 16_000)
    for path in (tmp_path / "a.mp3", write_media(tmp_path / "a.m4a", sound=SWEEP)):
        sound = read_audio(path)
        assert (delay(sound.samples), len(sound.samples)) == (0, len(SWEEP))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(("late", "first_tick"), [(0, 0), (3200, 0), (0, 2)])
def test_a_sound_track_starts_with_the_picture(
    tmp_path, write_media, frames, name, late, first_tick
):
    ticks = range(first_tick, first_tick + len(frames))
    video = ("mpeg4", "yuv420p")
    path = write_media(tmp_path / name, frames, video=video, ticks=ticks, sound=SWEEP, late=late)
    expected = late - first_tick / 23.18 * 16000
    assert delay(read_audio(path).samples) == pytest.approx(expected, abs=16)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0.001, 1), (1, -1), (1.5, 0.5)])
def test_stereo_keeps_the_level_of_the_voice(tmp_path, gains):
    soundfile.write(tmp_path / "a.wav", np.outer(SWEEP, gains), 16000, "FLOAT")
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav").samples, SWEEP, atol=1e-6)


TIMES = np.arange(48000) / 16000
SIGNALS = {
    "tone": 0.9 * np.sin(2 * np.pi * 1000 * TIMES),
    "hum": 0.9 * np.sin(2 * np.pi * 50 * TIMES),
    "frame pulses": 0.9 * (TIMES * 23.18 % 1 < 0.05),
    "square wave": 0.9 * (TIMES * 2 % 1 < 0.5),
    "pulses through a capacitor": lfilter([0.5, -0.5], [1, -0.99], TIMES * 5 % 1 < 0.1),
    "one trigger": 0.9 * (abs(TIMES - 1) < 0.02),
}


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("level", [0.2, 0.02])
def test_pulses_and_tones_are_not_mixed_into_the_voice(tmp_path, signal, level):
    hiss, breath = np.random.default_rng(0).normal(size=(2, len(TIMES)))
    voice = level * breath * np.sin(7 * TIMES) ** 2
    soundfile.write(tmp_path / "a.wav", np.c_[SIGNALS[signal] + hiss / 1e3, voice], 16000, "FLOAT")
    sound = read_audio(tmp_path / "a.wav")
    np.testing.assert_allclose(sound.samples, voice, atol=1e-6)
    assert "channel 1 holds no voice" in sound.problems[0].message


@pytest.mark.parametrize("dtype", ["i8", "i4", "i2"])
@pytest.mark.parametrize("claimed", [None, 0, 4000])
def test_a_wav_is_whole_whatever_size_its_header_gives(tmp_path, dtype, claimed):
    path = tmp_path / "a.wav"
    wavfile.write(path, 16000, (SWEEP.astype("f8") * np.iinfo(dtype).max).astype(dtype))
    if claimed is not None:
        data = bytearray(path.read_bytes())
        struct.pack_into("<I", data, 4, 36 + claimed)
        struct.pack_into("<I", data, 40, claimed)
        path.write_bytes(data)
    np.testing.assert_allclose(read_audio(path).samples, SWEEP, atol=1e-4)


def test_an_rf64_file_is_whole_without_its_sizes(tmp_path):
    soundfile.write(tmp_path / "a.wav", SWEEP, 16000, format="RF64")
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(data[:20] + bytes(24) + data[44:])
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav").samples, SWEEP, atol=1e-4)


def test_tags_after_a_wav_are_not_sound(tmp_path):
    soundfile.write(tmp_path / "a.wav", SWEEP, 16000)
    with (tmp_path / "a.wav").open("ab") as file:
        file.write(b"id3 " + struct.pack("<I", 5000) + bytes(5000))
    assert len(read_audio(tmp_path / "a.wav").samples) == len(SWEEP)


@pytest.fixture
def flash_and_sweep(write_media):
    """Write two seconds in which a flash and the sweep both begin with frame 20."""

    def write(path, audio):
        frames = np.zeros((46, 16, 16), "u1")
        frames[20] = 200
        sound = np.r_[np.zeros(round(20 / 23.18 * 16000)), SWEEP, np.zeros(10000)]
        return write_media(path, frames, video=("mpeg4", "yuv420p"), sound=sound, audio=audio)

    return write


def sound_after_flash(path):
    movie = read_movie(Recording("a", path))
    assert not movie.missing
    return delay(read_audio(path).samples) / 16000 - movie.frames[:, 0, 0].argmax() / movie.fps


def remux(path, target, move):
    """Copy the packets, each later by the seconds that `move(kind, time)` gives."""
    with av.open(str(path)) as old, av.open(str(target), "w") as new:
        streams = [new.add_stream_from_template(each) for each in old.streams]
        for packet in filter(lambda each: each.size, old.demux()):
            step = round(move(packet.stream.type, packet.pts * packet.time_base) / packet.time_base)
            packet.pts, packet.dts = packet.pts + step, packet.dts + step
            packet.stream = streams[packet.stream.index]
            new.mux(packet)
    return target


@pytest.mark.parametrize("name", ["a.avi", "a.mp4", "a.mkv"])
@pytest.mark.parametrize("audio", ["aac", "mp3"])
def test_compressed_sound_meets_its_picture(tmp_path, flash_and_sweep, name, audio):
    assert abs(sound_after_flash(flash_and_sweep(tmp_path / name, audio))) < 0.001


def test_an_mp4_cut_within_a_frame_keeps_its_sync(tmp_path, flash_and_sweep):
    whole = flash_and_sweep(tmp_path / "a.mp4", "aac")
    cut = remux(whole, tmp_path / "cut.mp4", lambda kind, time: Fraction(-27, 100))
    assert abs(sound_after_flash(cut)) < 0.001


@pytest.mark.parametrize(("name", "audio"), [("a.mkv", "flac"), ("a.mkv", "aac"), ("a.mp4", "aac")])
def test_a_gap_in_a_sound_track_is_silence_in_its_place(tmp_path, flash_and_sweep, name, audio):
    def move(kind, time):
        return Fraction(1, 2) * (kind == "audio" and time > 0.5)

    path = remux(flash_and_sweep(tmp_path / name, audio), tmp_path / f"gap_{name}", move)
    assert sound_after_flash(path) == pytest.approx(0.5, abs=0.002)
    assert "jumps by +0.50 s at 0.5" in read_audio(path).problems[0].message


def test_files_joined_end_to_end_follow_each_other(tmp_path, write_media):
    sound = np.tile(SWEEP, 4)
    part = write_media(tmp_path / "part.ts", sound=sound).read_bytes()
    (tmp_path / "a.mts").write_bytes(part * 2)
    assert read_audio(tmp_path / "a.mts").seconds == pytest.approx(4, abs=0.3)


def test_digital_silence_is_sound(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((100, 2)), 16000)
    assert read_audio(tmp_path / "a.wav").samples.tolist() == [0] * 100


def test_an_mview_file_gives_its_audio_entry(tmp_path, write_mview):
    entries = {"UL": (100, np.zeros((5, 3))), "audio": (16000, (SWEEP * 2**15).astype("i2"))}
    sound = read_audio(write_mview(tmp_path / "a.mat", entries))
    np.testing.assert_allclose(sound.samples, SWEEP, atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.r_[np.zeros(8000), np.nan], 16000, "NaN.*0.50 s"),
        (np.full((9, 2), np.inf), 16000, "infinite"),
        (np.zeros(0), 16000, "no samples"),
        (np.zeros(9), 10, "rate of 10"),
    ],
)
def test_unusable_samples_are_named(tmp_path, samples, rate, message):
    soundfile.write(tmp_path / "a.wav", samples, rate, "FLOAT")
    with pytest.raises(InputError, match=message):
        read_audio(tmp_path / "a.wav")


def test_a_header_that_claims_too_much_sets_no_memory_aside(tmp_path):
    path = tmp_path / "streamed.wav"
    soundfile.write(path, SWEEP, 16000)
    data = path.read_bytes()
    path.write_bytes(data[:40] + struct.pack("<I", 2**32 - 1) + data[44:])
    assert len(read_audio(path).samples) == len(SWEEP)


def test_files_that_are_not_audio_are_named(tmp_path, write_media, frames):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.wav").write_text("some notes")
    soundfile.write(tmp_path / "other.wav", SWEEP, 16000)
    (tmp_path / "playlist.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    write_media(tmp_path / "silent.avi", frames)
    for name, message in {
        "absent.wav": "no such file",
        "empty.wav": "empty",
        "notes.wav": "cannot be read as audio",
        "playlist.mp3": "cannot be read as audio",
        "silent.avi": "no sound track",
    }.items():
        with pytest.raises(InputError, match=f"{name}: .*{message}"):
            read_audio(tmp_path / name)


def test_tags_in_a_windows_code_page_do_no_harm(tmp_path):
    with soundfile.SoundFile(tmp_path / "a.flac", "w", 16_000, 1) as file:
        file.title = "cafe!"
        file.write(np.sin(np.arange(8000)) / 2)
    content = (tmp_path / "a.flac").read_bytes().replace(b"cafe!", "caf\xe9!".encode("cp1252"))
    (tmp_path / "a.flac").write_bytes(content)
    assert read_audio(tmp_path / "a.flac").seconds == 0.5
