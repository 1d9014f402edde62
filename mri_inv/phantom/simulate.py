"""Write the phantom as a corpus in USC-TIMIT's layout."""

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import av
import numpy as np
import soundfile

from mri_inv.core.errors import SettingsError
from mri_inv.core.files import atomic_write, write_text
from mri_inv.core.mview import write_mview
from mri_inv.core.outputs import OutputFolder
from mri_inv.core.progress import track
from mri_inv.core.recording import Movie, Sound
from mri_inv.corpus.protection import SIMULATION, protecting
from mri_inv.phantom.babble import Segment, sentence_text
from mri_inv.phantom.person import names
from mri_inv.phantom.take import SENTENCES_PER_FILE, SimulatedTake, TrueGeometry, simulate_take

_SENSORS = ("UL", "LL", "JAW", "TT", "TB", "TD")
_NOTICE = """\
This speaker is simulated: `mri-inv simulate --sentences {sentences} --seed {seed}` made it.
Pictures, coil tracks and sound come from one drawn vocal tract, and the words are nonsense.
It has USC-TIMIT's layout but none of its data. Scores on it say nothing of real speakers.
"""


def simulate(
    folder: str | PathLike[str], *, sentences: int = 460, seed: int = 0, speakers: int = 1
) -> Path:
    """Write f1, m1, f2 and so on, with MRI and EMA, into a new or empty `folder`, and return it.

    The files are built in a hidden folder, and appear only once all of them are whole.
    """
    for name, count in (("sentences", sentences), ("speakers", speakers)):
        if count < 1:
            raise SettingsError(f"{name} is {count}: ask for 1 or more")
    if seed < 0:
        raise SettingsError(f"seed is {seed}: use 0 or more")
    output = OutputFolder(Path(folder), SIMULATION, last="MRI")
    with output.held(protecting()), output.writing(afresh=True) as drafts:
        for name in names(speakers):
            _write_speaker(drafts, name, sentences, seed)
    return output.path


def _write_speaker(root: Path, name: str, sentences: int, seed: int) -> None:
    mri, ema = (root / kind / "Data" / name.upper() for kind in ("MRI", "EMA"))
    for speaker in (mri, ema):
        write_text(speaker / "SIMULATED.txt", _NOTICE.format(sentences=sentences, seed=seed))
    landmarks = ["recording,landmark,x,y\n"]
    for done in track(range(0, sentences, SENTENCES_PER_FILE), f"Simulating {name}"):
        count = min(SENTENCES_PER_FILE, sentences - done)
        take = simulate_take(done // SENTENCES_PER_FILE, sentences=count, seed=seed, speaker=name)
        span = f"{name}_{done + 1:03}_{done + count:03}"
        mri_stem, ema_stem = f"usctimit_mri_{span}", f"usctimit_ema_{span}"
        _write_avi(mri / "avi" / f"{mri_stem}.avi", take.movie)
        _write_truth(mri / "truth" / f"{mri_stem}.npz", take.truth)
        _write_mat(ema / "mat" / f"{ema_stem}.mat", take)
        transcript = _transcript(take.segments)
        for speaker, stem, sound in ((mri, mri_stem, take.sound), (ema, ema_stem, take.ema_sound)):
            _write_wav(speaker / "wav" / f"{stem}.wav", sound)
            write_text(speaker / "trans" / f"{stem}.trans", transcript)
        landmarks += [
            f"{mri_stem},{point},{x:.3f},{y:.3f}\n" for point, (x, y) in take.landmarks.items()
        ]
    write_text(mri / "landmarks.csv", "".join(landmarks))


def _write_avi(path: Path, movie: Movie) -> None:
    with atomic_write(path) as partial, av.open(partial, "w", format="avi") as container:
        stream = container.add_stream("rawvideo", rate=movie.fps)
        codec = stream.codec_context
        codec.height, codec.width = movie.frames.shape[1:]
        codec.pix_fmt = "gray"
        for frame in movie.frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())


def _write_wav(path: Path, sound: Sound) -> None:
    content = io.BytesIO()  # libsndfile would give a full disk no name
    soundfile.write(content, sound.samples, sound.sample_rate, "PCM_16", format="WAV")
    with atomic_write(path) as partial:
        partial.write_bytes(content.getvalue())


def _write_mat(path: Path, take: SimulatedTake) -> None:
    """A sensor's columns are x, y and the distance from the midline."""
    sensors = take.tracks.positions.reshape(-1, len(_SENSORS), 2).swapaxes(0, 1)
    signals = {"AUDIO": (float(take.ema_sound.sample_rate), take.ema_sound.samples)}
    for name, positions in zip(_SENSORS, sensors, strict=True):
        signals[name] = (float(take.tracks.fps), np.pad(positions, ((0, 0), (0, 1))))
    write_mview(path, signals)


def _write_truth(path: Path, truth: TrueGeometry) -> None:
    """Half precision holds the walls to a sixtieth of a pixel."""
    with atomic_write(path) as partial, partial.open("wb") as file:
        np.savez(
            file,
            times=truth.times,
            constrictions=truth.constrictions,
            names=truth.names,
            inner=truth.inner.astype(np.float16),
            outer=truth.outer.astype(np.float16),
        )


def _transcript(segments: Sequence[Segment]) -> str:
    numbers = {each.sentence for each in segments if each.sentence}
    sentences = {None: ","} | {
        number: f"{sentence_text(segments, number)},{number}" for number in numbers
    }
    return "".join(
        f"{each.start:.3f},{each.end:.3f},{each.phone},{each.word},{sentences[each.sentence]}\n"
        for each in segments
    )
