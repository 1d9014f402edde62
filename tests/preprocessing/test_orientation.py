from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import ndimage

import mri_inv
from mri_inv import DataSettings, MriInvError
from mri_inv.core.recording import Recording
from mri_inv.core.target import Crop
from mri_inv.corpus.movie import read_movie
from mri_inv.landmarks.file import Point, read_points, save_points
from mri_inv.preprocessing import images, orientation
from mri_inv.preprocessing.checking import CheckedRecording
from mri_inv.preprocessing.framing import ORIENTATIONS, Framing
from mri_inv.preprocessing.info import RecordingInfo
from mri_inv.preprocessing.repaired import RunReference

SIDEWAYS = Framing(1)


def scan_of(pictures):
    return CheckedRecording(
        None, RecordingInfo("a", "a", 100, Fraction(23)), *pictures.astype(np.float32)
    )


def pictures_of(frames):
    return np.array([frames.mean(0), frames.std(0)], np.float32)


def values(found):
    return [found.targets(checked)["values"] for checked in found.recordings]


def assert_found_upright(pictures, orientations=ORIENTATIONS):
    """An upright head stays, whichever way it faces, and any other ends up facing left."""
    for each in orientations:
        (checked,), _ = orientation.upright([scan_of(each.of(pictures))])
        np.testing.assert_array_equal(
            checked.mean, (pictures if each.turns else each.of(pictures))[0]
        )


def test_anatomy_alone_tells_which_side_is_up(take):
    pictures = pictures_of(take.movie.frames)
    assert_found_upright(pictures)
    for changed in (
        pictures[:, 14:60, 8:56],
        np.pad(pictures, ((0, 0), (5, 40), (30, 9))),
        ndimage.zoom(pictures, (1, 2, 2), order=1),
        ndimage.rotate(pictures, 15, (1, 2), reshape=False, mode="nearest"),
    ):
        assert_found_upright(changed, ORIENTATIONS[1:4:2])


