"""Each family is built here, tiny and with random weights, so nothing is downloaded."""

import sys

import numpy as np
import pytest
import torch

import mri_inv
from mri_inv import MriInvError, Sound
from mri_inv.features import encoder
from mri_inv.features.encoder import SpeechEncoder
from mri_inv.features.hub import load_encoder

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
    assert features.values.shape[:2] == (np.ceil(seconds * 50) + 1, 3)
    assert features.times[-1] == pytest.approx(seconds + 0.01)
    np.testing.assert_allclose(features.values[:, :2, :24].std(2), 1, atol=0.4)


def test_whisper_run_in_parts_equals_the_whole_model(folders):
    samples, whole = noise(30).samples, transformers.AutoModel.from_pretrained(folders["whisper"])
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        theirs = whole.encoder(mel.input_features, output_hidden_states=True).hidden_states
        ours = load_encoder(folders["whisper"], "", 2, "cpu").states(torch.from_numpy(samples))
    assert len(ours) == 3
    np.testing.assert_allclose(ours[2].float(), theirs[2], atol=0.03)


def test_pieces_join_where_they_belong(folders, monkeypatch):
    front_end, sound = SpeechEncoder((folders["wav2vec2"],), layers=(0,)), noise(5)
    whole = front_end.features(sound, None).values[:, 0].astype(float)
    monkeypatch.setattr(encoder, "_PIECE_ROWS", 100)
    pieces = front_end.features(sound, None).values[:, 0]
    assert np.std(pieces - whole) < np.std(np.diff(whole, axis=0)) / 4


def test_a_run_pins_its_encoders_and_chooses_among_their_layers(folders, corpus, speech, tmp_path):
    sources = [folders["whisper"], folders["wavlm"]]
    settings = {"sources": sources, "layers": [1, 2], "variants": 1, "steps": 50, "inputs": 32}
    speaker = mri_inv.open_speaker(corpus, "f1")
    run = mri_inv.fit(speaker, "pretrained", settings=settings, out=tmp_path / "run")
    assert run.metrics["test"]["explained"] > 0
    assert run.manifest.choices["states: layers kept, by place in the list"]
    loaded = mri_inv.load_run(run.folder)
    assert [len(each) for each in loaded.model.front_end.revisions] == [64, 64]
    np.testing.assert_array_equal(loaded.predict(speech).frames, run.predict(speech).frames)


def test_mistakes_name_their_cure(folders, monkeypatch):
    source = (folders["hubert"],)
    with pytest.raises(MriInvError, match="not the encoder that was fitted"):
        SpeechEncoder(source, ("0123",)).pinned()
    with pytest.raises(MriInvError, match="choose layers from 0 to 3"):
        SpeechEncoder(source, layers=(9,)).features(noise(1), None)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MriInvError, match=r'pip install "\.\[pretrained\]"'):
        SpeechEncoder(source).pinned()
