"""TIFF, NIfTI and folders of numbered pictures."""

import shutil
from fractions import Fraction

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.sources import content_digest
from mri_inv.corpus.speaker import list_speakers, open_speaker

FPS = Fraction(1159, 50)


def read(path, fps=None):
    return read_movie(Recording("take", path, fps=fps))


@pytest.mark.parametrize(
    ("kind", "metadata"),
    [
        ("imagej", {"finterval": 1000 / 23.18, "tunit": "ms", "fps": 7}),
        ("imagej", {"finterval": 1e6 / 23.18, "tunit": "usec"}),
        ("ome", {"TimeIncrement": 1 / 23.18}),
        ("ome", {"TimeIncrement": 1000 / 23.18, "TimeIncrementUnit": "ms"}),
        ("ome", {"Plane": {"DeltaT": (np.arange(12) / 23.18).tolist()}}),
    ],
)
def test_a_tiff_gives_its_interval_in_its_own_unit(tmp_path, scan, kind, metadata):
    tifffile.imwrite(tmp_path / "a.tif", scan, metadata={"axes": "TYX"} | metadata, **{kind: True})
    movie = read(tmp_path / "a.tif")
    assert (movie.fps, movie.pixel_mm, movie.problems) == (FPS, None, ())


@pytest.mark.parametrize("metadata", [{"fps": 7}, {"finterval": 1, "tunit": "frame"}])
def test_an_animation_speed_is_no_scan_rate(tmp_path, scan, metadata):
    tifffile.imwrite(tmp_path / "a.tif", scan, imagej=True, metadata=metadata)
    with pytest.raises(InputError, match="pass --fps"):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize("compression", ["lzw", "packbits", "zstd", "jpeg2000"])
def test_compressed_tiff_is_read(tmp_path, scan, compression):
    tifffile.imwrite(tmp_path / "a.tif", scan, compression=compression)
    np.testing.assert_array_equal(read(tmp_path / "a.tif", FPS).frames, scan)


@pytest.mark.parametrize(
    ("options", "mm"),
    [
        ({"imagej": True, "resolution": (1 / 3, 1 / 1.5), "metadata": {"unit": "mm"}}, 1.5),
        ({"ome": True, "metadata": {"PhysicalSizeX": 3000, "PhysicalSizeY": 1500}}, 1.5),
        ({"resolution": (10 / 3, 10 / 1.5), "resolutionunit": "CENTIMETER"}, 1.5),
        ({"resolution": (72, 144), "resolutionunit": "INCH"}, None),
    ],
)
def test_wide_tiff_pixels_become_square(tmp_path, scan, options, mm):
    tifffile.imwrite(tmp_path / "a.tif", scan[..., ::2], **options)
    movie = read(tmp_path / "a.tif", FPS)
    assert (movie.frames.shape, movie.pixel_mm) == (scan.shape, pytest.approx(mm))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_pillow_turns_it(tmp_path, frames, orientation):
    tifffile.imwrite(tmp_path / "a.tif", frames, extratags=[(274, "H", 1, orientation, False)])
    with Image.open(tmp_path / "a.tif") as shown:
        np.testing.assert_array_equal(read(tmp_path / "a.tif", FPS).frames[0], shown)


@pytest.mark.parametrize("axes", ["TZYX", "TCYX"])
def test_a_hyperstack_is_refused(tmp_path, scan, axes):
    hyperstack = scan.reshape(6, 2, 16, 16)
    tifffile.imwrite(tmp_path / "a.tif", hyperstack, imagej=True, metadata={"axes": axes})
    with pytest.raises(InputError, match="save that slice alone"):
        read(tmp_path / "a.tif", FPS)


def sagittal_nifti(slices, first_x=-6.0):
    """Frames stored with the axes running right, forward and up, in pixels of 2 mm."""
    voxels = np.stack(slices)[..., ::-1, ::-1].transpose(0, 3, 2, 1)
    affine = np.diag([6.0, 2, 2, 1])
    affine[0, 3] = first_x
    return nibabel.Nifti1Image(voxels, affine)


