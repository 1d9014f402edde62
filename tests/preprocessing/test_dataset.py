import tracemalloc
from dataclasses import replace
from fractions import Fraction

import cv2
import numpy as np
import pytest
import soundfile

from mri_inv import DataSettings, LspWindow, MriInvError, open_speaker
from mri_inv.core.target import Crop
from mri_inv.features.listener import Listener
from mri_inv.preprocessing import dataset as dataset_module
from mri_inv.preprocessing import images, offsets
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.kinds import mri
from mri_inv.preprocessing.prepare import prepare

PLAIN = DataSettings(crop="paper", align="none", sync="none", brightness="none")


@pytest.fixture
def write(tmp_path, take):
    """Writes the phantom's sentence, or other frames, as a scanner's stack with its WAV."""
    (tmp_path / "ann").mkdir()

    def write(name, frames=take.movie.frames, samples=take.sound.samples):
        np.save(tmp_path / "ann" / f"{name}.npy", frames)
        if samples is not None:
            soundfile.write(tmp_path / "ann" / f"{name}.wav", samples, take.sound.sample_rate)

    return write


@pytest.fixture
def prepared(tmp_path):
    def prepared(settings=PLAIN):
        speaker = open_speaker(tmp_path, "ann", fps=Fraction(1159, 50))
        return prepare(speaker, settings, Cache(tmp_path / ".cache"))

    return prepared


def targets(dataset):
    return [
        dataset.whole(each, LspWindow()).targets.astype(float)
        for each in dataset.repaired.with_sound
    ]


def test_a_planted_head_motion_is_undone(write, prepared, take):
    motion = cv2.getRotationMatrix2D((34, 34), 3, 1) + np.array([[0, 0, 2.5], [0, 0, -1.5]])
    write("a")
    write(
        "b",
        np.stack(
            [
                cv2.warpAffine(f, motion, (68, 68), flags=cv2.INTER_LANCZOS4)
                for f in take.movie.frames
            ]
        ),
    )
    before, after = (
        np.std(np.subtract(*targets(prepared(replace(PLAIN, align=how)))))
        for how in ("none", "auto")
    )
    assert after < before / 5


def test_stacks_share_one_grey_scale(write, prepared, take):
    write("a", take.movie.frames * 1e-6)
    write("b", take.movie.frames * 0.5e-6)
    bright, dim = targets(prepared())
    assert bright.max() > 230
    assert dim.mean() == pytest.approx(bright.mean() / 2, rel=0.02)
    bright, dim = targets(prepared(replace(PLAIN, brightness="auto")))
    assert dim.mean() == pytest.approx(bright.mean(), rel=0.03)


def test_odd_recordings_are_named_and_the_others_go_on(write, prepared, take, tmp_path):
    write("a")
    write("b", samples=take.sound.samples[:40_000])
    write("large", take.movie.frames.repeat(2, 1))
    write("mute", samples=None)
    write("torn")
    (tmp_path / "ann" / "torn.npy").write_bytes(b"not a stack")
    found = prepared().repaired
    assert [each.info.name for each in found.with_sound] == ["a", "b"]
    said = {problem.recording: problem.message for problem in reversed(found.problems)}
    assert "audio 2.0 s" in said["b"]
    assert "68 x 136" in said["large"]
    assert "no audio" in said["mute"]
    assert "torn.npy" in said["torn"]


def test_an_offset_set_by_hand_pairs_the_same_frames_with_the_same_sound(
    write, prepared, take, tmp_path
):
    write("a")
    write("b", samples=np.pad(take.sound.samples, (8000, 0)))
    (tmp_path / "offsets.csv").write_text("Recording;Audio offset\r\nB;0,4\r\n")
    dataset = prepared(replace(PLAIN, offsets=tmp_path / "offsets.csv"))
    clean, late = (dataset.whole(each, LspWindow()) for each in dataset.repaired.with_sound)
    np.testing.assert_array_equal(clean.targets, late.targets)
    assert np.median(np.abs(clean.features.values - late.features.values)) < 1e-3


