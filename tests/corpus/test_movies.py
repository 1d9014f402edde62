import struct
from fractions import Fraction
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording
from mri_inv.corpus.frame_clock import frame_clock
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker

FPS = Fraction(1159, 50)


def read(path, fps=None):
    return read_movie(Recording("take", path, fps=fps))


@pytest.mark.parametrize("video", [("ffv1", "gray"), ("rawvideo", "pal8"), ("rawvideo", "bgr24")])
def test_lossless_video_gives_the_stored_grey_levels(tmp_path, write_media, video):
    frames = np.random.default_rng(0).integers(0, 256, (5, 17, 19), dtype=np.uint8)
    movie = read(write_media(tmp_path / "ça va.avi", frames, video=video))
    np.testing.assert_array_equal(movie.frames, frames)
    assert (movie.fps, movie.frames.dtype) == (FPS, np.uint8)


@pytest.mark.parametrize(
    ("name", "video"),
    [
        ("a.avi", ("mjpeg", "yuvj420p")),
        ("a.avi", ("libx264", "yuv420p")),
        ("a.mp4", ("mpeg4", "yuv420p")),
        ("a.mp4", ("libx264", "yuv420p")),
        ("a.mkv", ("libx264", "yuv420p")),
    ],
)
def test_lossy_video_keeps_its_range_order_and_rate(tmp_path, write_media, name, video):
    frames = np.broadcast_to(np.arange(0, 256, 17, dtype=np.uint8)[:, None, None], (16, 32, 32))
    movie = read(write_media(tmp_path / name, frames, video=video))
    np.testing.assert_allclose(movie.frames.mean((1, 2)), frames[:, 0, 0], atol=4)
    assert movie.fps == FPS


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.avi", "mpeg4"),
        ("a.avi", "libx264"),
        ("a.mp4", "libx264"),
        ("a.mkv", "mpeg4"),
        ("a.wmv", "wmv2"),
    ],
)
@pytest.mark.parametrize(("count", "lost"), [(565, 3), (200, 20), (200, 1)])
def test_dropped_frames_keep_their_time_and_the_true_rate(
    tmp_path, write_media, name, codec, count, lost
):
    missing = np.sort(np.random.default_rng(0).choice(np.arange(3, count - 3), lost, replace=False))
    kept = np.setdiff1d(np.arange(count), missing)
    frames = np.broadcast_to((kept % 8 * 30).astype("u1")[:, None, None], (len(kept), 16, 16))
    video = (codec, "yuv420p")
    movie = read(write_media(tmp_path / name, frames, video=video, ticks=kept.tolist()))
    assert (movie.fps, len(movie.frames), movie.missing) == (FPS, count, tuple(missing))
    np.testing.assert_allclose(movie.frames[kept], frames, atol=6)
    np.testing.assert_array_equal(movie.frames[missing], movie.frames[missing - 1])
    (problem,) = movie.problems
    assert (problem.outcome, f"{missing[0] / 23.18:.2f} s" in problem.message) == ("repaired", True)


@given(
    st.sampled_from([FPS, Fraction(25), Fraction(65040, 781)]),
    st.sets(st.integers(1, 398), max_size=60),
    st.floats(0, 3),
)
@settings(deadline=None, derandomize=True, max_examples=60)
def test_no_drop_or_pause_moves_a_frame_from_its_time(fps, lost, pause):
    ticks = np.setdiff1d(np.arange(400), list(lost))
    times = np.round(ticks / float(fps) + pause * (ticks > 150), 3)
    clock = frame_clock(Path("a.mkv"), times, rounding=0.001)
    assert clock.fps == pytest.approx(fps, rel=0.002)
    assert abs(clock.ticks - times * float(clock.fps)).max() < 0.75


def test_frames_at_a_varying_rate_are_put_at_the_nearest_times():
    times = np.r_[np.arange(100) / 20, 5 + np.arange(100) / 25]
    clock = frame_clock(Path("a.mp4"), times)
    assert not clock.even
    assert abs(clock.ticks - times * float(clock.fps)).max() <= 0.5


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_and_mirror_flags_are_followed(tmp_path, write_media, frames, turns, mirrored):
    def flag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    shown = frames[..., :12]
    stored = np.rot90(shown[..., ::-1] if mirrored else shown, -turns, (1, 2))
    movie = read(write_media(tmp_path / "a.mov", stored, video=("png", "gray"), adjust=flag))
    np.testing.assert_array_equal(movie.frames, shown)
    assert len(movie.problems) == bool(turns or mirrored)


@pytest.mark.parametrize("aspect", [Fraction(2), Fraction(1, 2)])
def test_a_video_gets_square_pixels(tmp_path, write_media, aspect):
    def flag(stream):
        stream.codec_context.sample_aspect_ratio = aspect

    width = int(32 / aspect)
    frames = np.broadcast_to(np.uint8(200) * (np.arange(width) < width / 4), (3, 32, width))
    movie = read(write_media(tmp_path / "a.mov", frames, video=("png", "gray"), adjust=flag))
    assert movie.frames.shape == (3, 32, 32)
    assert (movie.frames[0, 0] > 100).tolist() == [True] * 8 + [False] * 24


@pytest.mark.parametrize("codec", ["mpeg4", "libx264"])
def test_an_mpg_that_stamps_few_of_its_frames_keeps_its_rate(tmp_path, write_media, codec):
    frames = np.random.default_rng(0).integers(100, 140, (200, 32, 32), dtype=np.uint8)
    movie = read(write_media(tmp_path / "a.mpg", frames, video=(codec, "yuv420p")))
    assert (movie.fps, len(movie.frames), movie.problems) == (FPS, 200, ())


