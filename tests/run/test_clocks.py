"""Every time that is shown or exported is the time in the named file."""

import csv
from fractions import Fraction

import numpy as np
import pytest
import scipy.io

from mri_inv import DataSettings, check, evaluate, fit, load_run, open_speaker
from mri_inv.cli import main
from mri_inv.viz.image_figures import frames_figure
from tests.planting import with_jump, write_take

PLAIN = DataSettings(crop="paper", align="none", brightness="none")
LATE = 0.5


@pytest.fixture(scope="module")
def folder(long_takes, tmp_path_factory):
    """`late` has its sound half a second late, and starts with a second of blank frames."""
    root, (clean, late, _) = tmp_path_factory.mktemp("clocks"), long_takes
    write_take(root / "corpus/ann/clean", clean.movie, clean.sound)
    frames = late.movie.frames * (np.arange(len(late.movie.frames)) >= 23)[:, None, None]
    samples = np.r_[late.sound.samples[: round(LATE * late.sound.sample_rate)], late.sound.samples]
    write_take(root / "corpus/ann/late", late.movie, late.sound, frames=frames, samples=samples)
    fit(open_speaker(root / "corpus", "ann"), "linear", data=PLAIN, out=root / "run")
    return root


def table(path):
    header, *rows = csv.reader(path.read_text().splitlines())
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def numbers(cells):
    return np.array([cell or "nan" for cell in cells], float)


def test_actual_frames_lie_at_their_time_in_the_sound(folder, long_takes):
    wav, avi = (folder / f"corpus/ann/late.{suffix}" for suffix in ("wav", "avi"))
    for suffix in ("csv", "npz"):
        words = ["predict", folder / "run", wav, "--actual", avi, "-o", folder / f"both.{suffix}"]
        main(list(map(str, words)))
    alone, both = load_run(folder / "run").predict(wav), table(folder / "both.csv")
    times, own = numbers(both["time (s)"]), numbers(both["actual_time (s)"])
    assert times == pytest.approx(alone.times)
    shown = np.isfinite(numbers(both["actual_tongue_body (pixels)"]))
    assert times[shown][0] == pytest.approx(1 + LATE, abs=0.05)
    assert times[shown] - own[shown] == pytest.approx(LATE, abs=0.035)
    movie = long_takes[1].movie
    with np.load(folder / "both.npz") as saved:
        np.testing.assert_array_equal(saved["mask"], shown)
        np.testing.assert_array_equal(saved["frames"], alone.frames)
        frames = movie.frames[(own[shown] * float(movie.fps)).astype(int)]
        np.testing.assert_array_equal(saved["actual"][shown], frames[:, 20:60, 16:56])


def test_exported_test_stretches_keep_their_recording_and_its_time(folder):
    run = load_run(folder / "run")
    prediction = evaluate(run).predictions()
    rows = table(prediction.save(folder / "test.csv"))
    times, names = numbers(rows["time (s)"]), np.array(rows["recording"])
    for stretch, late in zip(run.manifest.split.of("test"), (0, LATE), strict=True):
        own = names == stretch.recording
        assert times[own][[0, -1]] == pytest.approx([stretch.start, stretch.end], abs=0.044)
        assert times[own] - numbers(rows["actual_time (s)"])[own] == pytest.approx(late, abs=0.02)
    with np.load(prediction.save(folder / "test.npz")) as saved:
        assert saved["times"] == pytest.approx(times)
        assert saved["recording_times"] == pytest.approx(times)
    struct = scipy.io.loadmat(prediction.save(folder / "test.mat"), simplify_cells=True)["test"]
    signals = {each["NAME"]: each["SIGNAL"] for each in struct}
    assert signals["recording_time"] == pytest.approx(times - 0.5 / float(run.target.fps))
    np.testing.assert_array_equal(signals["recording"], 1 + (names == "late"))


def test_a_figure_of_a_corrected_file_gives_both_clocks(folder):
    speaker = open_speaker(folder / "corpus", "ann", exclude=["clean"])
    (axes,) = frames_figure(evaluate(load_run(folder / "run"), speaker).report).axes
    assert axes.get_xlabel() == "Time in the sound of late (s); in brackets, in its video"
    sound, video = map(float, axes.get_xticklabels()[0].get_text().rstrip(")").split("("))
    assert sound - video == pytest.approx(LATE, abs=0.025)


