"""A third kind of target, defined wholly here, goes from its files to a scored prediction."""

import ast
import csv
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.ndimage import gaussian_filter1d

import mri_inv
from mri_inv.core.recording import Tracks
from mri_inv.core.target import TrackTarget
from mri_inv.corpus.kind import FILES, Files
from mri_inv.preprocessing.kind import PREPARATION, TrackPreparation

CHANNELS = ("oral", "nasal", "glottal")
FPS, RATE = 100, 16_000
PACKAGE = Path(mri_inv.__file__).parent


@dataclass(frozen=True)
class AirflowTarget(TrackTarget):
    unit = "l/s"


class AirflowFiles(Files):
    target = AirflowTarget
    suffixes = (".flow",)


class AirflowPreparation(TrackPreparation):
    def tracks(self, recording):
        return Tracks(np.loadtxt(recording.movement, np.float32), CHANNELS, Fraction(FPS))


@pytest.fixture(scope="module", autouse=True)
def _plugged_in():
    with pytest.MonkeyPatch.context() as patch:
        for layer, own in ((FILES, AirflowFiles), (PREPARATION, AirflowPreparation)):
            patch.setitem(layer._registered, "airflow", None)  # so that it is taken out again
            layer.register("airflow")(own)
        yield


def breathe(seed, seconds=4):
    """Three random flows, each of which sets the level of one band of noise."""
    rng = np.random.default_rng(seed)
    flows = gaussian_filter1d(rng.normal(size=(seconds * FPS, 3)), 5, axis=0)
    flows /= flows.std(0)
    times = np.arange(seconds * RATE) / RATE
    hertz, sound = np.fft.rfftfreq(len(times), 1 / RATE), 0
    for flow, centre in zip(flows.T, (600, 2000, 3800), strict=True):
        band = np.fft.irfft(np.fft.rfft(rng.normal(size=len(times))) * (abs(hertz - centre) < 500))
        sound += band * np.exp(0.7 * np.interp(times, np.arange(len(flow)) / FPS, flow))
    return flows, np.float32(0.03 * sound)


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("airflow") / "ann"
    folder.mkdir()
    for index in range(8):
        flows, sound = breathe(index)
        flows[100:102, 1] = np.nan if index == 0 else flows[100:102, 1]
        np.savetxt(folder / f"r{index}.flow", flows)
        soundfile.write(folder / f"r{index}.wav", sound, RATE)
    soundfile.write(folder / "alone.wav", sound, RATE)
    return mri_inv.open_speaker(folder.parent, "ann")


@pytest.fixture(scope="module", params=["linear", "causal"])
def run(request, speaker, tmp_path_factory):
    return mri_inv.fit(speaker, request.param, out=tmp_path_factory.mktemp("runs") / "run")


def test_its_files_are_found_and_checked(speaker, tmp_path):
    assert (speaker.kind, len(speaker.recordings)) == ("airflow", 8)
    check = mri_inv.check(speaker)
    assert check.refusal is None
    assert check.repaired.target == AirflowTarget(CHANNELS, Fraction(FPS), "airflow")
    assert "no track for alone.wav" in check.table()
    assert "short dropouts filled: nasal 0.02 s" in check.table()
    assert "r7" in check.write_page(tmp_path / "check.html").read_text("utf-8")


def test_it_beats_the_mean_and_is_reported_in_its_own_terms(run):
    assert run.manifest.beats_mean
    assert run.metrics["test"]["explained"] > 0.5
    assert tuple(run.metrics["test"]["channels"]) == CHANNELS
    assert "Errors are in l/s" in run.results
    assert (run.folder / "figures/trajectories.png").exists()
    page = re.sub(r'"data:[^"]*"', "", (run.folder / "report.html").read_text("utf-8"))
    assert "glottal" in page
    assert not re.search(r"\b(coil|EMA|MRI|mm)\b", page)


def test_a_loaded_run_predicts_exports_and_scores_as_before(run, tmp_path):
    loaded, (flows, sound) = mri_inv.load_run(run.folder), breathe(99)
    assert loaded.target == run.target
    prediction = loaded.predict(mri_inv.Sound(sound, RATE))
    assert np.corrcoef(prediction.frames.ravel(), flows.ravel())[0, 1] > 0.7
    saved = np.load(prediction.save(tmp_path / "x.npz"))
    assert (tuple(saved["channels"]), saved["unit"]) == (CHANNELS, "l/s")
    rows = csv.DictReader(prediction.save(tmp_path / "x.csv").read_text("utf-8-sig").splitlines())
    nasal = [float(row["nasal (l/s)"]) for row in rows]
    assert nasal == pytest.approx(prediction.sharp[:, 1], abs=1e-4)
    with pytest.raises(mri_inv.MriInvError, match="airflow has no video; save as"):
        prediction.save(tmp_path / "x.mp4")
    scores = mri_inv.evaluate(loaded).scores[run.model.name]
    assert scores.error == pytest.approx(run.metrics["test"]["rmse"], rel=1e-3)


def test_a_run_of_an_unknown_target_is_refused_in_one_line(run, tmp_path):
    path = shutil.copytree(run.folder, tmp_path / "run") / "run.json"
    manifest = json.loads(path.read_bytes())
    manifest["target"]["kind"] = "ultrasound"
    path.write_text(json.dumps(manifest))
    with pytest.raises(mri_inv.MriInvError, match=r"^.*run.json: it predicts 'ultrasound'.*$"):
        mri_inv.load_run(path.parent)


def test_listing_the_kinds_keeps_the_command_quick_to_start():
    code = "import sys, mri_inv.cli; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mri_inv.corpus.kind" in imported
    assert not {"torch", "cv2", "matplotlib"} & set(imported)


def choices_of_kind(source):
    """The lines that tell kinds apart by name or by class, or import one kind's own module."""

    def names_a_kind(part):
        named = r"'(mri|ema)'|\b(Image|Coil|Track)(Target|Profile|Preparation)\b"
        return part is not None and re.search(named, ast.unparse(part))

    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare() | ast.MatchValue() | ast.MatchClass():
                parts = [node]
            case ast.Call(func=ast.Name("isinstance" | "issubclass"), args=parts):
                pass
            case ast.Dict(keys=parts):
                pass
            case ast.ImportFrom(module=str(module)) if ".kinds" in module:
                yield node.lineno
                continue
            case _:
                continue
        if any(map(names_a_kind, parts)):
            yield node.lineno


@pytest.mark.parametrize(
    "source",
    [
        'a = 1 if speaker.kind != "mri" else 2',
        'kind in ("ema",)',
        "isinstance(target, int | CoilTarget)",
        "match target:\n case ImageTarget(): pass",
        'SECONDS = {"mri": 12}',
        "from mri_inv.run.kinds.mri import ImageProfile",
    ],
)
def test_a_choice_of_kind_is_noticed(source):
    assert list(choices_of_kind(source))


def test_only_a_kinds_own_files_tell_kinds_apart():
    # Format 1 knew two kinds, and always will.
    shared = [
        path
        for path in PACKAGE.rglob("*.py")
        if path.parent.name != "kinds" and path.name != "migration.py"
    ]
    found = [f"{p}:{line}" for p in shared for line in choices_of_kind(p.read_text("utf-8"))]
    found += [p for p in PACKAGE.rglob("*.html") if "target.kind" in p.read_text("utf-8")]
    assert len(shared) > 100
    assert not found
