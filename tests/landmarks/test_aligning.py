from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage.transform import EuclideanTransform

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Recording
from mri_inv.core.target import Crop
from mri_inv.corpus.movie import read_movie
from mri_inv.landmarks.align import MeanHead, align_heads, move_points, warp


def miss(placement, points, targets):
    return np.linalg.norm(move_points(points, placement.matrix) - targets, axis=1).max()


@pytest.mark.parametrize("motion", [(4, 0, 5), (-2.7, 2.9, -5), (0.3, -0.2, 0.4), (-9, 6, 7)])
def test_a_planted_motion_is_recovered_though_the_tongue_moved(head, true_points, file, motion):
    found = align_heads([head("a"), head("b", *motion, tongue=2)], file).placements["b"]
    assert miss(found, true_points(*motion), true_points()) < 0.15
    assert found.degrees == pytest.approx(-motion[2], abs=0.3)
    assert found.shift == pytest.approx(np.hypot(*motion[:2]), abs=0.15)
    assert found.placed_by == "proposal"
    assert not file.parent.exists()


def test_enlarged_clips_align_as_well(head, true_points, file):
    found = align_heads([head("a", zoom=3), head("b", 3, -2, 4, zoom=3)], file).placements["b"]
    assert miss(found, 3 * true_points(3, -2, 4) + 1, 3 * true_points() + 1) < 3 * 0.15


@pytest.mark.parametrize("flicker", [3, 70])
@pytest.mark.parametrize("strip", [np.s_[:4], np.s_[-5:], np.s_[:, -3:]])
def test_border_strips_and_grey_scales_do_not_attract(head, true_points, file, strip, flicker):
    a, b = head("a"), head("b", 2, 3, -3)
    b = replace(b, image=0.6 * b.image + 15, deviation=0.6 * b.deviation)
    for each in (a, b):
        each.image[strip], each.deviation[strip] = 220, flicker
    found = align_heads([a, b], file).placements["b"]
    assert miss(found, true_points(2, 3, -3), true_points()) < 0.15


def test_files_that_cannot_be_aligned_are_named_and_the_others_go_on(head, heads, file):
    first = heads[0]
    noise = np.random.default_rng(0).normal(100, 3, (68, 68)).astype(np.float32)
    unusable = [
        MeanHead("black", "1", 0 * first.image, 0 * first.deviation),
        MeanHead("dim", "2", first.image / 100, first.deviation / 100),
        MeanHead("noise", "3", noise, np.full_like(noise, 30)),
    ]
    others = [head("stranger", anatomy=5), head("large", zoom=2)]
    alignment = align_heads([*unusable, *heads, *others], file)
    assert alignment.reference is first
    assert list(alignment.placements) == ["first", "second", "third"]
    causes = ["nearly black", "nearly black", "noise", "does not match first", "differ in size"]
    for problem, each, cause in zip(alignment.problems, unusable + others, causes, strict=True):
        assert problem.recording == each.name
        assert cause in problem.message
    with pytest.raises(InputError, match=r"no recording .* shows a head"):
        align_heads(unusable[:1], file)


def test_marking_the_reference_proposes_points_for_the_others(heads, true_points, file, mark):
    mark(heads[0], true_points())
    placements = align_heads(heads, file).placements
    assert [each.placed_by for each in placements.values()] == ["person", "proposal", "proposal"]
    np.testing.assert_allclose(placements["second"].points, true_points(2, -1, 3), atol=0.15)


@pytest.mark.parametrize("automatic", [True, False])
def test_marks_take_precedence_over_the_pictures(heads, true_points, file, mark, automatic):
    mark(heads[0], true_points())
    mark(heads[1], true_points(-3, 4, 10))
    found = align_heads(heads, file, automatic=automatic).placements["second"]
    assert (found.shift, found.degrees, found.residual) == pytest.approx((5, -10, 0), abs=1e-6)


@pytest.mark.parametrize("count", [2, 5])
def test_marks_beside_an_unmarked_reference_make_no_motion(heads, true_points, file, mark, count):
    before = align_heads(heads, file).placements
    mark(heads[1], true_points(2, -1, 3)[:count])
    after = align_heads(heads, file).placements
    assert after["second"].placed_by == ("person" if count == 5 else "mixed")
    for name, placement in after.items():
        np.testing.assert_allclose(placement.matrix, before[name].matrix, atol=1e-6)


