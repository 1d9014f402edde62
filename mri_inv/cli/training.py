"""Commands that train models."""

import json
from pathlib import Path

from mri_inv.cli.options import (
    CorpusOptions,
    Folds,
    KnownKind,
    Name,
    RepairOptions,
    Scheduler,
    Seeds,
    TrainingOptions,
    Word,
)
from mri_inv.cli.printing import report_lines, say
from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.per_kind import DEFAULT_KIND
from mri_inv.core.spelling import listed, pairs


def fit(
    word: Word,
    name: Name,
    /,
    *,
    model: str | None = None,
    start: Path | None = None,
    hold_out: str | None = None,
    scheduler: Scheduler = None,
    source: CorpusOptions = CorpusOptions(),
    repairs: RepairOptions = RepairOptions(),
    training: TrainingOptions = TrainingOptions(),
) -> None:
    """Train a model on a speaker, test it, and save the run with its report.

    Args:
        name: The speaker's name, such as f1. Several with commas between, or all, share a trunk.
        model: mean, linear, gmm, arch1, arch2, ann, dnn, sequence, causal or pretrained. By
            default arch2, or sequence for several speakers.
        start: A run to start from, which may be another speaker's or a joint one.
        hold_out: Speakers whose voices are only tested on, with commas between.
    """
    if not (hold_out or _names_several(name, source)):
        if scheduler:
            raise SettingsError("--scheduler shares out speakers; name several, or leave it out")
        speaker = source.speaker(name)
        from mri_inv.run.fit import fit

        run = fit(speaker, model, start=start, **training.arguments(repairs))
        say(f"{run.results}\nRun: {run.folder}\n{report_lines(run.folder)}")
        return
    if start:
        raise SettingsError("--start adapts a run to one speaker; name one, and hold out none")
    from mri_inv.run.joint import fit_joint

    joint = fit_joint(
        source.corpus,
        listed(name),
        model or "sequence",
        hold_out=listed(hold_out),
        scheduler=scheduler,
        kind=source.target,
        **source.opening(),
        **training.arguments(repairs),
    )
    say(f"{joint.table()}\nRun: {joint.folder}\n{report_lines(joint.folder)}")


def _names_several(name: str, source: CorpusOptions) -> bool:
    """A speaker may be called `all`, or `Smith, Anna`."""
    from mri_inv.corpus.sources import fold
    from mri_inv.corpus.speaker import list_speakers

    several = "," in name or fold(name) == "all"
    return several and fold(name) not in map(fold, list_speakers(source.corpus))


def compare(
    word: Word,
    name: Name,
    /,
    *,
    models: str | None = None,
    folds: Folds = None,
    seeds: Seeds = None,
    source: CorpusOptions = CorpusOptions(),
    repairs: RepairOptions = RepairOptions(),
    training: TrainingOptions = TrainingOptions(),
) -> None:
    """Train several models on identical data, and report them side by side.

    Args:
        models: With commas between. By default gmm,arch1,arch2, or linear,gmm,ann,dnn for EMA.
        folds: Cross-validate in this many folds, so that every frame is tested once. By default
            up to 5 if the test part is too small for intervals, and else 1: the usual split.
    """
    speaker = source.speaker(name)
    from mri_inv.run.compare import compare

    arguments = training.arguments(repairs)
    result = compare(speaker, listed(models), folds=folds, seeds=seeds or 1, **arguments)
    folders = [run.folder for run in result.runs.values()]
    say(f"{result.table()}\nRuns: {' '.join(map(str, folders))}")
    say(report_lines(folders[0].parent))


def sweep(
    word: Word | None = None,
    names: str | None = None,
    /,
    *,
    grid: str | None = None,
    models: str | None = None,
    vary: list[str] | None = None,
    seeds: Seeds = None,
    folds: Folds = None,
    scheduler: Scheduler = None,
    source: CorpusOptions = CorpusOptions(),
    repairs: RepairOptions = RepairOptions(),
    training: TrainingOptions = TrainingOptions(),
) -> None:
    """Fit a grid of speakers, models, settings and seeds, and end in one table and its plots.

    Args:
        word: The word `speaker`.
        names: The speakers, with commas between.
        grid: A TOML file, or a recipe: li-fig3, li-fig4, wu-fig3 or wu-table6. Flags overrule it.
        models: With commas between; arch2 by default.
        vary: KEY=VALUE,VALUE,... such as width=256,512. Repeat it for more.
        folds: Cross-validate in this many folds, so that every frame is tested once.
    """
    from mri_inv.run.cross_validation import seeds_of
    from mri_inv.run.grid import Grid, read_grid
    from mri_inv.run.settings import changed, overrule
    from mri_inv.run.sweep import sweep

    base, arguments = read_grid(grid) if grid else Grid(), training.arguments(repairs)
    flags = {
        "speakers": names,
        "models": models,
        "seeds": seeds_of(seeds, training.seed) if seeds else training.seed,
        "folds": folds,
        "target": source.target,
        "vary": {**base.vary, **{key: listed(each) for key, each in pairs(vary or []).items()}},
        "settings": overrule(base.settings, arguments["settings"]),
    }
    result = sweep(
        source.corpus,
        changed(base, {name: value for name, value in flags.items() if value}),
        out=training.out,
        scheduler=scheduler,
        device=training.device,
        **source.opening(),
    )
    say(f"{result.table()}\nTable and plots: {result.folder}")
    if result.failed:
        raise RunError(
            f"{len(result.failed)} cells failed; the same command tries only those again"
        )


def settings(model: str = "arch2", /, *, target: KnownKind = DEFAULT_KIND) -> None:
    """Print a model's settings and their defaults, as a file for --config.

    Args:
        model: The model's name.
        target: What it is to predict.
    """
    from mri_inv.preprocessing.settings import DataSettings
    from mri_inv.run.catalogue import find_model
    from mri_inv.run.settings import describe, describe_model

    data = {f"data.{key}": value for key, value in describe(DataSettings()).items()}
    for key, value in (data | describe_model(find_model(model, target))).items():
        say(f"# {key} is not set" if value is None else f"{key} = {json.dumps(value)}")
