"""Which file a run is exported as, and what that file holds."""

from collections.abc import Mapping
from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from mri_inv.core.errors import InputError, RunError, SettingsError
from mri_inv.core.outputs import check_data_folder
from mri_inv.core.progress import log
from mri_inv.export.archive import write_archive
from mri_inv.export.steps import Steps
from mri_inv.live.takes import read_examples
from mri_inv.models.temporal.trunk import OnTrunk
from mri_inv.models.training import select_prefix
from mri_inv.preprocessing import fingerprints
from mri_inv.run.prediction import Prediction
from mri_inv.run.prediction_files import export_file
from mri_inv.run.profile import Look
from mri_inv.run.run import Run

SUFFIXES = (".html", ".onnx", ".zip")

_LIBRARIES = ("onnx", "onnxscript", "onnxruntime")


def export_run(
    run: Run,
    path: str | PathLike[str],
    *,
    examples: str | PathLike[str] | None = None,
    look: Look = "sharp",
    overwrite: bool = False,
) -> Path:
    """Write a page that needs no Python (`.html`), a graph (`.onnx`), or a run to pass on (`.zip`).

    A page can hold the model words in the folder `examples`. What the file holds is logged.
    """
    file = export_file(Path(path), run.protected, overwrite=overwrite, suffixes=SUFFIXES)
    suffix = file.path.suffix.lower()
    if examples and suffix != ".html":
        raise SettingsError("only a page holds examples; give a name that ends in .html")
    words = _examples(run, Path(examples), look) if examples else {}
    run.warn_if_no_better_than_mean()
    with file.writing() as draft:
        if suffix == ".zip":
            write_archive(run, draft)
        else:
            draft.write_bytes(_exported(Steps(run, look), suffix, words))
    log.info("%s", _contents(run, suffix, len(words)))
    return file.path


def _exported(steps: Steps, suffix: str, examples: Mapping[str, Prediction]) -> bytes:
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        raise RunError(
            f"{suffix} needs {', '.join(missing)}; in the checkout, run pip install '.[export]'"
        )
    from mri_inv.export.page import page_html
    from mri_inv.export.whole import whole_graph

    if suffix == ".onnx":
        return whole_graph(steps).SerializeToString()
    check_data_folder(steps.run.protected)  # where the runtime is kept
    return page_html(steps, examples).encode()


def _examples(run: Run, folder: Path, look: Look) -> dict[str, Prediction]:
    cure = "a page may not hold a participant's voice, so record the words yourself"
    if corpus := run.protected(folder / "example.wav"):
        raise InputError(f"{folder}: it lies in the corpus {corpus}; {cure}")
    examples = read_examples(run, folder, look)
    if saved := select_prefix(run.profile.arrays, "fingerprints"):
        prints = fingerprints.from_arrays(saved)
        for name, example in examples.items():
            if fingerprints.holds_sound(prints, example.sound):
                raise InputError(f"{folder / name}: it is from the run's recordings; {cure}")
    return examples


def _contents(run: Run, suffix: str, examples: int) -> str:
    held = ["the model's weights"]
    if not run.profile.builtin:
        held = ["the weights learnt from the speaker", *run.profile.shared]
        held += ["a trunk learnt from other speakers"] * isinstance(run.model.estimator, OnTrunk)
        held += ["the average spectrum of their speech"] * (suffix != ".onnx")
        held += ["the settings and test scores"] * (suffix == ".zip")
    held += [f"the sound and names of your {examples} examples"] * bool(examples)
    return (
        f"It holds {'; '.join(held)}.\n"
        "It holds no participant's recorded sound, actual frames, file names or paths."
    )
