import subprocess
import sys

import numpy as np
import pytest

from mri_inv.core.recording import Label
from mri_inv.core.target import Crop
from mri_inv.viz.video import Compositor, mri_pictures

HEAD = np.tile(np.linspace(5, 90, 68, dtype=np.float32), (68, 1))
CROP = Crop(16, 20, 40, 30)
REST = CROP.of(HEAD)
SCALE, SIDE = 6, 408


def pictures(frames, contours=None, **options):
    times = (np.arange(len(frames)) + 0.5) / 10
    return list(mri_pictures(Compositor(HEAD, CROP, "", contours), frames, times=times, **options))


def test_a_dark_head_fills_the_display_range():
    picture = Compositor(HEAD, CROP).picture(REST)[:SIDE]
    assert picture.dtype == np.uint8
    assert picture.min() == 0
    assert picture.max() > 220


def test_a_pixel_lands_in_its_place_and_wild_values_do_not_wrap():
    frame = REST.copy()
    frame[3, 7] = 300
    rest, changed = pictures(np.array([REST, frame]))
    y, x = np.unravel_index((changed.astype(int) - rest).argmax(), rest.shape)
    assert (x // SCALE, y // SCALE) == (CROP.x + 7, CROP.y + 3)


def test_the_crop_fades_into_the_head():
    rest, bright = (each[:SIDE, 36 * SCALE].astype(int) for each in pictures([REST, REST + 20]))
    change = (bright - rest)[SCALE // 2 :: SCALE]
    assert change[CROP.y] == pytest.approx(change[CROP.y + 10], abs=3)
    assert np.abs(np.diff(change)).max() < 0.65 * change.max()
    assert not change[: CROP.y - 3].any()


@pytest.mark.parametrize("crop", [Crop(0, 0, 68, 68), Crop(67, 0, 1, 1)])
def test_any_crop_of_a_blank_head_can_be_shown(crop):
    frame = np.zeros((crop.height, crop.width), np.uint8)
    assert Compositor(0 * HEAD, crop).picture(frame, frame).shape[1:] == (3 * SIDE, 3)


def test_side_by_side_is_actual_then_predicted_then_error():
    actual, predicted = (np.full((1, 30, 40), level, np.uint8) for level in (80, 20))
    (different,), (same,) = (pictures(each, actual=actual) for each in (predicted, actual))
    left, middle, error = (each[175, 180].sum() for each in np.hsplit(different, 3))
    assert left > middle
    assert error > np.hsplit(same, 3)[2][175, 180].sum() + 300


def test_phones_show_during_their_own_frames_only():
    labels = [Label(0, 0.1, ""), Label(0.1, 0.3, "ʃ", "x" * 200), Label(0.3, 0.4, "ʒ", "x" * 200)]
    pause, first, again, second, after = pictures([REST] * 5, labels=labels)
    assert (first == again).all()
    assert (pause == after).all()
    assert (first != pause).any()
    assert (first != second).any()  # a font without the IPA draws both as one box


def test_a_simulated_speaker_is_marked():
    real, simulated = (
        Compositor(HEAD, CROP, each).picture(REST) for each in ("", "simulated speaker")
    )
    assert (real[:SIDE] == simulated[:SIDE]).all()
    assert (simulated[SIDE:] > 100).sum() > 2 * (real[SIDE:] > 100).sum() > 0


def test_contours_pass_through_pixel_centres():
    (picture,) = pictures([REST], contours=lambda frame: [np.array([[2.0, 5], [30, 5]])])
    yellow = picture[..., 0].astype(int) - picture[..., 2]
    assert yellow.sum(1).argmax() == (CROP.y + 5) * SCALE + SCALE // 2


def test_video_needs_no_slow_import():
    code = (
        "import sys, mri_inv.viz.encode, mri_inv.viz.export, mri_inv.viz.video;"
        "print({'matplotlib', 'scipy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
