"""Commands that use a fitted run."""

import json as json_format
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from mri_inv.cli.options import (
    Device,
    Examples,
    Head,
    LongTable,
    Look,
    OutputOptions,
    Overwrite,
    PageOptions,
    RunFolder,
    Slow,
    Tokens,
)
from mri_inv.cli.printing import report_lines, say
from mri_inv.core.errors import InputError, RunError, SettingsError
from mri_inv.core.progress import log
from mri_inv.core.spelling import listed

if TYPE_CHECKING:
    from mri_inv.run.prediction import Prediction
    from mri_inv.run.run import Run

OutFile = Parameter(name=["--out", "-o"])


def demo(*, out: Path | None = None, no_browser: bool = False) -> None:
    """Show the built-in head. Then simulate a speaker, compare models, and say what to open.

    Args:
        out: A new folder, or that of a stopped demo; by default demo, then demo-2, and so on.
        no_browser: Only print where the first video is.
    """
    from mri_inv.run.demo import demo
    from mri_inv.web.browser import open_in_browser

    def show(video: Path) -> None:
        say(f"The built-in head: {video}")
        if sys.stdout.isatty() and not no_browser:
            open_in_browser(video.absolute().as_uri())

    made = demo(out, show)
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
    table: LongTable = None,
    tokens: Tokens = None,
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
    from mri_inv.run.exports import planned
    from mri_inv.run.held_out import speaker_of
    from mri_inv.run.loading import load_run
    from mri_inv.run.recorded import TEST_DATA
    from mri_inv.run.reporting import report_folder

    loaded = load_run(run, speaker=speaker, device=device)
    recordings = speaker_of(loaded, corpus)
    protected = protecting(recordings, loaded.protected)
    own = {TEST_DATA: [out] if out else []}
    exports = planned(own, table, tokens, protected, overwrite=output.overwrite)
    if report and not report_folder(report, protected).is_empty() and not output.overwrite:
        raise RunError(f"{report}: a report is already there; give a new folder, or --overwrite")
    result = evaluate(loaded, recordings if corpus else None)
    say(json_format.dumps(*result.metrics().values(), indent=1) if json else result.table())
    if report:
        log.info(report_lines(result.write_report(report).parent))
    if out or table or tokens:
        for path in exports.write([result.predictions()], **output.drawing()):
            log.info("Written: %s", path)


def predict(
    run: RunFolder,
    audio: list[Path],
    /,
    *,
    out: Annotated[Path | None, OutFile] = None,
    table: LongTable = None,
    tokens: Tokens = None,
    praat: Path | None = None,
    speaker: Head = None,
    actual: Path | None = None,
    text: str | None = None,
    labels: Path | None = None,
    device: Device = "auto",
    output: OutputOptions = OutputOptions(),
) -> None:
    """Turn speech into an MRI video, an avatar video, frames, tracks or tables.

    Args:
        audio: Audio files, videos with sound, or folders of them, at any rate and level.
        out: By suffix .mp4 .gif .npz .csv .mat .TextGrid or .Collection. With several files, each
            one's name is added.
        praat: Write each sound's closures and traces for Praat into this folder, under its name.
        actual: The recording that the audio belongs to, for actual | predicted | error.
        text: The English words that are spoken, to show what they should look like too.
        labels: Timed phones, such as a TextGrid, for the same.
    """
    if not (out or table or tokens or praat):
        raise SettingsError("say what to write, with -o, --table, --tokens or --praat")
    if text is not None and labels:
        raise SettingsError("give --text or --labels, and not both")
    from mri_inv.corpus.sound_files import sound_files
    from mri_inv.run.exports import own_paths, planned
    from mri_inv.run.loading import load_run
    from mri_inv.run.predictions import each_usable

    files, several = sound_files(audio), bool(audio[1:]) or audio[0].is_dir()
    if several and (actual or labels):
        raise SettingsError("--actual and --labels belong to one file; give a command for each")
    loaded = load_run(run, speaker=speaker, device=device)
    own = own_paths(list(files), out, praat, several=several)
    inputs = [*files.values(), *filter(None, [actual, labels])]
    exports = planned(
        own, table, tokens, loaded.protected, inputs=inputs, overwrite=output.overwrite
    )
    failed: dict[str, str] = {}
    predictions = each_usable(files, _predicting(loaded, actual, text, labels), failed)
    for path in exports.write(predictions, **output.drawing()):
        say(path)
    if failed:
        count = [f"{len(failed)} of {len(files)} files could not be used:"] * several
        raise InputError("\n  ".join([*count, *failed.values()]))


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
    from mri_inv.run.exports import checker
    from mri_inv.run.loading import load_run

    loaded = load_run(run, speaker=speaker, device=device)
    checker(loaded.protected, audio, overwrite)(out, SUFFIXES)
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
    from mri_inv.run.loading import load_run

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
    from mri_inv.run.loading import load_run

    loaded = load_run(run, speaker=speaker, device="cpu")
    say(export_run(loaded, out, examples=examples, look=look, overwrite=overwrite))


def _predicting(
    run: Run, actual: Path | None, text: str | None, labels: Path | None
) -> Callable[[Path], Prediction]:
    if not actual:
        run.warn_if_no_better_than_mean()
        return partial(run.predict_one, text=text, labels=labels)
    from mri_inv.run.folder import check_cache
    from mri_inv.run.recorded import predict_with_actual

    check_cache(run.protected)
    return partial(predict_with_actual, run, movement=actual, labels=labels, text=text)
