import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import mri_inv
from mri_inv import DataSettings, MriInvError
from mri_inv.core.target import Crop
from mri_inv.preprocessing.bad_frames import frame_faults
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.captions import find_captions
from mri_inv.preprocessing.prepare import prepare

MARGINS = ((0, 0), (0, 16), (22, 0))


def written(frames, text, place, *, shown=np.s_[:], grey=255, size=11):
    """`text` may hold `{}` for the frame's number."""
    frames, font = frames.copy(), ImageFont.load_default(size)
    for number in np.arange(len(frames))[shown]:
        image = Image.fromarray(frames[number])
        ImageDraw.Draw(image).text(place, text.format(number), grey, font)
        frames[number] = image
    return frames


def values(found, index=0):
    return found.targets(found.recordings[index])["values"].astype(float)


@pytest.mark.parametrize(
    "caption",
    [
        {"text": "Subject 12", "place": (2, 69)},
        {"text": "pa ta ka", "place": (20, 67), "shown": np.s_[20:50], "grey": 90, "size": 14},
        {"text": "{}", "place": (1, 20)},
        {"text": "00:{:03}", "place": (12, 54), "size": 9},
    ],
)
def test_writing_beside_the_head_is_erased_and_changes_nothing(repaired_as_fitted, take, caption):
    frames = np.pad(take.movie.frames, MARGINS)
    clean, found = repaired_as_fitted(a=frames), repaired_as_fitted(a=written(frames, **caption))
    assert not clean.problems
    assert ["erased burnt-in writing" in problem.message for problem in found.problems] == [True]
    assert found.target == clean.target
    assert found.recordings[0].info.usable().all()
    assert np.abs(values(found) - values(clean)).max() < 40


@pytest.mark.parametrize("place", [np.s_[:45, 70:80, 6:20], np.s_[:45, 57:66, 24:44]])
def test_a_patch_that_lights_up_in_margin_or_air_does_not_pull_the_crop(
    repaired_as_fitted, take, place
):
    frames = np.pad(take.movie.frames, MARGINS)
    clean = repaired_as_fitted(a=frames)
    frames[place] = 255
    assert repaired_as_fitted(a=frames).target == clean.target


def test_dark_writing_on_a_white_margin_is_erased(repaired_as_fitted, take):
    frames = np.pad(take.movie.frames, MARGINS, constant_values=255)
    found = repaired_as_fitted(a=written(frames, "take 12", (3, 69), shown=np.s_[:45], grey=0))
    assert found.target == repaired_as_fitted(a=frames).target


def test_a_caption_pulls_neither_alignment_nor_brightness(repaired_as_fitted, take):
    frames = take.movie.frames
    a, b = (written(each, "Take 12", (1, 56)) for each in (frames, np.roll(frames, 2, axis=2)))
    moved = repaired_as_fitted(a=a, b=b, c=frames).recordings[1].info
    assert moved.matrix[:2, 2] == pytest.approx([-2, 0], abs=0.1)
    assert (moved.gain, moved.black) == (1, 0)


def test_frames_are_masked_while_writing_hides_the_tract(repaired_as_fitted, take):
    found = repaired_as_fitted(
        a=written(take.movie.frames, "hello", (20, 30), shown=np.s_[20:50], size=13)
    )
    mask = found.targets(found.recordings[0])["mask"]
    assert np.flatnonzero(~mask).tolist() == list(range(20, 50))
    assert "0.86 to 2.16 s" in found.problems[0].message


def test_writing_that_always_hides_the_tract_is_refused_with_a_cure_that_works(
    repaired_as_fitted, take
):
    frames = written(take.movie.frames, "DEMO", (20, 34))
    with pytest.raises(MriInvError, match=r"hides part of the head.*--crop"):
        repaired_as_fitted(a=frames)
    assert repaired_as_fitted(crop=Crop(10, 5, 40, 25), a=frames).recordings[0].info.usable().all()


def test_a_run_remembers_that_nothing_is_writing(speaker_of, take, tmp_path):
    speaker = speaker_of(a=written(take.movie.frames, "DEMO", (20, 34)))
    with pytest.raises(MriInvError, match="--captions none"):
        prepare(speaker, DataSettings(sync="none"), Cache())
    settings = {"captions": "none", "upright": "none", "sync": "none"}
    mri_inv.fit(speaker, "mean", settings=settings, out=tmp_path / "run")
    later = speaker_of(b=written(take.movie.frames[::-1], "DEMO", (20, 34)))
    run = mri_inv.load_run(tmp_path / "run")
    assert mri_inv.evaluate(run, later).assessments[0].scores.overall


def test_a_running_counter_does_not_hide_a_freeze(repaired_as_fitted, take):
    frames = np.pad(take.movie.frames, MARGINS)
    frames[30:60] = frames[29]
    assert repaired_as_fitted(a=written(frames, "frame {}", (2, 69))).recordings[0].info.frozen == (
        (30, 60),
    )


def test_the_crop_that_is_fitted_ignores_a_caption_too(speaker_of, take):
    frames = np.pad(take.movie.frames, MARGINS)
    clean, captioned = (
        prepare(speaker_of(a=each), DataSettings(sync="none"), Cache()).repaired.target
        for each in (frames, written(frames, "pa ta ka", (4, 66), shown=np.s_[:50], size=14))
    )
    assert captioned == clean


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "change",
    [
        lambda frames: np.minimum(2.5 * frames, 255).astype(np.uint8),
        lambda frames: frames.repeat(3, 1).repeat(3, 2),
        lambda frames: np.rot90(frames, 1, (1, 2)),
        lambda frames: np.pad(frames, MARGINS, constant_values=255),
        lambda frames: np.random.default_rng(0).integers(0, 256, frames.shape, np.uint8),
        np.zeros_like,
    ],
)
def test_neither_anatomy_nor_noise_is_writing(take, change):
    movie = type(take.movie)(change(take.movie.frames), take.movie.fps)
    assert not find_captions(movie.frames, movie.fps, frame_faults(movie).usable)
