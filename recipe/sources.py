"""The open speech that the listener learns from, one reader for each source."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np

from mri_inv.core.errors import InputError
from mri_inv.core.recording import Sound
from mri_inv.corpus.audio import read_audio

_GITHUB = "https://github.com"
_BOOKS = "https://www.openslr.org/resources/31/train-clean-5.tar.gz"


@dataclass(frozen=True)
class Utterance:
    sound: Sound
    speaker: str
    text: str = ""
    """Its words, if they are known and English."""
    made_up: dict[str, str] = field(default_factory=dict)
    """The phones of those of its words that no dictionary has."""


def learner_texts(root: Path) -> dict[str, str]:
    """The sentences of speechocean762, by the name of their recording."""
    folder = _cloned(root, "jimbozhang/speechocean762")
    tables = ((folder / part / "text").read_text(encoding="utf-8") for part in ("train", "test"))
    return dict(line.lower().split("\t") for table in tables for line in table.splitlines())


def books(root: Path) -> Iterator[Utterance]:
    """Audiobooks read by native speakers: Mini LibriSpeech."""
    if not (tables := sorted(root.glob("LibriSpeech/train-clean-5/*/*/*.trans.txt"))):
        raise InputError(f"{root} lacks LibriSpeech/train-clean-5; unpack {_BOOKS} there")
    for table in tables:
        for line in table.read_text(encoding="utf-8").splitlines():
            name, text = line.lower().split(" ", 1)
            yield Utterance(read_audio(table.with_name(f"{name}.flac")), name.split("-")[0], text)


def learners(root: Path) -> Iterator[Utterance]:
    """Children and adults whose first language is Mandarin.

    Their texts are withheld, so that a sound is named as it was made, and not as it was meant.
    """
    for name in sorted(learner_texts(root)):
        speaker = f"SPEAKER{name[1:5]}"
        path = root / "speechocean762" / "WAVE" / speaker / f"{name}.WAV"
        yield Utterance(read_audio(path), speaker)


def orders(root: Path) -> Iterator[Utterance]:
    """Orders for coffee. Their speakers are not named."""
    folder = _cloned(root, "Picovoice/speech-to-intent-benchmark")
    for path in sorted(folder.glob("data/speech/clean/*.wav")):
        yield Utterance(read_audio(path), path.stem)


def prompts(root: Path) -> Iterator[Utterance]:
    """Telephone prompts in Italian and Russian. The other languages' terms are share-alike."""
    for voice in ("it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU"):
        if not (paths := sorted((root / "asterisk" / voice).rglob("*.g722"))):
            raise InputError(
                f"{root / 'asterisk'} lacks {voice}; install Debian's asterisk-core-sounds-"
                f"{voice[:2]}-g722, and link that folder to /usr/share/asterisk/sounds"
            )
        for path in (each for each in paths if each.stat().st_size):
            with av.open(str(path), format="g722") as file:
                samples = np.concatenate([each.to_ndarray()[0] for each in file.decode(audio=0)])
            yield Utterance(Sound(samples.astype(np.float32) / 2**15, 16_000), voice)


def _cloned(root: Path, repository: str) -> Path:
    if not (folder := root / repository.partition("/")[2]).is_dir():
        raise InputError(f"{folder} is missing; run git clone {_GITHUB}/{repository} {folder}")
    return folder
