"""The whole toolkit in a few minutes, on a simulated speaker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mri_inv.core.outputs import OutputFolder
from mri_inv.core.progress import log
from mri_inv.corpus.protection import protecting
from mri_inv.corpus.speaker import open_speaker
from mri_inv.phantom.simulate import simulate
from mri_inv.phantom.take import simulate_take
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.compare import COMPARISON, compare
from mri_inv.run.fit import fit
from mri_inv.run.folder import taking
from mri_inv.run.loading import load_run
from mri_inv.run.manifest import MANIFEST
from mri_inv.run.run import RESULTS

_SENTENCES = 20
_DATA = DataSettings(test_fraction=0.3)
"""Six test sentences, which are enough for intervals."""
_MODELS = ("gmm", "arch2", "causal")
_BUILTIN_VIDEO, _MRI_VIDEO, _AVATAR_VIDEO = "builtin.mp4", "predicted.mp4", "avatar.mp4"


@dataclass(frozen=True)
class Demo:
    table: str
    report: Path
    mri_video: Path
    avatar_video: Path


def demo(out: Path | None = None, show: Callable[[Path], None] = lambda video: None) -> Demo:
    """`show` the built-in run. Then simulate a speaker, compare models on its MRI, and fit its EMA.

    In the folder of a demo that was stopped, it goes on from there.
    """
    with taking(out, Path("demo"), _hold) as folder:
        corpus, mri, ema = (folder.path / name for name in ("corpus", "mri", "ema"))
        unheard = simulate_take(_SENTENCES, sentences=1)
        with folder.writing() as drafts:
            load_run("builtin").predict(unheard.ema_sound).write(drafts / _BUILTIN_VIDEO)
        show(folder.path / _BUILTIN_VIDEO)
        if not (corpus / "MRI").exists():
            log.info("Simulating %d sentences", _SENTENCES)
            simulate(corpus, sentences=_SENTENCES)
        if not (mri / COMPARISON).exists():
            compare(open_speaker(corpus, "f1"), _MODELS, out=mri, data=_DATA)
        if not (ema / MANIFEST).exists():
            fit(open_speaker(corpus, "f1", kind="ema"), "causal", out=ema, data=_DATA)
        with folder.writing() as drafts:
            load_run(mri / "causal").predict(unheard.sound).write(drafts / _MRI_VIDEO)
            load_run(ema).predict(unheard.sound).write(drafts / _AVATAR_VIDEO)
    return Demo(
        (mri / RESULTS).read_text(encoding="utf-8"),
        mri / "report.html",
        folder.path / _MRI_VIDEO,
        folder.path / _AVATAR_VIDEO,
    )


@contextmanager
def _hold(path: Path) -> Iterator[OutputFolder]:
    folder = OutputFolder(path, "demo", last=_AVATAR_VIDEO)
    with folder.held(protecting(), [_BUILTIN_VIDEO, _MRI_VIDEO]):
        yield folder
