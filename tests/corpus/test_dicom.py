from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction

import imagecodecs
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording
from mri_inv.corpus.movie import read_movie
from mri_inv.corpus.speaker import open_speaker

FPS = Fraction(1159, 50)
SAGITTAL, CORONAL = [0, 1, 0, 0, 0, -1], [1, 0, 0, 0, 0, -1]
GROUPS = {
    "FrameAcquisitionDateTime": "FrameContentSequence",
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
}


def read(path):
    return read_movie(Recording("take", path))


def write_dicom(path, pixels, encoded=None, **attributes):
    image = pydicom.Dataset()
    image.SOPClassUID, image.SeriesInstanceUID = uid.MRImageStorage, "1.2.3"
    image.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 12)
    image.update(attributes)
    if encoded:
        image.file_meta.TransferSyntaxUID, frames = encoded
        image.PixelData = encapsulate(frames)
        image["PixelData"].VR = "OB"
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)
    return path


def write_classic(folder, frames, own, **common):
    """Files named without a suffix and out of order, as scanners leave them."""
    for index, (pixels, attributes) in enumerate(zip(frames, own, strict=True)):
        attributes = {"InstanceNumber": index + 1} | attributes | common
        write_dicom(folder / f"IM{index}", pixels, **attributes)
    return folder


def write_enhanced(folder, frames, own, **common):
    def groups(attributes):
        item = pydicom.Dataset()
        for keyword in attributes.keys() & GROUPS.keys():
            if GROUPS[keyword] not in item:
                setattr(item, GROUPS[keyword], [pydicom.Dataset()])
            setattr(item[GROUPS[keyword]][0], keyword, attributes[keyword])
        return item

    return write_dicom(
        folder / "a.dcm",
        frames,
        SharedFunctionalGroupsSequence=[groups(common)],
        PerFrameFunctionalGroupsSequence=list(map(groups, own)),
        **{key: value for key, value in common.items() if key not in GROUPS},
    )


either_kind = pytest.mark.parametrize("write", [write_classic, write_enhanced])


@pytest.fixture
def series(tmp_path, scan):
    own = [{"AcquisitionTime": f"1015{index * 0.04:07.4f}"} for index in range(12)]
    return write_classic(tmp_path / "anna/take", scan, own, PixelSpacing=[1.5, 1.5])


def test_a_series_is_found_and_read_in_order(series, scan):
    (recording,) = open_speaker(series.parent.parent, "anna").recordings
    movie = read_movie(recording)
    np.testing.assert_array_equal(movie.frames, scan)
    assert (movie.fps, movie.pixel_mm, movie.problems) == (25, 1.5, ())


@pytest.mark.parametrize("name", ["IM_1.dcm", "IM_1"])
def test_a_multi_frame_file_is_paired_with_its_sound(tmp_path, scan, name):
    write_dicom(tmp_path / "anna" / name, scan, FrameTime=40)
    (tmp_path / "anna/IM_1.wav").touch()
    (recording,) = open_speaker(tmp_path, "anna").recordings
    movie = read_movie(recording)
    np.testing.assert_array_equal(movie.frames, scan)
    assert (movie.fps, movie.frames.dtype) == (25, np.uint16)


def test_a_series_without_a_name_of_its_own_gets_the_cure(series):
    series.rename(series.with_name("dicom"))
    with pytest.raises(InputError, match=r"IM0 and 11 more .* beside its sound"):
        open_speaker(series.parent, "anna")


@pytest.mark.parametrize("stranger", [{"SeriesInstanceUID": "1.2.4"}, {"ImageType": ["A", "P"]}])
def test_a_stranger_in_a_series_is_refused(series, scan, stranger):
    write_dicom(series / "IM5", scan[0], **stranger)
    with pytest.raises(InputError, match="mixes series"):
        read(series)


def test_a_lost_image_keeps_its_time_and_a_copy_takes_none(series, tmp_path, scan):
    numbered = write_classic(tmp_path / "numbered", scan, [{}] * 12, FrameTime=40)
    for folder in (series, numbered):
        (folder / "IM5").unlink()
        (folder / "IM7 copy").write_bytes((folder / "IM7").read_bytes())
        movie = read(folder)
        np.testing.assert_array_equal(movie.frames, scan[[0, 1, 2, 3, 4, 4, *range(6, 12)]])
        assert (movie.fps, movie.missing) == (25, (5,))


@pytest.mark.parametrize(
    ("write", "keyword", "form"),
    [
        (write_classic, "AcquisitionTime", "%H%M%S.%f"),
        (write_classic, "AcquisitionDateTime", "%Y%m%d%H%M%S.%f"),
        (write_enhanced, "FrameAcquisitionDateTime", "%Y%m%d%H%M%S.%f%z"),
    ],
)
@pytest.mark.parametrize("stated", [{}, {"FrameTime": "43.140638"}])
def test_a_pause_across_midnight_keeps_its_length(tmp_path, scan, write, keyword, form, stated):
    start = datetime(2024, 12, 31, 23, 59, 59, 900000, UTC)
    moments = [start + timedelta(seconds=at / 23.18 + 2 * (at > 7)) for at in range(12)]
    if "%z" in form:
        moments[9:] = [each.astimezone(timezone(timedelta(hours=-5))) for each in moments[9:]]
    movie = read(write(tmp_path, scan, [{keyword: e.strftime(form)} for e in moments], **stated))
    assert (movie.fps, movie.missing) == (FPS, tuple(range(8, 54)))
    np.testing.assert_array_equal(np.delete(movie.frames, movie.missing, 0), scan)


