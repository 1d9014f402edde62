import json
import subprocess
import sys

import av
import numpy as np
import pytest
import soundfile

from mri_inv.cli import main


def run(*words):
    main([str(word) for word in words])


@pytest.fixture
def wav(speech, tmp_path):
    soundfile.write(tmp_path / "hello.wav", speech.samples[:30_000], speech.sample_rate)
    return tmp_path / "hello.wav"


def test_help_loads_no_numerical_library():
    script = "import sys, mri_inv.cli as c; c.main(['--help']); sys.exit('numpy' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0
    assert b"predict" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit speaker f1 --corpus nowhere", "nowhere"),
        ("fit speaker m9", "no speaker m9; found F1"),
        ("fit speaker f1 --model arch3", "did you mean arch"),
        ("fit speaker f1 --set widht=3", "did you mean width"),
        ("fit speaker f1 --out {run}", "a finished run is already there"),
        ("fit speaker f1 --device cuda:9", "not available"),
        ("fit speaker f1 --sync maybe", "maybe"),
        ("fit speaker f1 --landmarks none.csv", "none.csv: no such file"),
        ("predict nowhere hello.wav -o x.mp4", "nowhere: no finished run"),
        ("predict {run} {run}/run.json -o x.mp4", "run.json"),
        ("predict {run} hello.wav -o x.avi", "must end in one of"),
        ("predict builtin hello.wav -o x.csv --text a --labels a.lab", "not both"),
        ("contrast builtin hello.wav -o x.png", "give 2 to 6 sounds, not 1"),
        ("contrast builtin a.wav b.wav -o x.csv", "must end in one of .mp4 .png .pdf"),
        ("contrast builtin a.wav b.wav -o x.png --text a", "as many texts"),
        ("evaluate builtin", "its head is a model"),
        ("sweep", "the sweep is empty"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(
    words, message, corpus, mri_run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MRI_INV_CORPUS", str(corpus))
    with pytest.raises(SystemExit, match=message) as stop:
        run(*(word.format(run=mri_run.folder) for word in words.split()))
    assert "\n" not in stop.value.code
    assert not list(tmp_path.iterdir())


def test_check_prints_json_and_nothing_else(corpus, capsys):
    run("check", "speaker", "F1", "--corpus", corpus, "--json")
    first, second = json.loads(capsys.readouterr().out)["recordings"]
    assert (first["fps"], first["head_shift"], first["problems"]) == (23.18, 0, [])
    assert second["audio_seconds"] == pytest.approx(second["frames"] / 23.18, abs=0.05)
    assert abs(second["audio_offset"]) < 0.1


def test_predict_names_each_of_several_outputs(mri_run, wav, tmp_path):
    other = wav.with_name("other.wav")
    other.write_bytes(wav.read_bytes())
    run("predict", mri_run.folder, wav, other, "-o", tmp_path / "x.gif", "--slow", 2, "--contours")
    assert {path.name for path in tmp_path.glob("*.gif")} == {"x-hello.gif", "x-other.gif"}


def test_predict_sets_the_actual_frames_and_the_error_beside_its_own(mri_run, take, wav, tmp_path):
    frames = take.movie.frames[:34]
    with av.open(tmp_path / "hello.avi", "w") as file:
        stream = file.add_stream("ffv1", take.movie.fps, width=68, height=68, pix_fmt="gray")
        for frame in [*(av.VideoFrame.from_ndarray(each, "gray") for each in frames), None]:
            file.mux(stream.encode(frame))
    run(
        "predict", mri_run.folder, wav, "--actual", tmp_path / "hello.avi", "-o", tmp_path / "x.mp4"
    )
    with av.open(tmp_path / "x.mp4") as video:
        pictures = [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]
    assert len(pictures) == 35  # the sound outlasts the video, whose panel is then black
    assert pictures[-1][:300, :300].max() < 5 < pictures[-2][:300, :300].mean()
    assert pictures[0].shape[1] > 2.4 * pictures[0].shape[0]


def test_the_printed_settings_are_a_valid_config_file(corpus, capsys, tmp_path):
    run("settings", "linear")
    (tmp_path / "all.toml").write_text(capsys.readouterr().out.replace("order = 24", "order = 8"))
    options = ["--config", tmp_path / "all.toml", "--test-fraction", 0, "--out", tmp_path / "run"]
    run("fit", "speaker", "f1", "--corpus", corpus, "--model", "linear", *options)
    assert "No test data" in capsys.readouterr().out
    plan = json.loads((tmp_path / "run" / "run.json").read_bytes())["plan"]
    assert (plan["settings"]["front_end.order"], plan["data"]["test_fraction"]) == (8, 0)


def test_landmarks_that_were_imported_are_found_by_check(corpus, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("MRI_INV_DATA", str(tmp_path))
    truth = next(corpus.rglob("landmarks.csv"))
    shifts = []
    run("landmarks", "speaker", "f1", "--corpus", corpus, "--import", truth)
    for align in ("landmarks", "auto"):
        run("check", "speaker", "f1", "--corpus", corpus, "--json", "--align", align)
        shifts.append(
            [row["head_shift"] for row in json.loads(capsys.readouterr().out)["recordings"]]
        )
    assert shifts[0] == shifts[1]
    assert np.max(shifts) > 0.1
