"""A methods paragraph that is true of one evaluation, with its references. It names nobody."""

from collections.abc import Iterator, Sequence
from typing import get_args

from mri_inv.core.outputs import kind_of
from mri_inv.core.recording import Part
from mri_inv.corpus.protection import DOWNLOAD
from mri_inv.corpus.published import PUBLISHED
from mri_inv.evaluation.bootstrap import CONFIDENCE, MIN_TRIALS, SAMPLES
from mri_inv.evaluation.metrics import Scores
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.offsets import describe_clock
from mri_inv.run.model_methods import model_method
from mri_inv.run.run import Run
from mri_inv.viz.conclusion import enumerated
from mri_inv.viz.kind import presentation_of

_REFERENCES = {
    "Baevski et al. 2020": "wav2vec 2.0: A framework for self-supervised learning of speech "
    "representations, arXiv:2006.11477",
    "Efron and Tibshirani 1993": "An introduction to the bootstrap, Chapman & Hall",
    "Li et al. 2015": "Estimate articulatory MRI series from acoustic signal using deep "
    "architecture, ICASSP",
    "Radford et al. 2022": "Robust speech recognition via large-scale weak supervision, "
    "arXiv:2212.04356",
    "Wu et al. 2014": "Acoustic to articulatory mapping with deep neural network, Multimedia "
    "Tools and Applications",
} | dict(each.citation.split(", ", 1) for each in PUBLISHED.values())


def methods(
    dataset: Dataset, runs: Sequence[Run], scores: Scores | None, folds: int, seeds: int
) -> list[str]:
    """The paragraph, and then a line for each work that it cites."""
    version = runs[0].manifest.libraries["mri-inv"]
    sentences = [*_data(dataset, runs[0]), _split(dataset, runs[0], folds)]
    sentences += [f"Models were fitted with mri-inv {version}.", *map(model_method, runs)]
    sentences += _scoring(scores, seeds, len(runs)) if scores else []
    text = " ".join(sentences)
    return [text, *(f"{key}, {rest}." for key, rest in sorted(_REFERENCES.items()) if key in text)]


def _data(dataset: Dataset, run: Run) -> Iterator[str]:
    """That of the fit, which `dataset` is only a part of when a run is evaluated later."""
    manifest, speaker = run.manifest, dataset.repaired.speaker
    used = {stretch.recording for stretch in manifest.split.stretches}
    infos = [info for info in manifest.takes if info.name in used]
    corpus = manifest.corpus
    downloaded = corpus and DOWNLOAD in map(kind_of, (corpus, *corpus.parents))
    source = PUBLISHED.get(speaker.layout) if downloaded else None
    whose = "one speaker" + (f" ({source.citation.partition(',')[0]})" if source else "")
    words, seconds = presentation_of(run.target), sum(info.seconds for info in infos)
    yield (
        f"We predicted {words.predicted} ({words.extent}, {float(run.target.fps):.4g} frames a "
        f"second) from speech, in {_count(len(infos), 'recording')} ({seconds:.0f} s) of "
        f"{'a simulated speaker' if manifest.simulated else whose}."
    )
    repairs = {
        "head position was aligned rigidly": sum(bool(info.head_shift) for info in infos),
        "grey levels were rescaled": sum((info.gain, info.black) != (1, 0) for info in infos),
        "sound and movement were resynchronised": sum(bool(describe_clock(e)) for e in infos),
        "unsettled, blank or frozen frames were left out": sum(not e.usable().all() for e in infos),
    }
    if done := [f"{what} in {count}" for what, count in repairs.items() if count]:
        yield f"Among these recordings, {enumerated(done)}."
    if skipped := {e.recording for e in manifest.problems if e.outcome == "skipped"} - used:
        yield f"The checks excluded {_count(len(skipped), 'other file')}."


def _split(dataset: Dataset, run: Run, folds: int) -> str:
    split = run.manifest.split
    way = split.method.partition(",")[0]
    way = {"official": "as the corpus does", "from a file": "by a list"}.get(way, way)
    gap = f", with at least {split.guard:g} s between the parts" if split.guard else ""
    if folds > 1:
        return (
            f"We cross-validated in {folds} folds, split {way}, so that every usable frame was "
            f"tested once. Each fold had a validation part of its own{gap}; repairs and any crop "
            "were fixed once for all folds."
        )
    train, valid, test, scored = (
        sum(each.end - each.start for each in stretches)
        for stretches in (*map(split.of, get_args(Part)), dataset.split.of("test"))
    )
    said = (
        f"The data were split {way} into {train:.0f} s for training, {valid:.0f} s for validation "
        f"and {test:.0f} s for testing{gap}."
    )
    if dataset.split.of("test") != split.of("test"):
        said += f" The scores are instead those of {scored:.0f} s that it had not learnt from."
    return said


def _scoring(scores: Scores, seeds: int, models: int) -> Iterator[str]:
    words, trials = presentation_of(scores.target), len(scores.trials)
    averaged = f", and were averaged over {seeds} seeds" if seeds > 1 else ", from one seed"
    yield (
        f"The error is each {words.channel}'s root mean square error, averaged over them. Scores "
        f"cover {scores.overall['frames']:,} frames in {_count(trials, 'trial')}, pauses "
        f"included{averaged}."
    )
    if trials >= MIN_TRIALS:
        yield (
            f"The {CONFIDENCE:.0%} intervals are from a percentile bootstrap (Efron and Tibshirani "
            f"1993) of {SAMPLES:,} samples of whole trials{' and seeds' * (seeds > 1)}, widened "
            "for the number of trials as Student's t is. Differences are paired by trial"
            f"{', and not corrected for multiple comparisons' * (models > 1)}."
        )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