def test_a_vector_of_frame_times(tmp_path, scan):
    steps = [0, 40, 40, 120, *[40] * 8]
    movie = read(write_dicom(tmp_path / "a.dcm", scan, FrameTimeVector=steps))
    assert (movie.fps, movie.missing) == (25, (3, 4))


def test_times_in_whole_seconds_give_no_rate(tmp_path, scan):
    own = [{"AcquisitionTime": f"10150{index // 5}"} for index in range(12)]
    with pytest.raises(InputError, match="pass --fps"):
        read(write_classic(tmp_path, scan, own))


@either_kind
def test_each_frame_is_rescaled_by_its_own_slope(tmp_path, frames, write):
    slopes = 2 ** (np.arange(12) % 3)
    stored = ((frames.astype("u2") * 4 + 8) // slopes[:, None, None]).astype("u2")
    own = [{"RescaleSlope": int(slope), "RescaleIntercept": -8} for slope in slopes]
    movie = read(write(tmp_path, stored, own, FrameTime=40))
    np.testing.assert_array_equal(movie.frames, frames * 4.0)


@either_kind
@pytest.mark.parametrize(
    ("stated", "mm"), [({"PixelSpacing": [3, 1.5]}, 1.5), ({"PixelAspectRatio": [2, 1]}, None)]
)
def test_tall_pixels_become_square(tmp_path, scan, write, stated, mm):
    movie = read(write(tmp_path, scan[:, ::2], [{}] * 12, FrameTime=40, **stated))
    assert (movie.frames.shape, movie.pixel_mm) == (scan.shape, mm)
    np.testing.assert_array_equal(movie.frames[:, 0], scan[:, 0])


@pytest.mark.parametrize(
    ("facing", "store"),
    [
        ([0, -1, 0, 0, 0, -1], lambda frames: frames[..., ::-1]),
        ([0, 1, 0, 0, 0, 1], lambda frames: frames[:, ::-1]),
        ([0, 0, -1, 0, 1, 0], lambda frames: frames.mT),
        ([0, 0.17, 0.98, 0, 0.98, -0.17], lambda frames: frames[:, ::-1].mT),
    ],
)
def test_the_head_stands_upright_and_faces_left(tmp_path, scan, facing, store):
    stored = store(scan[..., :12])
    path = write_dicom(tmp_path / "a.dcm", stored, FrameTime=40, ImageOrientationPatient=facing)
    np.testing.assert_array_equal(read(path).frames, scan[..., :12])


def interleaved(scan, slices):
    """Frames and attributes of `(x, orientation)` slices, of which the first is `scan`."""
    frames = np.stack([frame // (1 + at) for frame in scan for at in range(len(slices))])
    own = [{"ImagePositionPatient": [x, 0, 0], "ImageOrientationPatient": o} for x, o in slices]
    return frames, own * len(scan)


@either_kind
@pytest.mark.parametrize(
    "slices", [[(2, SAGITTAL), (8, SAGITTAL), (-4, SAGITTAL)], [(2, SAGITTAL), (0, CORONAL)]]
)
def test_the_midsagittal_slice_is_read(tmp_path, scan, write, slices):
    movie = read(write(tmp_path, *interleaved(scan, slices), FrameTime=40))
    np.testing.assert_array_equal(movie.frames, scan)


@either_kind
@pytest.mark.parametrize("places", [(0, 10), (0, 10, 20)])
def test_slices_without_a_certain_middle_are_refused(tmp_path, scan, write, places):
    path = write(tmp_path, *interleaved(scan, [(x, SAGITTAL) for x in places]), FrameTime=40)
    with pytest.raises(InputError, match=f"{len(places)} slices.*export that slice alone"):
        read(path)


def lossless_jpeg(frame):
    return imagecodecs.jpeg8_encode(frame, lossless=True, predictor=1, bitspersample=12)


@pytest.mark.parametrize(
    ("syntax", "encode", "error"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode, 0),
        (uid.JPEGLosslessSV1, lossless_jpeg, 0),
        (uid.JPEGExtended12Bit, lambda e: imagecodecs.jpeg8_encode(e, 100, bitspersample=12), 4),
        (uid.JPEG2000Lossless, lambda e: imagecodecs.jpeg2k_encode(e, codecformat="J2K"), 0),
    ],
)
def test_compressed_pixels_are_decoded(tmp_path, scan, syntax, encode, error):
    encoded = syntax, [bytes(encode(frame)) for frame in scan]
    movie = read(write_dicom(tmp_path / "a.dcm", scan, encoded, FrameTime=40))
    np.testing.assert_allclose(movie.frames.astype(int), scan, atol=error)


def test_run_length_coding_is_decoded(tmp_path, scan):
    image = pydicom.dcmread(write_dicom(tmp_path / "a.dcm", scan, FrameTime=40))
    image.compress(uid.RLELossless)
    image.save_as(tmp_path / "a.dcm")
    np.testing.assert_array_equal(read(tmp_path / "a.dcm").frames, scan)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"NumberOfFrames": 10**9}, "limit"),
        ({"encoded": (uid.MPEG4HP41, [b"00"])}, "no decoder for MPEG-4.*uncompressed"),
        ({"FrameTimeVector": [0, *[40] * 10, 10**9]}, "hours"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, scan, attributes, message):
    with pytest.raises(InputError, match=message):
        read(write_dicom(tmp_path / "a.dcm", scan, **attributes))
