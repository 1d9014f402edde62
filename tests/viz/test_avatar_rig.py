import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mri_inv.core.target import COILS
from mri_inv.corpus.speaker import open_speaker
from mri_inv.corpus.tracks import read_tracks
from mri_inv.viz.avatar import anatomy, tract
from mri_inv.viz.avatar.rig import fit_rig

CHANNELS = [f"{coil}_{axis}" for coil in COILS for axis in "xy"]
REST = np.array([9, 4, 6, -22, -5, -24, -16, -8, -34, -3, -48, -6, -64, -5], float)
SPREAD = np.array([1, 1.5, 2, 4, 1.5, 2.5, 3, 4, 3, 4, 3, 4, 1, 1])
SAMPLE = REST + SPREAD * np.random.default_rng(0).normal(size=(400, 14))
TONGUE = tract.tongue()


@pytest.fixture(scope="module")
def rig():
    return fit_rig(SAMPLE, CHANNELS)


def moved(**shifts):
    return REST + [shifts.get(channel, 0) for channel in CHANNELS]


def outline(pose):
    return anatomy.TONGUE + pose[anatomy.FIRST_TONGUE :].reshape(-1, 2)


def depth_in_walls(points, pose):
    """How far the deepest point lies within the palate, velum or back wall; negative if clear."""
    roof = anatomy.roof(pose[anatomy.VELUM])
    walls = (
        np.vstack([roof, (roof[-1, 0], 200), (roof[0, 0], 200)]),
        np.vstack([anatomy.PHARYNX, (-300, -100), (-300, 21)]),
    )
    walls = [wall.astype(np.float32) for wall in walls]
    return max(cv2.pointPolygonTest(wall, p, True) for wall in walls for p in points.tolist())


def lip_gaps(rig, frame):
    """The height of the opening all along the mouth, where the two lips share their rest points."""
    head = rig.layers["head"]
    x, y, z = head.points.T
    slit = np.flatnonzero((x > -10) & (abs(y) < 3) & (z < 24))
    posed = head.posed(rig.pose(frame))[slit, 1]
    twins = (head.points[slit, None] == head.points[slit]).all(axis=-1)
    upper, lower = np.array([np.flatnonzero(row)[:2] for row in twins if row.sum() > 1]).T
    return posed[upper] - posed[lower]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    coils=st.sets(st.sampled_from(COILS), min_size=1),
    spread=st.sampled_from([0, 0.3, 1, 3, 100]),
    wildness=st.sampled_from([1, 10, 30, 1e6]),
    seed=st.integers(0, 2**16),
)
def test_the_tongue_never_enters_the_palate(coils, spread, wildness, seed):
    rng = np.random.default_rng(seed)
    kept = [i for i, channel in enumerate(CHANNELS) if channel[:-2] in coils]
    rig = fit_rig((REST + spread * (SAMPLE - REST))[:, kept], [CHANNELS[i] for i in kept])
    frame = REST + wildness * rng.normal(size=14)
    frame[rng.integers(14)] = rng.choice([np.nan, np.inf, -np.inf])

    pose = rig.pose(frame[kept])

    assert np.isfinite(pose).all()
    points = outline(pose)
    edges = np.linspace(points, np.roll(points, 1, axis=0), 5).reshape(-1, 2)
    assert depth_in_walls(np.vstack([edges, TONGUE.posed(pose)[:, :2]]), pose) <= 0


def test_a_raised_tongue_touches_the_palate_and_a_lowered_one_does_not(rig):
    high, low = (rig.pose(moved(T1_y=rise, T2_y=rise, T3_y=rise)) for rise in (10, -6))
    assert depth_in_walls(outline(high), high) > -0.5
    assert depth_in_walls(outline(low), low) < -3


def test_the_tongue_follows_a_coil_mm_for_mm(rig):
    before, after = (outline(rig.pose(frame)) for frame in (REST, moved(T2_x=2, T2_y=-3)))
    point = rig.tongue_points[COILS.index("T2")]
    assert (after - before)[point] == pytest.approx([2, -3], abs=1e-3)


@pytest.mark.parametrize("jaw", [3, -5])
def test_lips_close_when_their_coils_meet_whatever_the_jaw_does(rig, jaw):
    assert lip_gaps(rig, moved(UL_y=-2, LL_y=6, JAW_y=jaw)).max() < 0.3
    assert lip_gaps(rig, moved(LL_y=-5, JAW_y=jaw)).max() == pytest.approx(rig.lip_gap + 5, abs=0.7)


def test_the_origin_and_the_order_of_channels_do_not_matter(rig):
    origin = np.tile([130.0, -70.0], len(COILS))
    other = fit_rig((SAMPLE + origin)[:, ::-1], CHANNELS[::-1])
    assert other.pose((SAMPLE[7] + origin)[::-1]) == pytest.approx(rig.pose(SAMPLE[7]), abs=1e-4)


def test_without_a_jaw_coil_the_jaw_follows_the_lower_lip():
    lips = fit_rig(SAMPLE[:, :4], CHANNELS[:4])
    closed, opened = (lips.pose(moved(LL_y=rise)[:4]) for rise in (3, -7))
    assert opened[anatomy.JAW] > closed[anatomy.JAW] + 4
    assert outline(opened)[:, 1].max() < outline(closed)[:, 1].max() - 2


def test_the_velum_falls_with_its_coil(rig):
    assert rig.pose(moved(V_y=1))[anatomy.VELUM] == 0
    assert rig.pose(moved(V_y=-5))[anatomy.VELUM] == 1


def test_a_coil_that_was_always_lost_counts_as_missing():
    holed = SAMPLE.copy()
    holed[:, -4:] = np.nan
    without = fit_rig(SAMPLE[:, :-4], CHANNELS[:-4])
    assert fit_rig(holed, CHANNELS).pose(SAMPLE[3]) == pytest.approx(without.pose(SAMPLE[3, :-4]))


def test_the_export_is_strict_json_with_16_bit_indices(rig):
    exported = json.loads(json.dumps(rig.export(), allow_nan=False))
    assert 2 * max(exported["triangles"]) < 2**16
    assert len(exported["rest"]) == anatomy.POSE_SIZE


def test_a_real_sentence_closes_the_right_places(real_data):
    """The birch canoe slid on the smooth planks; times are from the file's phone labels."""
    tracks = read_tracks(open_speaker(real_data / "ema" / "hprc", "F01").recordings[0])
    rig = fit_rig(tracks.positions, tracks.channels)

    def during(start, end):
        return tracks.positions[round(start * tracks.fps) : round(end * tracks.fps)]

    def tongue_gap(frame):
        pose = rig.pose(frame)
        return -depth_in_walls(outline(pose), pose)

    b, m, p, aa = during(0.27, 0.37), during(1.67, 1.77), during(1.92, 2.01), during(1.38, 1.42)
    k, d, ng = during(0.62, 0.70), during(1.30, 1.34), during(2.13, 2.16)
    assert all(min(lip_gaps(rig, frame).max() for frame in phone) < 0.3 for phone in (b, m, p))
    assert all(min(map(tongue_gap, phone)) < 1 for phone in (k, d, ng))
    assert min(lip_gaps(rig, frame).max() for frame in aa) > 8
    assert min(map(tongue_gap, aa)) > 3
