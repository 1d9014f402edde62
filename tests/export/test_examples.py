import shutil

import numpy as np
import pytest
import soundfile

import mri_inv
from mri_inv.core.errors import InputError


def test_a_participants_voice_is_refused_even_cut_and_renamed(causal_run, corpus, tmp_path):
    recorded, page = next(corpus.glob("MRI/**/*.wav")), tmp_path / "page.html"
    with pytest.raises(InputError, match="lies in the corpus"):
        mri_inv.export_run(causal_run, page, examples=recorded.parent)
    samples, rate = soundfile.read(recorded)
    (words := tmp_path / "words").mkdir()
    soundfile.write(words / "word.ogg", 0.5 * samples[rate + 77 : 3 * rate], rate)
    with pytest.raises(InputError, match="word: it is from the run's recordings"):
        mri_inv.export_run(causal_run, page, examples=words)


def test_a_folder_that_cannot_be_meant_is_refused(builtin, say, tmp_path):
    def refused(message):
        with pytest.raises(InputError, match=message):
            mri_inv.export_run(builtin, tmp_path / "page.html", examples=words)

    words = tmp_path / "words"
    refused("no such folder")
    words.mkdir()
    refused("holds no audio file")
    soundfile.write(words / "key.flac", np.zeros(8000), 16_000)
    refused("key.flac: no speech")
    soundfile.write(words / "key.flac", *soundfile.read(say("key")))
    shutil.copy(say("key"), words / "key.wav")
    refused("another example has this name")
    soundfile.write(words / "a.wav", np.zeros(121 * 8000), 8000)
    refused("over the limit of 120 s")
