"""Commands that use a fitted run."""

import json as json_format
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from mri_inv.cli.options import (
    Device,
    Examples,
    Head,
    Look,
    OutputOptions,
    Overwrite,
    PageOptions,
    RunFolder,
    Slow,
    listed,
)
from mri_inv.cli.printing import report_lines, say
from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.progress import log

if TYPE_CHECKING:
    from mri_inv.run.run import Run

OutFile = Parameter(name=["--out", "-o"])


def demo(*, out: Path | None = None) -> None:
    """Simulate a speaker, fit and compare models, export videos, and say what to open.

    Args:
        out: A new folder, or that of a stopped demo; by default demo, then demo-2, and so on.
    """
    from mri_inv.run.demo import demo

    made = demo(out)
    say(made.table)
    say(f"Open the report:   {made.report}")
    say(f"Predicted MRI:     {made.mri_video}")
    say(f"Talking avatar:    {made.avatar_video}")
    say("Speak to it live:  mri-inv live builtin")


def evaluate(
    run: RunFolder,
    /,
    *,
    speaker: Head = None,
    corpus: Path | None = None,
    out: Annotated[Path | None, OutFile] = None,
    report: Path | None = None,
    json: bool = False,
    device: Device = "auto",
    output: OutputOptions = OutputOptions(),
) -> None:
    """Score a run on its test set, or on new recordings of its speaker.

    Args:
        corpus: Score all that the run has not learnt from in this folder.
        out: Export the predictions with their aligned targets: .npz .mp4 .gif .csv or .mat.
        report: Write a report into this new folder.
        json: Print JSON instead of a table.
    """
    from mri_inv.corpus.protection import protecting
    from mri_inv.run.evaluate import evaluate
    from mri_inv.run.held_out import speaker_of
    from mri_inv.run.prediction import export_file
    from mri_inv.run.reporting import report_folder
    from mri_inv.run.run import load_run

    loaded = load_run(run, speaker=speaker, device=device)
    recordings = speaker_of(loaded, corpus)
    protected = protecting(recordings, loaded.protected)
    if out:
        export_file(out, protected, overwrite=output.overwrite)
    if report and not report_folder(report, protected).is_empty() and not output.overwrite:
        raise RunError(f"{report}: a report is already there; give a new folder, or --overwrite")
    result = evaluate(loaded, recordings if corpus else None)
    say(json_format.dumps(*result.metrics().values(), indent=1) if json else result.table())
    if report:
        log.info(report_lines(result.write_report(report).parent))
    if out:
        result.predictions().save(out, **vars(output))


def predict(
    run: RunFolder,
    audio: list[Path],
    /,
    *,
    out: Annotated[Path, OutFile],
    speaker: Head = None,
    actual: Path | None = None,
    text: str | None = None,
    labels: Path | None = None,
    device: Device = "auto",
    output: OutputOptions = OutputOptions(),
) -> None:
    """Turn speech into an MRI video, an avatar video, frames or tracks.

    Args:
        audio: Audio files, or videos with sound, at any rate and level.
        out: By suffix .mp4 .gif .npz .csv .mat or .TextGrid. With several files, each one's name
            is added.
        actual: The recording that the audio belongs to, for actual | predicted | error.
        text: The English words that are spoken, to show what they should look like too.
        labels: Timed phones, such as a TextGrid, for the same.
    """
    from mri_inv.run.folder import check_cache
    from mri_inv.run.prediction import SUFFIXES
    from mri_inv.run.run import load_run

    outs = [out.with_stem(f"{out.stem}-{each.stem}") for each in audio] if audio[1:] else [out]
    if len(set(outs)) < len(outs) or (audio[1:] and (actual or labels)):
        raise SettingsError("files of one name, --actual and --labels need a command each")
    if text is not None and labels:
        raise SettingsError("give --text or --labels, and not both")
    loaded = load_run(run, speaker=speaker, device=device)
    _check_outputs(loaded, [*audio, actual, labels], outs, output.overwrite, SUFFIXES)
    if actual:
        check_cache(loaded.protected)
    for source, path in zip(audio, outs, strict=True):
        if actual:
            from mri_inv.run.recorded import predict_with_actual

            prediction = predict_with_actual(loaded, source, actual, labels, text)
        else:
            prediction = loaded.predict(source, text=text, labels=labels)
        say(prediction.save(path, **vars(output)))


def contrast(
    run: RunFolder,
    audio: list[Path],
    /,
    *,
    out: Annotated[Path, OutFile],
    speaker: Head = None,
    text: str | None = None,
    slow: Slow = 4.0,
    look: Look = "sharp",
    overwrite: Overwrite = False,
    device: Device = "auto",
) -> None:
    """Show two to six words side by side, with spectrogram, traces, phones and articulators.

    Args:
        audio: A file for each word. Its name is the word's title.
        out: A video as .mp4, or each word's telling moment as .png or .pdf.
        text: The words, with commas between, to show what they should look like instead.
    """
    from mri_inv.run.contrast import SUFFIXES, contrast
    from mri_inv.run.run import load_run

    loaded = load_run(run, speaker=speaker, device=device)
    _check_outputs(loaded, audio, [out], overwrite, SUFFIXES)
    made = contrast(loaded, audio, texts=None if text is None else listed(text), look=look)
    say(made.save(out, slow=slow, overwrite=overwrite))


def live(
    run: RunFolder,
    /,
    *,
    speaker: Head = None,
    examples: Examples = None,
    look: Look = "sharp",
    device: Device = "cpu",
    page: PageOptions = PageOptions(),
) -> None:
    """Speak into the microphone, and see the moving MRI or the avatar in the browser."""
    from mri_inv.live.page import serve_live
    from mri_inv.run.run import load_run

    loaded = load_run(run, speaker=speaker, device=device)
    serve_live(
        loaded, port=page.port, open_browser=not page.no_browser, look=look, examples=examples
    )


def export(
    run: RunFolder,
    /,
    *,
    out: Annotated[Path, OutFile],
    speaker: Head = None,
    examples: Examples = None,
    look: Look = "sharp",
    overwrite: Overwrite = False,
) -> None:
    """Write a page that needs no Python, an ONNX graph, or a run that is safe to pass on.

    Args:
        out: By suffix .html .onnx or .zip.
    """
    from mri_inv.export.command import export_run
    from mri_inv.run.run import load_run

    loaded = load_run(run, speaker=speaker, device="cpu")
    say(export_run(loaded, out, examples=examples, look=look, overwrite=overwrite))


def _check_outputs(
    run: Run,
    given: Sequence[Path | None],
    outs: Sequence[Path],
    overwrite: bool,
    suffixes: Sequence[str],
) -> None:
    """Refuse, before any work, an export that would harm an input or its corpus."""
    from mri_inv.corpus.protection import protecting, taken_from
    from mri_inv.run.prediction import export_file

    inputs = [each for each in given if each and each.exists()]
    protected = protecting(run.protected, *map(taken_from, {each.parent for each in inputs}))
    for path in outs:
        if path.exists() and any(map(path.samefile, inputs)):
            raise RunError(f"{path}: it is one of the inputs; give another name")
        export_file(path, protected, overwrite=overwrite, suffixes=suffixes)
