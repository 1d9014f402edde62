"""Commands that use a fitted run."""

import json as json_format
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mri_inv.cli.options import Device, OutputOptions, PageOptions, RunFolder
from mri_inv.cli.printing import report_lines, say
from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.progress import log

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
    say(f"Speak to it live:  mri-inv live {shlex.quote(str(made.live_run))}")


def evaluate(
    run: RunFolder,
    /,
    *,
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

    loaded = load_run(run, device=device)
    speaker = speaker_of(loaded, corpus)
    protected = protecting(speaker, loaded.protected)
    if out:
        export_file(out, protected, overwrite=output.overwrite)
    if report and not report_folder(report, protected).is_empty() and not output.overwrite:
        raise RunError(f"{report}: a report is already there; give a new folder, or --overwrite")
    result = evaluate(loaded, speaker if corpus else None)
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
    actual: Path | None = None,
    labels: Path | None = None,
    device: Device = "auto",
    output: OutputOptions = OutputOptions(),
) -> None:
    """Turn speech into an MRI video, an avatar video, frames or tracks.

    Args:
        audio: Audio files, or videos with sound, at any rate and level.
        out: By suffix .mp4 .gif .npz .csv or .mat. With several files, each one's name is added.
        actual: The recording that the audio belongs to, for actual | predicted | error.
        labels: A .trans or TextGrid file, to show the phones under an MRI video.
    """
    from mri_inv.corpus.labels import read_labels
    from mri_inv.corpus.protection import protecting, taken_from
    from mri_inv.run.folder import check_cache
    from mri_inv.run.prediction import export_file
    from mri_inv.run.run import load_run

    outs = [out.with_stem(f"{out.stem}-{each.stem}") for each in audio] if audio[1:] else [out]
    if len(set(outs)) < len(outs) or (audio[1:] and (actual or labels)):
        raise SettingsError("files of one name, --actual and --labels need a command each")
    loaded = load_run(run, device=device)
    inputs = [each for each in (*audio, actual, labels) if each and each.exists()]
    protected = protecting(loaded.protected, *map(taken_from, {each.parent for each in inputs}))
    for path in outs:
        if path.exists() and any(map(path.samefile, inputs)):
            raise RunError(f"{path}: it is one of the inputs; give another name")
        export_file(path, protected, overwrite=output.overwrite)
    if actual:
        check_cache(loaded.protected)
    for source, path in zip(audio, outs, strict=True):
        if actual:
            from mri_inv.run.recorded import predict_with_actual

            prediction = predict_with_actual(loaded, source, actual, labels)
        else:
            prediction = replace(
                loaded.predict(source), labels=read_labels(labels, source) if labels else ()
            )
        say(prediction.save(path, **vars(output)))


def live(run: RunFolder, /, *, device: Device = "cpu", page: PageOptions = PageOptions()) -> None:
    """Speak into the microphone, and see the moving MRI or the avatar in the browser."""
    from mri_inv.live.page import serve_live
    from mri_inv.run.run import load_run

    serve_live(load_run(run, device=device), port=page.port, open_browser=not page.no_browser)
