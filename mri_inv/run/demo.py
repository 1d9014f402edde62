"""The whole toolkit in two minutes, on a simulated speaker."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from mri_inv.core.progress import log
from mri_inv.corpus.speaker import open_speaker
from mri_inv.phantom.simulate import simulate
from mri_inv.phantom.take import simulate_take
from mri_inv.run.compare import compare
from mri_inv.run.fit import fit

_SENTENCES = 30


@dataclass(frozen=True)
class Demo:
    table: str
    report: Path
    mri_video: Path
    avatar_video: Path
    live_run: Path


def demo(folder: Path | None = None) -> Demo:
    """Simulate a speaker, compare models on its MRI, fit its EMA, and predict a new sentence."""
    names = (Path("demo" if number == 1 else f"demo-{number}") for number in itertools.count(1))
    folder = folder or next(name for name in names if not name.exists())
    log.info("Simulating %d sentences", _SENTENCES)
    corpus = simulate(folder / "corpus", sentences=_SENTENCES)
    mri = compare(open_speaker(corpus, "f1"), ["gmm", "arch2", "causal"], out=folder / "mri")
    ema = fit(open_speaker(corpus, "f1", kind="ema"), "causal", out=folder / "ema")
    unheard = simulate_take(_SENTENCES, sentences=1).sound
    return Demo(
        mri.table(),
        folder / "mri" / "report.html",
        mri.runs["arch2"].predict(unheard).save(folder / "predicted.mp4"),
        ema.predict(unheard).save(folder / "avatar.mp4"),
        mri.runs["causal"].folder,
    )