@pytest.mark.parametrize("name", ["lac*52", "s2_*3", "sub001*o", "F1_391", "M1_391", "M3_391"])
def test_anatomy_tells_it_for_every_real_speaker(real_data, name):
    path = next(real_data.rglob(f"{name}.[am]*"))
    frames = read_movie(Recording(name, path)).frames
    assert_found_upright(pictures_of(frames[len(frames) // 10 :]), ORIENTATIONS[:4])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("blur", [0, 3, 8, 1000])
def test_pictures_of_no_head_pass_untouched(blur):
    noise = np.random.default_rng(blur).normal(size=(3, 2, 40, 50)) * (blur < 1000)
    recordings = [
        scan_of(each.clip(0)) for each in ndimage.gaussian_filter(noise, blur % 1000, axes=(2, 3))
    ]
    found, problems = orientation.upright(recordings)
    assert ([checked.info for checked in found], problems) == (
        [checked.info for checked in recordings],
        [],
    )


@pytest.mark.parametrize("framing", ORIENTATIONS[1:])
def test_one_odd_file_is_brought_to_the_others(repaired_as_fitted, take, framing):
    frames = take.movie.frames[:, :, :64]
    found = repaired_as_fitted(a=framing.of(frames), b=frames, c=frames)
    np.testing.assert_allclose(values(found)[0], values(found)[1], atol=1)
    assert [(each.recording, each.outcome) for each in found.problems] == [("a", "repaired")]


def test_the_upright_file_is_followed_though_most_are_turned(repaired_as_fitted, take):
    facing_right = take.movie.frames[..., ::-1]
    found = repaired_as_fitted(
        a=SIDEWAYS.of(facing_right), b=SIDEWAYS.of(facing_right), c=facing_right
    )
    assert [checked.info.framing for checked in found.recordings] == [
        Framing(3),
        Framing(3),
        Framing(),
    ]


def test_a_head_is_refused_if_no_side_is_certainly_up(repaired_as_fitted, take, monkeypatch):
    monkeypatch.setattr(orientation, "head_likeness", lambda mean, _: len(mean) / 100)
    with pytest.raises(MriInvError, match=r"not upright.*crown at the top"):
        repaired_as_fitted(a=take.movie.frames[:, 10:58])


def test_a_given_crop_refers_to_the_upright_frames(repaired_as_fitted, take):
    crop = Crop(10, 20, 30, 24)
    (found,) = values(repaired_as_fitted(crop=crop, a=SIDEWAYS.of(take.movie.frames)))
    np.testing.assert_array_equal(found.reshape(-1, 24, 30), crop.of(take.movie.frames))


def test_marks_made_before_a_turn_are_not_used_after_it(take, tmp_path):
    stored = scan_of(SIDEWAYS.of(pictures_of(take.movie.frames)))
    file, marks = tmp_path / "marks.json", {"nose_tip": Point(x=17, y=55)}
    save_points(file, [images.head_of(stored)], {"a": marks})
    (turned,), _ = orientation.upright([stored])
    assert read_points(file, [images.head_of(stored)]) == {"a": marks}
    assert read_points(file, [images.head_of(turned)]) == {"a": {}}


def test_turning_can_be_overruled_and_sizes_are_still_matched(repaired_as_fitted, take):
    frames = SIDEWAYS.of(take.movie.frames)
    found = repaired_as_fitted(upright="none", a=frames, b=frames, c=frames[:, 2:-2])
    assert [checked.info.framing.steps() for checked in found.recordings] == [
        [],
        [],
        ["padded or trimmed to 68 x 68 pixels"],
    ]


def test_a_run_that_was_fitted_sideways_stays_so(repaired_as_fitted, take):
    frames = take.movie.frames
    old = repaired_as_fitted(upright="none", a=SIDEWAYS.of(frames))
    run_reference = RunReference(old.target, old.head, (old.recordings[0].info,))
    own, new = values(repaired_as_fitted(run_reference, a=SIDEWAYS.of(frames), b=frames))
    np.testing.assert_array_equal(own, values(old)[0])
    np.testing.assert_allclose(new, own, atol=1)


def test_a_run_on_turned_frames_learns_and_scores_as_on_upright_ones(speaker_of, take, tmp_path):
    runs = []
    for name, framing in (("upright", Framing()), ("turned", Framing(3, mirrored=True))):
        speaker = speaker_of(a=framing.of(take.movie.frames))
        mri_inv.fit(speaker, "mean", data=DataSettings(sync="none"), out=tmp_path / name)
        runs.append(mri_inv.load_run(tmp_path / name))
    upright, turned = (mri_inv.evaluate(run).assessments[0].scores.overall for run in runs)
    assert runs[0].target == runs[1].target
    assert turned == upright


@pytest.mark.parametrize(
    "resize",
    [
        lambda frames: np.pad(frames, ((0, 0), (0, 2), (0, 0))),
        lambda frames: np.pad(frames, ((0, 0), (3, 1), (20, 2))),
        lambda frames: frames[:, 2:, :-3],
        lambda frames: frames.repeat(3, 1).repeat(3, 2),
        lambda frames: SIDEWAYS.of(frames.repeat(2, 1).repeat(2, 2)),
    ],
)
def test_another_frame_size_is_brought_to_the_usual(repaired_as_fitted, take, resize):
    frames = take.movie.frames
    odd, usual, _ = values(repaired_as_fitted(a=resize(frames), b=frames, c=frames))
    assert np.abs(odd.astype(float) - usual).mean() < 0.3


def test_pixels_grow_as_frames_shrink(take):
    large = replace(scan_of(pictures_of(take.movie.frames).repeat(2, 1).repeat(2, 2)), pixel_mm=1.5)
    assert orientation.reframed(large, Framing(size=(68, 68))).pixel_mm == 3


def test_frames_that_cannot_be_made_alike_are_named_with_a_cure(repaired_as_fitted, take):
    found = repaired_as_fitted(a=take.movie.frames, b=take.movie.frames.repeat(2, 1))
    assert "export the same view of the head at 68 x 68" in found.problems[0].message
