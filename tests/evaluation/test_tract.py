import json
import logging

import numpy as np
import pytest

from mri_inv.core.errors import InputError
from mri_inv.core.example import Trial
from mri_inv.core.recording import Recording
from mri_inv.core.target import Crop, ImageTarget
from mri_inv.corpus.movie import read_movie
from mri_inv.evaluation.contours import boundary_distance
from mri_inv.evaluation.regions import REGIONS, read_regions
from mri_inv.evaluation.tract import TractGrid, place_tract, score_tract, traces
from mri_inv.phantom.take import simulate_take

CROP = Crop(11, 20, 42, 40)
HEADER = "region,x1,y1,x2,y2\n"


@pytest.fixture(scope="module")
def take():
    return simulate_take(sentences=3, seed=5)


@pytest.fixture(scope="module")
def frames(take):
    return CROP.of(take.movie.frames)


@pytest.fixture(scope="module")
def tract(frames):
    return place_tract(frames, 2.9)


def score(take, tract, predicted, mask):
    actual = CROP.of(take.movie.frames)
    flat = (each.reshape(len(each), -1) for each in (predicted, actual))
    trial = Trial("a", "a", *flat, take.truth.times, np.broadcast_to(mask, len(actual)))
    return score_tract([trial], tract, ImageTarget(CROP, take.movie.fps, 2.9))


@pytest.mark.parametrize(
    ("view", "pixel_mm"),
    [
        (CROP.of, 2.9),
        (CROP.of, None),
        (lambda frames: frames, 2.9),
        (lambda frames: CROP.of(frames)[..., ::-1], 2.9),
        (lambda frames: CROP.of(frames) * np.linspace(1, 0.4, 42), 2.9),
        (lambda frames: CROP.of(frames).repeat(2, 1).repeat(2, 2), 1.45),
    ],
    ids=["crop", "no pixel size", "whole frame", "facing right", "more shading", "finer pixels"],
)
def test_traces_follow_the_true_constrictions(take, view, pixel_mm):
    frames, truth = view(take.movie.frames), take.truth.constrictions
    widths = traces(place_tract(frames, pixel_mm), frames) * (1 if pixel_mm else 2.9)
    assert np.diag(np.corrcoef(widths.T, truth.T), 5).min() > 0.7
    assert np.abs(widths - truth).mean() < 2.5


def test_contours_lie_on_the_true_tongue(take, frames, tract):
    index = take.truth.constrictions[:, 1:4].min(1).argmax()
    tongue = take.truth.inner[index, 8:26] - (CROP.x, CROP.y)
    points = np.vstack(tract.contours(frames[index]))
    assert np.linalg.norm(tongue[:, None] - points, axis=2).min(1).mean() < 0.5


@pytest.mark.parametrize("growth", [0, 0.3, 2.5])
def test_a_planted_distance_between_boundaries_is_recovered(growth):
    distance = np.hypot(*(np.indices((40, 40)) - 19.3))
    radii = np.array([8.0, 14.0])[:, None, None]
    small, large = (0.5 + (each - distance) / 4 for each in (radii, radii + growth))
    zone = np.ones((40, 40), bool)
    assert boundary_distance(small, large, zone, cap=5) == pytest.approx(growth, abs=0.05)
    assert boundary_distance(small, 0 * large, zone, cap=5) == 5


def test_masked_frames_are_traced_but_not_scored(take, frames, tract):
    mask = np.arange(len(frames)) >= 50
    scores = score(take, tract, frames * mask[:, None, None], mask)
    assert scores.contour_distance == pytest.approx(0, abs=1e-6)
    assert scores.correlations == pytest.approx(dict.fromkeys(REGIONS, 1))
    assert scores.predicted[0].shape == scores.actual[0].shape == (len(frames), 5)


def test_what_cannot_be_told_is_null(take, frames, tract):
    still = np.broadcast_to(frames.mean(0), frames.shape)
    summary = json.loads(json.dumps(score(take, tract, still, True).summary(), allow_nan=False))
    assert summary["contour_distance"] > 0.5
    assert summary["correlations"] == dict.fromkeys(REGIONS)
    assert score(take, tract, frames, False).summary()["contour_distance"] is None


@pytest.mark.parametrize("pixel_mm", [2.9, None])
def test_a_tract_survives_saving(frames, pixel_mm):
    tract = place_tract(frames, pixel_mm)
    loaded = TractGrid.from_arrays(tract.to_arrays())
    assert loaded.unit == ("mm" if pixel_mm else "pixels")
    assert (traces(loaded, frames[:5]) == traces(tract, frames[:5])).all()


@pytest.mark.parametrize("pixel_mm", [2.9, None, 0.01, 100])
@pytest.mark.parametrize("shape", [(50, 40, 40), (50, 1, 1), (50, 9, 60), (1, 40, 40), (0, 40, 40)])
@pytest.mark.parametrize("noise", [0, 255])
def test_frames_without_a_tongue_give_a_note(caplog, shape, pixel_mm, noise):
    with caplog.at_level(logging.INFO, "mri_inv"):
        assert place_tract(noise * np.random.default_rng(0).random(shape), pixel_mm) is None
    assert "vocal tract's shape" in caplog.text


def test_a_region_outside_the_crop_is_not_measured(take):
    frames = Crop(23, 20, 30, 40).of(take.movie.frames)
    measured = np.isfinite(traces(place_tract(frames, 2.9), frames)).all(0)
    assert not measured[0]
    assert measured[2:].all()


def test_a_users_line_replaces_the_automatic_one(tmp_path, frames, tract):
    path = tmp_path / "regions.csv"
    path.write_text("Region;X1;Y1;X2;Y2\r\nTongue tip;13;54,5;13;57,5\r\n")
    widths = traces(place_tract(frames, 2.9, read_regions(path, CROP)), frames)
    assert widths[:, 1].mean() == pytest.approx(3 * 2.9, rel=0.15)  # open air under the chin
    assert (np.delete(widths, 1, 1) == np.delete(traces(tract, frames), 1, 1)).all()


def test_five_lines_need_no_tongue():
    frames = np.full((4, 40, 40), 100.0)
    frames[:, 18:24] = 0
    lines = {name: np.array([[5.0 + 7 * n, 12], [5 + 7 * n, 28]]) for n, name in enumerate(REGIONS)}
    assert traces(place_tract(frames, 2, lines), frames) == pytest.approx(12, abs=1)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("nose,20,30,20,35", "line 2.*'nose'"),
        ("lips,20,30,20,35\nlips,21,30,21,35", "line 3.*repeated"),
        ("lips,2,30,20,35", "x from 11 to 52"),
        ("lips,20,30,20,30", "two different points"),
        ("lips,20,,20,35", "two different points"),
    ],
)
def test_a_wrong_line_is_named(tmp_path, rows, cause):
    (tmp_path / "regions.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=cause):
        read_regions(tmp_path / "regions.csv", CROP)


def test_regions_on_a_real_speaker(real_data):
    """The expected places are model-labelled, on the mean image."""
    video = real_data / "span/lac/avi/lac12112011_13_30_52.avi"
    tract = place_tract(read_movie(Recording("lac", video)).frames, 2.9)
    expected = [(14, 25), (24, 25), (34, 24), (43, 35), (43, 22)]
    assert np.linalg.norm(tract.lines.mean((1, 2)) - expected, axis=1).max() < 3
