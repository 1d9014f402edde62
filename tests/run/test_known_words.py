import csv
import shutil

import av
import numpy as np
import pytest
from praatio import textgrid

import mri_inv
from mri_inv import Label, MriInvError, Sound
from mri_inv.corpus.labels import read_labels, read_transcript


def narrowest(run, frames):
    return run.profile.widths(frames.reshape(len(frames), -1))[:, :3].min(0)


def test_a_learner_who_says_the_wrong_word_sees_the_right_one_beside_it(builtin, say, tmp_path):
    prediction = builtin.predict(say("a pea"), text="a key")
    assert (narrowest(builtin, prediction.unguided) < 1).tolist() == [True, False, False]
    assert (narrowest(builtin, prediction.sharp) < 1).tolist() == [False, False, True]
    with np.load(prediction.save(tmp_path / "a.npz")) as file:
        assert file["guided"]
        assert (file["unguided"] == prediction.unguided).all()
        assert (file["frames"] == builtin.predict(say("a pea")).frames).all()
    row = next(csv.DictReader(prediction.save(tmp_path / "a.csv").read_text().splitlines()))
    assert row["guided"] == "yes"
    assert "unguided_lips (mm)" in row
    widths = []
    for look in ("sharp", "mean"):
        with av.open(prediction.save(tmp_path / f"{look}.mp4", look=look)) as video:
            widths.append(video.streams.video[0].codec_context.width)
    assert widths[0] == 2 * widths[1]


@pytest.mark.parametrize(("phone", "place"), [("B", 0), ("d", 1), ("ɡ", 2)])
def test_labels_guide_a_fitted_run_whatever_the_sound(causal_run, speech, phone, place):
    vowel = {"B": "AE1", "d": "ae", "ɡ": "æ"}[phone]
    labels = [Label(0, 1.5, vowel), Label(1.5, 1.6, phone), Label(1.6, 9, vowel)]
    sounds = (
        Sound(each[:60_000], speech.sample_rate) for each in (speech.samples, speech.samples[::-1])
    )
    first, second = (causal_run.predict(each, labels=labels) for each in sounds)
    assert np.flatnonzero(narrowest(causal_run, first.sharp) < 1).tolist() == [place]
    assert (first.sharp == second.sharp).all()


def test_without_a_listener_or_english_phones_labels_only_name_the_phones(
    mri_run, causal_run, speech, take, caplog
):
    assert not mri_run.predict(speech, labels=take.labels).guided
    prediction = causal_run.predict(speech, labels=[Label(0, 1, "ʘ"), Label(1, 2, "ʕ")])
    assert not prediction.guided
    assert len(prediction.labels) == 2
    assert "not English phones" in caplog.text


def test_a_textgrid_has_the_words_and_stays_marked_as_model_labelled(builtin, say, tmp_path):
    prediction = builtin.predict(say("bad bad cat"), text="bad bad cat")
    path = prediction.save(tmp_path / "a.TextGrid")
    grid = textgrid.openTextgrid(path, includeEmptyIntervals=False)
    assert grid.tierNames[:3] == ("words", "phones (model-labelled)", "lips (guided)")
    assert [each.label for each in grid.getTier("words").entries] == ["bad", "bad", "cat"]
    labels = read_labels(path)
    assert " ".join(each.phone for each in labels if each.phone) == "b ae d b ae d k ae t"
    assert all(each.model_labelled for each in labels)
    assert np.abs(builtin.predict(prediction.sound, labels=path).sharp - prediction.sharp).max() < 1


def test_a_sound_too_long_to_time_is_refused_before_it_is_heard(builtin, monkeypatch):
    monkeypatch.setattr("mri_inv.run.run.hear_phones", pytest.fail)
    with pytest.raises(MriInvError, match="over the limit of 600 s"):
        builtin.predict(Sound(np.zeros(601 * 1000, np.float32), 1000), text="hello")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("\ufeffA cat.\r\n", "A cat."),
        ("0 46797 A cat.", "A cat."),
        ("0 1 k\n1 2 a\n", None),
        ("1 2\n3 4", None),
    ],
)
def test_a_transcript_is_told_from_labels(tmp_path, content, text):
    (tmp_path / "a.txt").write_text(content, encoding="utf-8")
    found = read_transcript(tmp_path / "a.txt")
    assert (found and found.strip()) == text


def test_a_corpus_with_only_text_gets_model_labelled_scores_for_each_phone(corpus, tmp_path):
    folder = tmp_path / "ann"
    folder.mkdir()
    for movie in corpus.glob("MRI/Data/F1/avi/*.avi"):
        name, home = movie.stem[-7:], movie.parents[1]
        shutil.copy(movie, folder / f"{name}.avi")
        shutil.copy(home / "wav" / f"{movie.stem}.wav", folder / f"{name}.wav")
        labels = read_labels(home / "trans" / f"{movie.stem}.trans")
        (folder / f"{name}.txt").write_text(" ".join(f"[{e.phone}]" for e in labels if e.phone))
    run = mri_inv.fit(
        mri_inv.open_speaker(tmp_path, "ann"), "linear", out=tmp_path.with_name("texts")
    )
    assert run.metrics["test"]["model_labelled"]
    assert len(run.metrics["test"]["phones"]) > 10
    assert "Phones are model-labelled" in (run.folder / "report.html").read_text("utf-8")