def test_test_frames_reach_neither_the_examples_nor_the_crop(write, prepared, take):
    write("a")
    settings = replace(PLAIN, crop="auto", test_fraction=0.3)
    clean = prepared(settings)
    frames, times = take.movie.frames.copy(), clean.repaired.target.times(len(take.movie.frames))
    for stretch in clean.split.of("test"):
        rows = (times >= stretch.start) & (times < stretch.end)
        frames[rows] = np.roll(frames[rows], (20, 20), (1, 2))
    write("a", frames)
    spoilt = prepared(settings)
    assert spoilt.repaired.target == clean.repaired.target
    np.testing.assert_array_equal(spoilt.repaired.head.mean, clean.repaired.head.mean)
    assert spoilt.fingerprint != clean.fingerprint
    train, valid = spoilt.examples(LspWindow())
    assert not np.isin(times[rows], np.concatenate([each.times for each in train + valid])).any()


def test_a_second_preparation_reads_nothing_until_a_file_changes(
    write, prepared, take, monkeypatch
):
    write("a")
    write("b", np.roll(take.movie.frames, 1, axis=2))
    first, _ = prepared(DataSettings()).examples(LspWindow())
    with monkeypatch.context() as patch:
        for module, name in [
            (mri, "read_movie"),
            (images, "read_movie"),
            (images, "register_heads"),
            (offsets, "estimate_offsets"),
            (dataset_module, "sound_of"),
        ]:
            patch.delattr(module, name)
        again, _ = prepared(DataSettings()).examples(LspWindow())
    np.testing.assert_array_equal(again[0].features.values, first[0].features.values)
    write("a", samples=take.sound.samples[::-1])
    changed, _ = prepared(DataSettings()).examples(LspWindow())
    assert not np.array_equal(changed[0].features.values[:5], first[0].features.values[:5])


def test_examples_stay_on_disk_and_outlive_the_cache(corpus, tmp_path):
    dataset = prepare(open_speaker(corpus, "f1"), PLAIN, cache := Cache(tmp_path))
    front_end = LspWindow(order=4)
    first = list(dataset.examples(front_end)[0])
    tracemalloc.start()
    train, _ = dataset.examples(front_end)
    list(train)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    recording = max(checked.info.frames for checked in dataset.repaired.with_sound) * 68 * 68
    assert len(dataset.recordings("train")) > 1
    assert held < 1.3 * recording
    cache.clear()
    for before, after in zip(first, train, strict=True):
        np.testing.assert_array_equal(before.targets, after.targets)
        np.testing.assert_array_equal(before.features.values, after.features.values)


def test_features_made_side_by_side_equal_those_made_in_turn(corpus, cores, tmp_path):
    def features(count):
        cores(count)
        dataset = prepare(open_speaker(corpus, "f1"), PLAIN, Cache(tmp_path / str(count)))
        train, _ = dataset.examples(Listener(variants=1))
        return np.concatenate([one.values for e in train for one in (e.features, *e.variants)])

    np.testing.assert_allclose(features(3), features(1), atol=0.02)


def test_a_crop_outside_the_frame_is_refused(write, prepared):
    write("a")
    with pytest.raises(MriInvError, match="does not lie inside frames of 68 x 68"):
        prepared(replace(PLAIN, crop=Crop(40, 40, 40, 40)))


def test_labels_in_samples_are_read_by_the_recordings_sound(speaker_of, take):
    folder = speaker_of(a=take.movie.frames).recordings[0].movement.parent
    rate, count = take.sound.sample_rate, len(take.sound.samples)
    (folder / "a.phn").write_text(f"0 {rate} h#\n{rate} {2 * rate} aa\n{2 * rate} {count} h#\n")
    speaker = open_speaker(folder.parent, "ann", fps=take.movie.fps)
    labels = prepare(speaker, DataSettings(sync="none"), Cache()).labels["a"]
    assert [(each.start, each.end) for each in labels if each.phone] == [(1, 2)]
