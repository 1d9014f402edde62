"""Each family is built here, tiny and with random weights, so nothing is downloaded."""

import errno
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import safetensors.torch
import torch

import mri_inv
from mri_inv import MriInvError, Sound
from mri_inv.features.encoder import EncoderStates, SpeechEncoder
from mri_inv.features.hub import load_encoder
from mri_inv.features.listener import LAYERS, Listener
from mri_inv.features.waveform_convolutions import WaveformConvolutions
from mri_inv.preprocessing.dataset import _variant_counts

transformers = pytest.importorskip("transformers")

WAV2VEC2 = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "conv_dim": [16] * 7,
}
WHISPER = {"d_model": 24, "encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 32}
FAMILIES = {"wav2vec2": WAV2VEC2, "hubert": WAV2VEC2, "wavlm": WAV2VEC2, "whisper": WHISPER}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("encoders")
    for family, sizes in FAMILIES.items():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **sizes)
        transformers.AutoModel.from_config(config).save_pretrained(root / family)
    return {family: str(root / family) for family in FAMILIES}


def noise(seconds):
    samples = np.random.default_rng(0).normal(0, 0.05, round(seconds * 16_000))
    return Sound(np.float32(samples), 16_000)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seconds", [0.01, 13.01])
def test_each_family_gives_a_row_every_20_ms(folders, family, seconds):
    features = SpeechEncoder((folders[family],), layers=(0, 2)).features(noise(seconds), None)
    assert features.values.shape[:2] == (np.ceil(seconds * 50) + 1, 2 + LAYERS)
    assert features.times[-1] == pytest.approx(seconds + 0.01)
    np.testing.assert_allclose(features.values[:, :2, :24].std(2), 1, atol=0.4)


def test_whisper_run_in_parts_equals_the_whole_model(folders):
    samples, whole = noise(30).samples, transformers.AutoModel.from_pretrained(folders["whisper"])
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        theirs = whole.encoder(mel.input_features, output_hidden_states=True).hidden_states
        ours = load_encoder(folders["whisper"], "", 2, "cpu")(torch.from_numpy(samples), 0.05)
    assert len(ours) == 3
    np.testing.assert_allclose(ours[2].float(), theirs[2], atol=0.03)


@pytest.mark.parametrize("family", ["wav2vec2", "hubert", "wavlm"])
@pytest.mark.parametrize(("norm", "bias"), [("group", False), ("group", True), ("layer", True)])
def test_convolutions_in_blocks_equal_those_of_transformers(family, norm, bias):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        family, **WAV2VEC2, feat_extract_norm=norm, conv_bias=bias
    )
    theirs = transformers.AutoModel.from_config(config).feature_extractor.requires_grad_(False)
    for each in theirs.parameters():
        each += torch.randn_like(each) / 10
    ours = WaveformConvolutions(theirs.conv_layers)
    for length in (400, 10_319, 10_320, 10_640, 30_001):
        sounds = torch.randn(2, length) * torch.linspace(0.1, 3, length) + 0.2
        torch.testing.assert_close(ours(sounds), theirs(sounds), atol=1e-4, rtol=1e-3)


def test_a_real_encoders_pieces_join_where_they_belong(folders):
    front_end, sound = SpeechEncoder((folders["wav2vec2"],), layers=(0,)), noise(5)
    whole = front_end.features(sound, None).values[:, 0].astype(float)
    pieces = replace(front_end, piece_rows=100).features(sound, None).values[:, 0]
    assert np.std(pieces - whole) < np.std(np.diff(whole, axis=0)) / 4


class Echo(torch.nn.Module):
    """Layer 0 is each row's first samples, and layer 1 changes its sign from piece to piece."""

    width, sign = 8, -1

    def forward(self, samples, speech_rms):
        rows, self.sign = samples.reshape(1, -1, 320)[..., :8], -self.sign
        return [rows, self.sign * torch.tensor([1.0, -1.0] * 4).expand_as(rows)]


def test_every_row_of_every_piece_is_in_its_place_and_neighbours_fade_evenly():
    settings = SpeechEncoder(layers=(0, 1), piece_rows=100, overlap_rows=10, dither=0)
    samples = torch.from_numpy(noise(5.98).samples)
    values = EncoderStates(settings, [Echo()])(samples).float()
    own = torch.layer_norm(samples.reshape(-1, 320)[:, :8], [8])
    np.testing.assert_allclose(values[:-1, 0, :8], own, atol=0.005)
    signs = np.interp(np.arange(300), [90, 109, 190, 209], [1, -1, -1, 1])
    np.testing.assert_allclose(values[:, 1, 0], signs, atol=0.005)


