import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mri_inv import MriInvError
from mri_inv.core.recording import Movie, Recording
from mri_inv.corpus.movie import read_movie
from mri_inv.preprocessing.bad_frames import frame_faults
from mri_inv.preprocessing.captions import find_captions
from mri_inv.preprocessing.info import in_runs, runs_of

HELD = ((10, 11), (20, 23), (40, 75))


def held(frames, runs=HELD):
    frames = frames.copy()
    for start, stop in runs:
        frames[start:stop] = frames[start - 1]
    return frames


def restarted(frames, start):
    gain = np.ones(len(frames))
    gain[start:] += np.exp(-np.arange(len(frames) - start) / 8)
    return np.minimum(frames * gain[:, None, None], 255).astype(np.uint8)


def compressed(frames, path, codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 23, width=68, height=68, bit_rate=300_000)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    return read_movie(Recording("a", path))


@given(st.lists(st.booleans()))
def test_runs_give_back_their_flags(flags):
    assert in_runs(runs_of(np.array(flags, bool)), len(flags)).tolist() == flags


def test_bad_frames_are_masked_and_named_with_their_times(repaired_as_fitted, take):
    frames = held(take.movie.frames)
    frames[30], frames[32:34] = 0, 128
    found = repaired_as_fitted(a=frames)
    masked = runs_of(~found.targets(found.recordings[0])["mask"])
    assert masked == ((10, 11), (20, 23), (30, 31), (32, 34), (40, 75))
    assert [problem.message for problem in found.problems] == [
        "left out 3 blank frames at 1.29 s, 1.38 to 1.47 s",
        "left out 39 frozen or repeated frames at 0.43 s, 0.86 to 0.99 s, 1.73 to 3.24 s",
    ]


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_repeats_are_found_after_lossy_compression(take, tmp_path, codec):
    frames = take.movie.frames
    assert frame_faults(compressed(frames, tmp_path / "a.mp4", codec)).usable.all()
    assert runs_of(frame_faults(compressed(held(frames), tmp_path / "b.mp4", codec)).frozen) == HELD


def test_frames_that_the_file_lacks_are_masked(take):
    movie = Movie(take.movie.frames, take.movie.fps, missing=(3, 4))
    assert runs_of(~frame_faults(movie).usable) == ((3, 5),)


@pytest.mark.parametrize("codec", [None, "libx264", "mpeg4"])
def test_a_wholly_frozen_video_is_left_out(repaired_as_fitted, take, tmp_path, codec):
    frozen = take.movie.frames[[5] * len(take.movie.frames)]
    if codec:
        frozen = compressed(frozen, tmp_path / "a.mp4", codec).frames
    assert [
        checked.info.name
        for checked in repaired_as_fitted(a=frozen, b=take.movie.frames).recordings
    ] == ["b"]
    with pytest.raises(MriInvError, match="a: the picture is frozen"):
        repaired_as_fitted(a=frozen)


@pytest.mark.parametrize("ratio", [30 / 23.18, 2, 3.6])
def test_a_raised_frame_rate_loses_only_a_real_freeze(take, ratio):
    shown = (np.arange(80 * ratio) / ratio).astype(int)
    faults = frame_faults(Movie(held(take.movie.frames, [(40, 60)])[shown], take.movie.fps * ratio))
    assert faults.converted.any()
    assert set(shown[faults.frozen]) | {39} == set(range(39, 60))


def test_regularly_dropped_frames_are_no_raised_rate(take):
    dropped = tuple((start, start + 1) for start in range(5, 80, 5))
    faults = frame_faults(Movie(held(take.movie.frames[:80], dropped), take.movie.fps))
    assert runs_of(faults.frozen) == dropped


@pytest.mark.parametrize("after_blank", [False, True])
def test_a_transient_is_found_where_the_scan_starts_again(take, after_blank):
    frames = restarted(take.movie.frames, 30)
    frames[29] *= not after_blank
    ((start, stop),) = runs_of(frame_faults(Movie(frames, take.movie.fps)).unsettled)
    assert (start, stop) == (30, pytest.approx(30 + 8 * np.log(1 / 0.03), abs=8))


def test_a_file_that_ends_before_it_has_settled_is_left_out(repaired_as_fitted, take):
    found = repaired_as_fitted(a=take.movie.frames, b=restarted(take.movie.frames[:18], 0))
    assert [checked.info.name for checked in found.recordings] == ["a"]
    assert any("ends before" in problem.message for problem in found.problems)


def test_real_recordings_lose_only_their_bad_frames(real_data):
    lost = {}
    for path in [*real_data.rglob("*.avi"), *real_data.rglob("*.mp4")]:
        movie = read_movie(Recording(path.stem, path))
        faults = frame_faults(movie)
        assert not find_captions(movie.frames, movie.fps, faults.usable), path.name
        if runs := runs_of(~faults.usable | faults.converted):
            lost[path.stem[:20]] = runs
    assert lost == {"lac12112011_13_29_46": ((117, 118),), "sub001_2drt_01_vcv1_": ((0, 180),)}


def test_a_transient_is_found_in_real_flickering_frames(real_data):
    movie = read_movie(Recording("lac", next(real_data.glob("span/lac/avi/*30_52.avi"))))
    ((start, stop),) = runs_of(
        frame_faults(Movie(restarted(movie.frames, 50), movie.fps)).unsettled
    )
    assert start == 50
    assert 62 < stop < 85


@pytest.mark.parametrize("gain", [6, 1000])
def test_a_flash_is_left_out_and_changes_no_other_frame(repaired_as_fitted, take, gain):
    frames = take.movie.frames.astype(np.float32)
    clean = repaired_as_fitted(a=frames)
    frames[40] *= gain
    found = repaired_as_fitted(a=frames)
    assert np.flatnonzero(~found.recordings[0].info.usable()).tolist() == [40]
    assert found.target == clean.target
    assert found.recordings[0].info.gain == pytest.approx(clean.recordings[0].info.gain, rel=0.02)
