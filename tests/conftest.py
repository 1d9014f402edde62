import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

import mri_inv
from mri_inv.phantom.take import simulate_take


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings; tests that need it are skipped without."""
    if not os.environ.get("MRI_INV_TEST_DATA"):
        pytest.skip("MRI_INV_TEST_DATA is not set")
    return Path(os.environ["MRI_INV_TEST_DATA"])


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """No test reads or writes the user's cache or landmarks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MRI_INV_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MRI_INV_DATA", str(tmp_path_factory.mktemp("data")))
        patch.delenv("MRI_INV_CORPUS", raising=False)
        yield


@pytest.fixture
def cores():
    """Sets how many threads torch has, for one test."""
    usual = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(usual)


@pytest.fixture(scope="session")
def take():
    """One sentence of the phantom, which `corpus` does not hold."""
    return simulate_take(50, sentences=1)


@pytest.fixture(scope="session")
def speech(take):
    return take.sound


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Ten sentences of the phantom, in a folder with a space and an accent in its name."""
    return mri_inv.simulate(tmp_path_factory.mktemp("phantom") / "the corpús", sentences=10)


@pytest.fixture(scope="session")
def quick():
    """Settings that make the papers' networks train in a moment."""
    return {"width": 48, "top_width": 16, "rbm.epochs": 8, "rbm.rate": 0.003, "tuning.epochs": 10}


@pytest.fixture(scope="session")
def mri_run(corpus, quick, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "mri"
    return mri_inv.fit(mri_inv.open_speaker(corpus, "f1"), settings=quick, out=out)


@pytest.fixture(scope="session")
def ema_run(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "ema"
    return mri_inv.fit(mri_inv.open_speaker(corpus, "f1", kind="ema"), "linear", out=out)


@pytest.fixture(scope="session")
def causal_run(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "causal"
    return mri_inv.fit(mri_inv.open_speaker(corpus, "f1"), "causal", out=out)


@pytest.fixture(scope="session")
def long_takes():
    """Three recordings of the phantom, of about 15 s each."""
    return [simulate_take(60 + index, sentences=3) for index in range(3)]


@pytest.fixture(scope="session")
def builtin():
    return mri_inv.load_run("builtin")


@pytest.fixture(scope="session")
def say(tmp_path_factory):
    """Gives the path of a text in one of flite's voices, which the listener never learnt from."""
    if not shutil.which("flite"):
        pytest.skip("flite is not installed")
    folder = tmp_path_factory.mktemp("said")

    def said(text):
        path = folder / f"{text}.wav"
        subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", path], check=True)
        return path

    return said