def test_a_run_pins_its_encoders_and_chooses_among_their_layers(folders, corpus, speech, tmp_path):
    sources = [folders["whisper"], folders["wavlm"]]
    settings = {"sources": sources, "layers": [1, 2], "variants": 1, "steps": 50, "inputs": 32}
    speaker = mri_inv.open_speaker(corpus, "f1")
    run = mri_inv.fit(speaker, "pretrained", settings=settings, out=tmp_path / "run")
    assert run.metrics["test"]["explained"] > 0.15
    kept = run.manifest.choices["states: layers kept, by place in the list"].split(", ")
    read = np.abs(run.state["states.inputs.axes"]).sum(0).reshape(4, -1).any(1)
    assert [int(each) for each in kept] == (np.flatnonzero(read) + 1).tolist()
    loaded = mri_inv.load_run(run.folder)
    assert [len(each) for each in loaded.model.front_end.revisions] == [64, 64]
    np.testing.assert_array_equal(loaded.predict(speech).frames, run.predict(speech).frames)


def test_encoders_hear_fewer_altered_copies_of_a_large_corpus():
    def altered_seconds(front_end, recordings):
        each = SimpleNamespace(info=SimpleNamespace(seconds=20))
        return 20 * sum(_variant_counts([each] * recordings, front_end))

    assert [altered_seconds(SpeechEncoder(), count) for count in (3, 100)] == [180, 300]
    assert altered_seconds(Listener(), 100) == 2400


def test_mistakes_name_their_cure(folders, monkeypatch):
    source = (folders["hubert"],)
    with pytest.raises(MriInvError, match="not the encoder that was fitted"):
        SpeechEncoder(source, ("0123",)).pinned()
    with pytest.raises(MriInvError, match="choose layers from 0 to 3"):
        SpeechEncoder(source, layers=(9,)).features(noise(1), None)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MriInvError, match=r'pip install "\.\[pretrained\]"'):
        SpeechEncoder(source).pinned()


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def rewrite(path, change):
    weights = {name: each.clone() for name, each in safetensors.torch.load_file(path).items()}
    safetensors.torch.save_file(change(weights), path)


def without_layer_1(weights):
    return {name: each for name, each in weights.items() if "layers.1." not in name}


DAMAGE = {
    "cut weights": ("model.safetensors", cut_short),
    "empty weights": ("model.safetensors", lambda path: path.write_bytes(b"")),
    "a web page": ("model.safetensors", lambda path: path.write_text("<html>Sign in</html>")),
    "a lost layer": ("model.safetensors", lambda path: rewrite(path, without_layer_1)),
    "other shapes": (
        "model.safetensors",
        lambda path: rewrite(path, lambda weights: {name: torch.ones(3) for name in weights}),
    ),
    "not finite": (
        "model.safetensors",
        lambda path: rewrite(path, lambda weights: {k: v / 0 for k, v in weights.items()}),
    ),
    "cut config": ("config.json", cut_short),
    "no config": ("config.json", Path.unlink),
}


def refusal(source):
    with pytest.raises(MriInvError) as caught:
        SpeechEncoder((str(source),), layers=(2,)).pinned().features(noise(0.1), None)
    (line,) = str(caught.value).splitlines()
    assert str(source) in line
    return line


@pytest.mark.parametrize("family", ["whisper", "wav2vec2"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_folder_is_refused_in_one_line(folders, tmp_path, family, damage):
    folder, (name, spoil) = shutil.copytree(folders[family], tmp_path / family), DAMAGE[damage]
    spoil(folder / name)
    assert "into that folder again" in refusal(folder)


def test_a_damaged_download_names_the_command_that_replaces_it(folders, tmp_path):
    folder = shutil.copytree(folders["whisper"], tmp_path / "0a1b")
    cut_short(folder / "model.safetensors")
    with mock.patch("huggingface_hub.snapshot_download", return_value=str(folder)):
        line = refusal("some/model")
    command = "hf download some/model config.json model.safetensors --revision 0a1b"
    assert f"`{command} --force-download`" in line


@pytest.mark.parametrize(
    "error",
    [
        Exception("peer closed connection\nwithout sending the whole body"),
        RuntimeError("Data processing error"),
        OSError(errno.ENOSPC, "No space left on device"),
    ],
)
def test_a_broken_download_gives_its_cause_and_cure(error):
    with mock.patch("huggingface_hub.snapshot_download", side_effect=error):
        line = refusal("some/model")
    assert str(error).splitlines()[0] in line
    assert line.endswith("repeat the command")


def test_a_model_without_safetensors_can_be_converted_as_its_refusal_says(folders, tmp_path):
    folder = shutil.copytree(folders["wavlm"], tmp_path / "pickled")
    weights = folder / "model.safetensors"
    torch.save(safetensors.torch.load_file(weights), folder / "pytorch_model.bin")
    weights.unlink()
    assert f"from_pretrained({str(folder)!r}).save_pretrained(FOLDER)" in refusal(folder)
    transformers.AutoModel.from_pretrained(folder).save_pretrained(tmp_path / "converted")
    converted, original = (
        SpeechEncoder((source,), layers=(2,)).features(noise(0.1), None).values
        for source in (str(tmp_path / "converted"), folders["wavlm"])
    )
    np.testing.assert_array_equal(converted, original)
