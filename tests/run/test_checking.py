"""`check` reports all that `fit` would, worst first."""

import logging

import pytest

from mri_inv import DataSettings, MriInvError, check, fit, open_speaker
from mri_inv.core.recording import Problem
from mri_inv.preprocessing.findings import say_problems
from tests.planting import write_take

PLAIN = DataSettings(crop="paper", sync="none")


def test_check_gives_the_problems_and_the_split_of_a_fit(long_takes, tmp_path):
    home, (a, b, c) = tmp_path / "corpus/ann", long_takes
    write_take(home / "a", a.movie, a.sound)
    write_take(home / "b", b.movie, b.sound)
    write_take(home / "c", c.movie, c.sound, frames=(c.movie.frames * 0.8).astype("uint8"))
    write_take(home / "copy", a.movie, a.sound)
    (home / "a.TextGrid").write_text("this is not a grid\n")
    (home / "b.lab").write_text("0 100 sil\n100 200 a\n")
    speaker = open_speaker(home.parent, "ann")
    summary = check(speaker, PLAIN).summary()
    run = fit(speaker, "mean", data=PLAIN, out=tmp_path / "run")
    said = [Problem(**each) for each in summary["problems"]]
    assert set(said) == set(run.manifest.problems)
    assert [(each.recording, each.outcome) for each in said[:3]] == [
        ("copy", "skipped"),
        ("a", "noted"),
        ("b", "noted"),
    ]
    assert "brightness" in said[-1].message
    assert (summary["split"], summary["refusal"]) == (run.manifest.split.describe(), None)
    assert summary["crop"] == list(run.target.crop)


def test_check_says_why_a_fit_would_stop(take, tmp_path):
    frames, samples = take.movie.frames[:46], take.sound.samples[:40_000]
    write_take(tmp_path / "corpus/ann/a", take.movie, take.sound, frames=frames, samples=samples)
    speaker = open_speaker(tmp_path / "corpus", "ann")
    with pytest.raises(MriInvError, match="usable frames fall in part train") as stopped:
        fit(speaker, "mean", data=PLAIN, out=tmp_path / "run")
    result = check(speaker, PLAIN)
    assert result.refusal == str(stopped.value)
    assert "`fit` would stop" in result.table()


def test_a_fault_in_every_recording_hides_no_other(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("mri_inv"), "propagate", True)
    problems = [Problem(f"t{n}", f"gain {n / 7:.2f}", "repaired", routine=True) for n in range(50)]
    problems += [Problem(f"t{n}", f"sound is {n / 9:.2f} s late", "repaired") for n in range(50)]
    with caplog.at_level(logging.INFO, "mri_inv"):
        say_problems([*problems, Problem("t7", "coils jump")])
    assert list(dict.fromkeys(caplog.messages)) == [
        "  noted t7: coils jump",
        "  repaired t0: sound is 0.00 s late (likewise t1, t2, t3, 46 more)",
        "  repaired t0: gain 0.00 (likewise t1, t2, t3, 46 more)",
    ]
