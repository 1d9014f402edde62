"""Real processes that are stopped, and disks that fill up."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest

import mri_inv
from mri_inv.cli import main
from mri_inv.features.lsp import LspWindow
from mri_inv.preprocessing import images, offsets
from mri_inv.preprocessing.kinds import mri


@pytest.fixture
def words(corpus, quick):
    settings = [f"--set={key}={value}" for key, value in quick.items()]
    return ["fit", "speaker", "f1", "--corpus", str(corpus), *settings]


def start(*words, **options):
    return subprocess.Popen([sys.executable, "-m", "mri_inv", *map(str, words)], **options)


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("stop", "once_there"),
    [
        ("kill", "unfinished/stages/*/*.npz"),
        ("kill", "model.safetensors"),
        pytest.param(
            "interrupt",
            "unfinished/stages/*/*.npz",
            marks=pytest.mark.skipif(os.name == "nt", reason="it would stop the tests too"),
        ),
    ],
)
def test_a_stopped_fit_resumes_to_the_same_weights(words, mri_run, tmp_path, stop, once_there):
    with start(*words, "--out", tmp_path, stderr=subprocess.PIPE) as fit:
        while not list(tmp_path.glob(once_there)) and fit.poll() is None:
            time.sleep(0.005)
        fit.kill() if stop == "kill" else fit.send_signal(signal.SIGINT)
        assert b"Traceback" not in fit.communicate()[1]
    assert fit.returncode
    assert not (tmp_path / "run.json").exists()
    main([*words, "--out", str(tmp_path)])
    assert weights(tmp_path) == weights(mri_run.folder)


def test_two_fits_share_an_empty_cache(words, mri_run, tmp_path):
    environment = os.environ | {"MRI_INV_CACHE": str(tmp_path / "cache")}
    fits = [start(*words, "--out", tmp_path / name, env=environment) for name in "ab"]
    assert [fit.wait() for fit in fits] == [0, 0]
    assert weights(tmp_path / "a") == weights(tmp_path / "b") == weights(mri_run.folder)


def test_a_second_fit_decodes_aligns_and_analyses_nothing(corpus, mri_run, tmp_path, monkeypatch):
    for owner, name in [
        (mri, "read_movie"),
        (images, "read_movie"),
        (images, "register_heads"),
        (offsets, "estimate_offsets"),
        (LspWindow, "features"),
    ]:
        monkeypatch.delattr(owner, name)
    run = mri_inv.fit(mri_inv.open_speaker(corpus, "f1"), "mean", out=tmp_path)
    assert run.manifest.takes == mri_run.manifest.takes


@pytest.mark.parametrize("suffix", ["npz", "mp4", "gif", "csv", "mat"])
def test_a_full_disk_leaves_the_old_export(mri_run, speech, tmp_path, monkeypatch, suffix):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    prediction = mri_run.predict(mri_inv.Sound(speech.samples[:9000], 20_000))
    out = prediction.save(tmp_path / f"x.{suffix}")
    old = out.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as fault:
        prediction.save(out, slow=2, overwrite=True)
    assert fault.value.filename == str(out)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]


def test_a_reader_that_has_gone_stops_nothing():
    read, write = os.pipe()
    os.close(read)
    with start("cache", stdout=write, stderr=subprocess.PIPE) as command:
        os.close(write)
        assert command.communicate()[1] == b""
    assert command.returncode == 0


def test_idle_threads_are_told_to_rest_before_their_libraries_load_unless_the_user_has_said():
    script = (
        "import os, sys, mri_inv.cli; assert not {'numpy', 'torch'} & set(sys.modules);"
        "os.environ.pop('GOMP_SPINCOUNT', None); os.environ['OPENBLAS_THREAD_TIMEOUT'] = '7';"
        "mri_inv.cli.main(['--version']);"
        "print(os.environ['GOMP_SPINCOUNT'], os.environ['OPENBLAS_THREAD_TIMEOUT'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split()[-2:] == [b"3000", b"7"]


def test_a_command_that_has_loaded_torchs_compiler_ends_quietly():
    script = "import torch._dynamo, mri_inv.cli; mri_inv.cli.main(['cache'])"
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True).stderr