def claim_frames(path, count):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, count)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("claimed", [11, 13])
def test_the_frames_count_and_not_the_header(tmp_path, write_media, frames, claimed):
    path = claim_frames(write_media(tmp_path / "a.avi", frames), claimed)
    np.testing.assert_array_equal(read(path).frames, frames)


def test_a_video_cut_within_a_frame_is_refused(tmp_path, write_media, frames):
    path = write_media(tmp_path / "a.avi", frames, video=("rawvideo", "pal8"))
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match="truncated"):
        read(path)


def test_a_given_rate_replaces_a_wrong_one(tmp_path, write_media, frames):
    assert read(write_media(tmp_path / "a.avi", frames), Fraction(30)).fps == 30


def test_oversized_and_damaged_videos_are_refused(tmp_path, write_media):
    with pytest.raises(InputError, match="2050 x 2 pixels"):
        read(write_media(tmp_path / "wide.avi", np.zeros((1, 2, 2050), np.uint8)))
    (tmp_path / "bad.avi").write_text("not a video")
    with pytest.raises(InputError, match=r"bad\.avi: cannot be read as a video"):
        read(tmp_path / "bad.avi")


@pytest.mark.parametrize("width", [16, 11])
@pytest.mark.parametrize("time_axis", [0, -1])
def test_the_time_axis_of_an_array_is_found(tmp_path, scan, width, time_axis):
    np.save(tmp_path / "a.npy", np.moveaxis(scan[..., :width], 0, time_axis).astype(">u2"))
    movie = read(tmp_path / "a.npy", FPS)
    np.testing.assert_array_equal(movie.frames, scan[..., :width])
    assert movie.frames.dtype == np.uint16


def test_tiff_mat_and_hdf5_give_the_scanners_values_and_rate(tmp_path, scan):
    tifffile.imwrite(tmp_path / "a.TIF", scan, imagej=True, metadata={"finterval": 1 / 23.18})
    savemat(tmp_path / "a.mat", {"scan": {"images": scan.transpose(1, 2, 0), "frameRate": 23.18}})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["group/recon"] = scan * np.complex64(1j)
        file.attrs["fps"] = 23.18
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        file["images"] = np.rec.fromarrays([0 * scan.mT, -1.0 * scan.mT], names="real,imag")
        file["images"].attrs["MATLAB_class"] = "double"
        file["fps"] = [[23.18]]
    with (tmp_path / "v73.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    for name in ("a.TIF", "a.mat", "a.h5", "v73.mat"):
        movie = read(tmp_path / name)
        np.testing.assert_array_equal(movie.frames, scan)
        assert movie.fps == FPS


def test_a_tiff_written_page_by_page_is_one_movie(tmp_path, scan):
    for frame in scan:
        tifffile.imwrite(tmp_path / "a.tiff", frame, append=True)
    np.testing.assert_array_equal(read(tmp_path / "a.tiff", FPS).frames, scan)


@pytest.mark.parametrize(
    ("array", "fps", "message"),
    [
        (np.ones((5, 8, 8)), None, "pass --fps"),
        (np.random.default_rng(0).random((8, 9, 10)), FPS, "first axis or the last"),
        (np.ones((5, 2, 8, 8)), FPS, r"shape \(5, 2, 8, 8\)"),
        (np.full((5, 8, 8), np.nan), FPS, "NaN"),
        (np.ones((5, 8, 8), object), FPS, "cannot be read"),
        (np.ones((15000, 2, 2), np.uint8), Fraction(1), "4.2 hours"),
    ],
)
def test_an_unusable_stack_names_the_cause(tmp_path, array, fps, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.npy", fps)


def test_the_75_speaker_reconstructions_are_read_as_matlab_shows_them(tmp_path, scan):
    folder = tmp_path / "sub007/2drt"
    for kind in ("recon", "raw", "audio"):
        (folder / kind).mkdir(parents=True)
    (folder / "raw/sub007_2drt_01_vcv1_r1_raw.h5").touch()
    (folder / "audio/sub007_2drt_01_vcv1_r1_audio.wav").touch()
    with h5py.File(folder / "recon/sub007_2drt_01_vcv1_r1_recon.h5", "w") as file:
        file["recon"] = scan.transpose(1, 2, 0).T  # as h5write stores (row, column, time)
    speaker = open_speaker(tmp_path, "sub007")
    (recording,) = speaker.recordings
    assert (recording.text, recording.audio.suffix, speaker.problems) == ("vcv1", ".wav", ())
    movie = read_movie(recording)
    np.testing.assert_array_equal(movie.frames, scan)
    assert movie.fps == pytest.approx(1000 / (2 * 6.004))


def test_two_stacks_in_one_file_are_named(tmp_path, scan):
    savemat(tmp_path / "a.mat", {"raw": scan, "smooth": scan})
    with pytest.raises(InputError, match="raw and smooth"):
        read(tmp_path / "a.mat", FPS)


def test_headers_that_lie_about_size_are_refused(tmp_path, write_media, frames):
    claim_frames(write_media(tmp_path / "a.avi", frames), 2**31 - 1)
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": (10**9, 68, 68)}
        np.lib.format.write_array_header_1_0(file, header)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("frames", (10**5, 68, 68), "u2", chunks=True)
    header = nibabel.Nifti1Header()
    header.set_data_shape((68, 68, 100, 30000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(1000))
    refusals = {"a.avi": "limit", "a.npy": "file size", "a.h5": "claims", "a.nii": "claims"}
    for name, message in refusals.items():
        with pytest.raises(InputError, match=message):
            read(tmp_path / name, FPS)
