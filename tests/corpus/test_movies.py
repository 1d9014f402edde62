import struct
from fractions import Fraction

import h5py
import numpy as np
import pydicom
import pytest
import tifffile
from scipy.io import savemat

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker

FPS = Fraction(1159, 50)


def read(path, fps=None):
    return read_movie(Recording("take", path, fps=fps))


def write_dicom(path, pixels, **attributes):
    image = pydicom.Dataset()
    image.SOPClassUID, image.SeriesInstanceUID = pydicom.uid.MRImageStorage, "1.2.3"
    image.set_pixel_data(pixels, "MONOCHROME2", 16)
    image.update(attributes)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)


@pytest.fixture
def scan(frames):
    return frames.astype(np.uint16) * 13


@pytest.fixture
def series(tmp_path, scan):
    """Files named without a suffix and out of order, as scanners leave them."""
    for index, pixels in enumerate(scan):
        write_dicom(
            tmp_path / "anna" / "take" / f"IM{index}",
            pixels,
            InstanceNumber=index + 1,
            AcquisitionTime=f"1015{index * 0.04:07.4f}",
            PixelSpacing=[1.5, 1.5],
        )
    return tmp_path / "anna" / "take"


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


def test_dropped_frames_do_not_shift_the_rest(tmp_path, write_media, frames):
    movie = read(write_media(tmp_path / "a.avi", frames[:4], ticks=[0, 1, 3, 4]))
    np.testing.assert_array_equal(movie.frames, frames[[0, 1, 1, 2, 3]])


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


def test_two_stacks_in_one_file_are_named(tmp_path, scan):
    savemat(tmp_path / "a.mat", {"raw": scan, "smooth": scan})
    with pytest.raises(InputError, match="raw and smooth"):
        read(tmp_path / "a.mat", FPS)


def test_headers_that_lie_about_size_are_refused(tmp_path, write_media, frames, scan):
    claim_frames(write_media(tmp_path / "a.avi", frames), 2**31 - 1)
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": (10**9, 68, 68)}
        np.lib.format.write_array_header_1_0(file, header)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("frames", (10**5, 68, 68), "u2", chunks=True)
    write_dicom(tmp_path / "a.dcm", scan, NumberOfFrames=10**9)
    refusals = {"a.avi": "limit", "a.npy": "file size", "a.h5": "claims", "a.dcm": "limit"}
    for name, message in refusals.items():
        with pytest.raises(InputError, match=message):
            read(tmp_path / name, FPS)


def test_a_dicom_series_is_found_and_read_in_order(series, scan):
    (recording,) = open_speaker(series.parent.parent, "anna").recordings
    movie = read_movie(recording)
    np.testing.assert_array_equal(movie.frames, scan)
    assert (movie.fps, movie.pixel_mm) == (25, 1.5)


def test_a_dicom_series_with_a_gap_or_a_stranger_is_refused(series, scan):
    (series / "IM5").unlink()
    with pytest.raises(InputError, match="11 images numbered 1 to 12"):
        read(series)
    write_dicom(series / "IM5", scan[0], SeriesInstanceUID="1.2.4")
    with pytest.raises(InputError, match="mixes series"):
        read(series)


def test_a_multi_frame_dicom_file(tmp_path, scan):
    write_dicom(tmp_path / "a.dcm", scan, FrameTime=40)
    movie = read(tmp_path / "a.dcm")
    np.testing.assert_array_equal(movie.frames, scan)
    assert movie.fps == 25