@pytest.mark.parametrize("codes", ["RAS", "PSL", "IAR", "ALI"])
@pytest.mark.parametrize("count", [1, 3])
def test_nifti_is_read_upright_however_it_is_stored(tmp_path, scan, codes, count):
    scan = scan[..., :12]
    image = sagittal_nifti([scan // 2, scan, scan // 3] if count == 3 else [scan])
    ornt = nibabel.orientations
    image = image.as_reoriented(
        ornt.ornt_transform(ornt.axcodes2ornt("RAS"), ornt.axcodes2ornt(codes))
    )
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 1000 / 23.18
    (tmp_path / "anna/nifti").mkdir(parents=True)
    (tmp_path / "anna/take.wav").touch()
    image.to_filename(tmp_path / "anna/nifti/take.nii.gz")
    (recording,) = open_speaker(tmp_path, "anna").recordings
    movie = read_movie(recording)
    np.testing.assert_array_equal(movie.frames, scan)
    assert (recording.audio.name, movie.fps, movie.pixel_mm) == ("take.wav", FPS, 2)


def test_nifti_slices_without_a_certain_middle_are_refused(tmp_path, scan):
    sagittal_nifti([scan, scan]).to_filename(tmp_path / "a.nii")
    with pytest.raises(InputError, match="2 slices"):
        read(tmp_path / "a.nii", FPS)


@pytest.mark.parametrize("shape", [(16, 16, 1, 12), (16, 16, 12)])
def test_a_bare_nifti_gives_no_rate_or_size(tmp_path, scan, shape):
    nibabel.Nifti1Image(scan.T.reshape(shape), np.eye(4)).to_filename(tmp_path / "a.nii")
    with pytest.raises(InputError, match="pass --fps"):
        read(tmp_path / "a.nii")
    movie = read(tmp_path / "a.nii", FPS)
    np.testing.assert_array_equal(movie.frames, scan)
    assert (movie.pixel_mm, "as it is stored" in movie.problems[0].message) == (None, True)


def write_pictures(folder, frames, name="scan2_{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(folder / name.format(number), quality=100)
    return folder


@pytest.mark.parametrize("place", ["take", "frames/take"])
@pytest.mark.parametrize("suffix", ["png", "TIF", "bmp", "jpg"])
def test_numbered_pictures_are_a_recording(tmp_path, frames, scan, place, suffix):
    frames = scan if suffix in ("png", "TIF") else frames
    write_pictures(tmp_path / "c/anna" / place, frames, f"scan2_{{}}.{suffix}")
    (tmp_path / "c/anna/wav").mkdir()
    (tmp_path / "c/anna/wav/take.wav").touch()
    for corpus in (tmp_path / "c", shutil.make_archive(tmp_path / "c", "zip", tmp_path / "c")):
        speaker = open_speaker(corpus, "anna", fps=FPS)
        (recording,) = speaker.recordings
        assert (list_speakers(corpus), speaker.problems) == (["anna"], ())
        got = read_movie(recording).frames
        np.testing.assert_allclose(got.astype(int), frames, atol=2 * (suffix == "jpg"))


def test_a_lost_picture_keeps_its_time(tmp_path, frames):
    folder = write_pictures(tmp_path, frames, "{:02}.png")
    before = content_digest(folder)
    (folder / "12.png").rename(folder / "14.png")
    assert (read(folder, FPS).missing, content_digest(folder) != before) == ((11, 12), True)


def test_pictures_without_a_sound_of_their_name_are_no_recording(tmp_path, frames):
    write_pictures(tmp_path / "anna/figures", frames)
    (tmp_path / "anna/take.wav").touch()
    with pytest.raises(InputError, match=r"11 more \.png files .*has the same name"):
        open_speaker(tmp_path, "anna")
    write_pictures(tmp_path / "anna/take", frames)
    (tmp_path / "anna/take.avi").touch()
    speaker = open_speaker(tmp_path, "anna")
    assert ([each.movement.name for each in speaker.recordings], speaker.problems) == (
        ["take.avi"],
        (),
    )


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("scan3_{}.png", 16, "each recording or slice a folder"),
        ("other{}.png", 16, "two sets"),
        ("scan2_0{}.png", 16, "two pictures have the number 1"),
        ("scan2_2{}.png", 9, "size or bit depth"),
    ],
)
def test_pictures_that_are_not_one_movie_are_refused(tmp_path, frames, name, rows, message):
    write_pictures(write_pictures(tmp_path, frames), frames[:, :rows], name)
    with pytest.raises(InputError, match=message):
        read(tmp_path, FPS)