def test_check_tells_measured_from_set_by_hand_and_unchecked(folder):
    speaker, by_hand = open_speaker(folder / "corpus", "ann"), folder / "offsets.csv"
    by_hand.write_text("recording,audio_offset\nlate,0\n")
    clean, late = check(speaker, DataSettings(offsets=by_hand)).recordings()
    assert (clean["sync"], late["sync"], late["offset_correction"]) == (
        "measured",
        "set by hand",
        0,
    )
    assert late["audio_offset"] == pytest.approx(LATE, abs=0.02)
    assert "unlike the offset set by hand" in " ".join(late["problems"])
    unchecked = check(speaker, DataSettings(sync="none"))
    assert {row["sync"] for row in unchecked.recordings()} == {"not checked"}
    assert "undetermined" not in unchecked.write_page(folder / "check.html").read_text("utf-8")


def test_a_jump_can_be_set_by_hand(folder):
    (by_hand := folder / "jump.csv").write_text("recording,start,audio_offset\nlate,5,0.5\n")
    settings = DataSettings(sync="none", offsets=by_hand)
    late = check(open_speaker(folder / "corpus", "ann"), settings).repaired.recordings[1].info
    assert late.clock.to_sound(np.array([4.0, 6.0])).tolist() == [4, 6.5]


@pytest.mark.parametrize("mislabelled", [{"a"}, {"a", "b"}])
def test_a_mislabelled_rate_is_put_right_and_its_file_used(long_takes, mislabelled, tmp_path):
    for name, take in zip("ab", long_takes, strict=False):
        fps = Fraction(25) if name in mislabelled else None
        write_take(tmp_path / "ann" / name, take.movie, take.sound, fps=fps)
    found = check(open_speaker(tmp_path, "ann"), PLAIN).repaired
    assert len(found.with_sound) == 2
    assert float(found.target.fps) == pytest.approx(23.18, abs=0.04)
    assert {each.recording for each in found.problems if "not 25.00" in each.message} == mislabelled


def test_a_file_at_a_truly_other_rate_is_skipped(long_takes, tmp_path):
    a, b, c = long_takes
    write_take(tmp_path / "ann/a", a.movie, a.sound)
    write_take(tmp_path / "ann/b", b.movie, b.sound)
    write_take(
        tmp_path / "ann/c", c.movie, c.sound, frames=c.movie.frames[::2], fps=c.movie.fps / 2
    )
    (problem,) = check(open_speaker(tmp_path, "ann"), PLAIN).repaired.problems
    assert (problem.recording, problem.outcome) == ("c", "skipped")
    assert "11.59 fps" in problem.message


def test_swapped_sounds_are_left_out_also_when_the_run_is_evaluated(long_takes, tmp_path):
    for name, seen, heard in zip("abc", long_takes, np.take(long_takes, [0, 2, 1]), strict=True):
        write_take(tmp_path / "corpus/ann" / name, seen.movie, heard.sound)
    run = fit(open_speaker(tmp_path / "corpus", "ann"), "mean", data=PLAIN, out=tmp_path / "run")
    said = {each.recording: each.message for each in run.manifest.problems}
    assert "do not belong together (they fit those of c)" in said["b"]
    assert {each.recording for each in run.manifest.split.stretches} == {"a"}
    stretches = evaluate(run, tmp_path / "corpus").dataset.split.stretches
    assert list(stretches) == run.manifest.split.of("test")


def test_a_run_keeps_a_jump_and_scores_with_it(long_takes, tmp_path):
    a, b, _ = long_takes
    write_take(tmp_path / "corpus/ann/a", a.movie, a.sound)
    write_take(tmp_path / "corpus/ann/b", b.movie, b.sound, samples=with_jump(b.sound, 5, 0.4))
    run = fit(open_speaker(tmp_path / "corpus", "ann"), "linear", data=PLAIN, out=tmp_path / "run")
    again = load_run(tmp_path / "run")
    ((at, seconds),) = again.manifest.takes[1].jumps
    assert (at, seconds) == (pytest.approx(5, abs=1), pytest.approx(0.4, abs=0.02))
    assert evaluate(again).metrics()["linear"]["test"] == run.metrics["test"]