def test_marks_rescue_a_refused_file_once_the_reference_has_some(head, true_points, file, mark):
    pair = [head("a"), head("b", anatomy=5)]
    mark(pair[1], true_points(3, 0, 0))
    assert "mark a too" in align_heads(pair, file).problems[0].message
    mark(pair[0], true_points())
    assert align_heads(pair, file).placements["b"].shift == pytest.approx(3)


def test_without_automatic_only_marks_count(heads, true_points, file, mark):
    with pytest.raises(InputError, match="no recording has all five"):
        align_heads(heads, file, automatic=False)
    mark(heads[1], true_points())
    mark(heads[2], true_points()[:4])
    alignment = align_heads(heads, file, automatic=False)
    assert list(alignment.placements) == ["second"]
    assert [each.recording for each in alignment.problems] == ["first", "third"]
    assert "no mark for spine" in alignment.problems[1].message


def test_swapped_or_heaped_marks_are_named(heads, true_points, file, mark):
    mark(heads[0], true_points())
    mark(heads[1], true_points()[[1, 0, 2, 3, 4]])
    mark(heads[2], np.full((5, 2), 20.0))
    problems = {each.recording: each.message for each in align_heads(heads, file).problems}
    assert "miss the reference's" in problems["second"]
    assert "one spot" in problems["third"]


@pytest.mark.parametrize("automatic", [True, False])
def test_marks_that_fit_but_match_badly_are_named(head, heads, true_points, file, mark, automatic):
    black = MeanHead("black", "1", 0 * heads[0].image, 0 * heads[0].deviation)
    doubtful = [heads[2], head("stranger", anatomy=5), black]
    mark(heads[0], true_points())
    mark(heads[1], true_points(2.5, -1, 3))  # half a pixel off
    for each in doubtful:
        mark(each, true_points(4, -4, 0))
    alignment = align_heads([*heads[:2], *doubtful], file, automatic=automatic)
    assert len(alignment.placements) == 5
    assert [each.recording for each in alignment.problems] == ["third", "stranger", "black"]
    assert all("matches first at only" in each.message for each in alignment.problems)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_warping_by_whole_pixels_copies_them(dtype):
    frames = np.random.default_rng(0).integers(0, 256, (3, 30, 40)).astype(dtype)
    crop = Crop(5, 8, 20, 12)
    same = warp(frames, np.eye(3), crop)
    assert np.array_equal(same, crop.of(frames))
    assert not np.shares_memory(same, frames)
    moved = warp(frames, EuclideanTransform(translation=(2, -3)).params, crop)
    assert moved.dtype == dtype
    np.testing.assert_allclose(moved, Crop(3, 11, 20, 12).of(frames), atol=1e-3)


def test_warping_puts_a_head_on_the_reference_and_keeps_noise_sharp(heads, file):
    matrix, crop = align_heads(heads, file).placements["second"].matrix, Crop(16, 10, 40, 40)
    warped = warp(heads[1].image[None], matrix, crop)[0]
    assert np.corrcoef(warped.ravel(), crop.of(heads[0].image).ravel())[0, 1] > 0.995
    noise = np.random.default_rng(0).standard_normal((4, 68, 68), np.float32)
    assert warp(noise, matrix, crop).var() > 0.8  # bilinear keeps 0.44


@pytest.mark.parametrize("clip", ["F1/F1_392", "M1/M1_391", "M3/M3_393"])
def test_a_motion_planted_in_a_real_clip_is_recovered(real_data, file, clip):
    frames = read_movie(Recording(clip, real_data / f"usc-timit-silent/{clip}.avi")).frames
    moved = ndimage.shift(ndimage.rotate(frames[::2] / 1, 5, (1, 2), reshape=False), (0, 2.4, -3.2))
    pair = [MeanHead(n, n, f.mean(0), f.std(0)) for n, f in [("a", frames[1::2]), ("b", moved)]]
    found = align_heads(pair, file).placements["b"]
    assert miss(found, pair[1].centre[None] + [-3.2, 2.4], pair[0].centre) < 0.15
    assert found.degrees == pytest.approx(5, abs=0.3)
