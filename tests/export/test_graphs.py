import numpy as np
import pytest
import soxr

import mri_inv
from mri_inv.core.errors import RunError
from mri_inv.export import command, runtime
from mri_inv.export.steps import Steps
from mri_inv.features.phones import PHONES
from mri_inv.viz.avatar.anatomy import VELUM

onnxruntime = pytest.importorskip("onnxruntime")
graphs = pytest.importorskip("mri_inv.export.graphs")


def test_the_graph_gives_what_predict_does_at_any_length_and_level(causal_run, speech, tmp_path):
    path = mri_inv.export_run(causal_run, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(path)
    samples = soxr.resample(speech.samples, speech.sample_rate, 16_000)
    for part in (samples[9000:10_000], 0.1 * np.tile(samples, 3), np.zeros(8000, np.float32)):
        right = causal_run.predict(mri_inv.Sound(part, 16_000))
        frames, sharp, widths, times = session.run(None, {"samples": part})
        np.testing.assert_allclose(times, right.times)
        np.testing.assert_allclose(frames, right.frames, atol=0.05)
        np.testing.assert_allclose(sharp, right.sharp, atol=0.05)
        np.testing.assert_allclose(widths, causal_run.profile.widths(right.sharp), atol=0.01)
    assert str(causal_run.folder.parent).encode() not in path.read_bytes()


def test_the_avatars_poses_and_widths_are_exported():
    steps = Steps(mri_inv.load_run("builtin-avatar"), "sharp")
    session = onnxruntime.InferenceSession(graphs.graph(steps, "draw").SerializeToString())
    features = np.zeros((20, 3, 128), np.float32)
    features[:, 1, PHONES.index("m")] = 0.5**0.5
    poses, widths = session.run(None, {"features": features, "rows": np.float32([10])})
    assert poses[0, VELUM] > 0.9
    assert widths[0, 0] == 0


def test_a_graph_that_differs_from_the_model_is_not_written(builtin, monkeypatch):
    steps, calls = Steps(builtin, "sharp"), iter(range(1, 100))
    monkeypatch.setattr(steps, "tell", lambda levelled: {"drifting": levelled * next(calls)})
    with pytest.raises(RunError, match="does not give the model's drifting"):
        graphs.graph(steps, "tell")


def test_what_is_missing_is_named_with_its_cure(builtin, mri_run, monkeypatch, tmp_path):
    page = tmp_path / "out" / "page.html"
    monkeypatch.setenv("MRI_INV_DATA", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RunError, match=r"arch2 runs only in Python; export it as \.zip"):
        mri_inv.export_run(mri_run, page)
    with pytest.raises(RunError, match=r"onnxruntime-web .* install Node\.js"):
        mri_inv.export_run(builtin, page)
    runtime.archive_path().write_bytes(b"something else")
    with pytest.raises(RunError, match="checksum"):
        mri_inv.export_run(builtin, page)
    monkeypatch.setattr(command, "find_spec", lambda name: name != "onnxscript")
    with pytest.raises(RunError, match=r"needs onnxscript; .*\[export\]"):
        mri_inv.export_run(builtin, page)
    assert not page.exists()
