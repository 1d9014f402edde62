from fractions import Fraction

import numpy as np
import pytest
import soundfile

from mri_inv import DataSettings, open_speaker
from mri_inv.preprocessing.cache import Cache
from mri_inv.preprocessing.repair import repair_speaker


@pytest.fixture
def speaker_of(tmp_path_factory, take):
    """A speaker whose recordings are the given frames, by name, each with the phantom's sound."""

    def speaker_of(**recordings):
        folder = tmp_path_factory.mktemp("corpus") / "ann"
        folder.mkdir()
        for name, frames in recordings.items():
            np.save(folder / f"{name}.npy", frames)
            soundfile.write(folder / f"{name}.wav", take.sound.samples, take.sound.sample_rate)
        return open_speaker(folder.parent, "ann", fps=Fraction(1159, 50))

    return speaker_of


@pytest.fixture
def repaired_as_fitted(speaker_of):
    def repaired_as_fitted(run_reference=None, crop=None, upright="auto", **recordings):
        settings = DataSettings(crop=crop, sync="none", upright=upright)
        return repair_speaker(speaker_of(**recordings), settings, Cache(), run_reference)

    return repaired_as_fitted
