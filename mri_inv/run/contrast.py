"""A few words side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mri_inv.core.errors import InputError, SettingsError
from mri_inv.core.outputs import Protected
from mri_inv.core.recording import Label, Sound
from mri_inv.corpus.audio import read_audio
from mri_inv.corpus.samples import sound_from
from mri_inv.evaluation.closures import closed_below
from mri_inv.evaluation.regions import REGIONS
from mri_inv.evaluation.telling import delays, speech_span, telling_moments
from mri_inv.features.alignment import SHORTEST_CLOSURE, probabilities
from mri_inv.features.phones import STOPS
from mri_inv.run.prediction import Prediction
from mri_inv.run.prediction_files import export_file
from mri_inv.run.profile import Look
from mri_inv.run.run import Audio, Run
from mri_inv.viz.contrast import Sheet, Word, contrast_figure, contrast_video
from mri_inv.viz.encode import write_video
from mri_inv.viz.figures import laid_out, render

SUFFIXES = (".mp4", ".png", ".pdf")
MAX_SECONDS = 10

_COUNTS = range(2, 7)
_MARGIN_SECONDS = 0.15
_SAME_WIDTH = 0.2


@dataclass(frozen=True, repr=False)
class Contrast:
    """Get one from `contrast`."""

    sheet: Sheet
    protected: Protected

    def __repr__(self) -> str:
        return f"<Contrast of {', '.join(word.title for word in self.sheet.words)}>"

    def _repr_png_(self) -> bytes:
        return render(contrast_figure(self.sheet), "png")[0]

    def figure(self) -> Figure:
        """Each word at its telling moment."""
        return laid_out(contrast_figure(self.sheet))

    @property
    def moments(self) -> list[float]:
        """Each word's telling moment, as a time in its own sound."""
        return [word.moment for word in self.sheet.words]

    def save(self, path: str | PathLike[str], *, slow: float = 4, overwrite: bool = False) -> Path:
        """Write `.png` or `.pdf`, or an `.mp4` that plays once with the sound of each word."""
        file = export_file(Path(path), self.protected, overwrite=overwrite, suffixes=SUFFIXES)
        with file.writing() as draft:
            if (suffix := draft.suffix.lower()) == ".mp4":
                write_video(draft, *contrast_video(self.sheet, slow), slow=slow)
            else:
                draft.write_bytes(*render(contrast_figure(self.sheet), suffix[1:]))
        return file.path


def contrast(
    run: Run, audio: Sequence[Audio], *, texts: Sequence[str] | None = None, look: Look = "sharp"
) -> Contrast:
    """Predict two to six words, and bring them into step. With `texts`, they are guided."""
    if len(audio) not in _COUNTS:
        raise SettingsError(f"give {_COUNTS[0]} to {_COUNTS[-1]} sounds, not {len(audio)}")
    if texts is not None and len(texts) != len(audio):
        raise SettingsError(f"{len(audio)} sounds need as many texts, with commas between")
    profile, painter = run.profile, run.profile.painter()
    files = [each if isinstance(each, str | PathLike) else None for each in audio]
    names = [str(file or f"sound {number}") for number, file in enumerate(files, 1)]
    for each, file, name in zip(audio, files, names, strict=True):
        _check_length(read_audio(file) if file else sound_from(each, None), name)
    predictions = [
        run.predict(each, text=text).looking(look) for each, text in zip_longest(audio, texts or ())
    ]
    heard = [each.heard for each in predictions]
    labels = [each.phones for each in predictions]
    phones = [probabilities(each.labels, each.heard) for each in predictions]
    later = delays(phones)
    spans = np.array(list(map(_speech_span, heard, names, strict=True))) - np.array(later)[:, None]
    titles = texts or [Path(name).stem for name in names]
    parts = zip(titles, predictions, labels, later, telling_moments(phones), strict=True)
    words = [_word(*each) for each in parts]
    span = spans.min() - _MARGIN_SECONDS, spans.max() + _MARGIN_SECONDS
    remarks = ["Guided by the words" if predictions[0].guided else "Predicted from sound"]
    remarks += [profile.remark, "phones are model-labelled"]
    unit, remark = profile.width_unit, "; ".join(filter(None, remarks))
    return Contrast(Sheet(words, span, *painter, unit, closed_below(unit), remark), run.protected)


def _check_length(sound: Sound, name: str) -> None:
    if sound.seconds > MAX_SECONDS:
        raise InputError(
            f"{name}: {sound.seconds:.1f} s is over the limit of {MAX_SECONDS} s for a word; "
            "cut it, or use `predict`"
        )


def _speech_span(heard: np.ndarray, name: str) -> tuple[float, float]:
    if not (span := speech_span(heard)):
        raise InputError(f"{name}: no speech was heard; record the word again")
    return span


def _word(
    title: str, prediction: Prediction, labels: tuple[Label, ...], delay: float, moment: float
) -> Word:
    """In a stop, the telling moment moves to where its closure is firmest."""
    frames, times, widths = prediction.sharp, prediction.times, prediction.widths
    label = next((each for each in labels if each.start <= moment < each.end), labels[-1])
    inside = np.flatnonzero((times >= label.start - SHORTEST_CLOSURE) & (times <= label.end))
    for place, stops in enumerate(STOPS):
        if label.phone in stops.split() and np.isfinite(own := widths[inside, place]).any():
            firmest = inside[own <= own.min() + _SAME_WIDTH]
            moment = float(times[firmest[len(firmest) // 2]])
    traces = dict(zip(REGIONS, widths.T, strict=True))
    return Word(title, prediction.sound, times, frames, traces, labels, delay, moment, label.phone)
