"""Several models on identical data: the papers' tables."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path

from mri_inv.core.conversion import converted
from mri_inv.core.errors import SettingsError
from mri_inv.core.outputs import OutputFolder
from mri_inv.core.progress import log
from mri_inv.core.recording import Speaker
from mri_inv.corpus.protection import protecting
from mri_inv.features.hardware import choose_device
from mri_inv.models.estimator import Model
from mri_inv.preprocessing.dataset import Dataset
from mri_inv.preprocessing.prepare import in_folds
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.assessment import Assessment
from mri_inv.run.cross_validation import Seeds, checked_folds, needed_folds, pooled, seeds_of
from mri_inv.run.fit import choose, fit_for_comparison, plan_of, prepare_and_tell
from mri_inv.run.folder import check_folders, checkpoints_of, claim, file_stem
from mri_inv.run.kind import fitting_of
from mri_inv.run.manifest import write_record
from mri_inv.run.memory import require_room
from mri_inv.run.reporting import REPORT_FILES, Evaluation
from mri_inv.run.settings import Settings, describe_model, flatten

COMPARISON = "comparison.json"


def compare(
    speaker: Speaker,
    models: Sequence[str | Model] = (),
    *,
    out: str | PathLike[str] | None = None,
    data: DataSettings | None = None,
    settings: Settings | None = None,
    seed: int = 0,
    seeds: Seeds = 1,
    folds: int | None = None,
    device: str = "auto",
) -> Evaluation:
    """Fit each model as a run inside `out`, and report them together beside the mean.

    `models` defaults to those in the paper's table. The other arguments are as in `fit`; a
    setting applies to each model that has it, or to one, as in `{"arch2.width": 256}`.
    All learn from the training part alone, so that none has more data than another.

    With `folds`, every frame is tested once. By default there are up to five if the test part is
    too small for intervals. `seeds` is how many seeds to average over, or a list of them.
    """
    out, protected = Path(out) if out else None, protecting(speaker)
    check_folders(_comparison_folder(out) if out else None, protected, REPORT_FILES)
    models = converted("models", models, list[str]) if isinstance(models, str) else models
    data, chosen = choose(speaker, models or fitting_of(speaker.kind).compared, data, settings)
    names = [model.name for model in chosen]
    if len(set(names)) < len(names):
        raise SettingsError(
            f"a model is named twice in {', '.join(names)}; `sweep` varies settings"
        )
    device, every = choose_device(device), seeds_of(seeds, seed)
    count = None if folds is None else checked_folds(folds, data)
    dataset = prepare_and_tell(speaker, data)
    datasets = in_folds(dataset, count or needed_folds(dataset))
    require_room(datasets, len(chosen))
    each = {"models": ", ".join(names), "folds": len(datasets), "seeds": list(every)}
    each |= flatten({m.name: describe_model(m) for m in chosen})
    plan = plan_of(dataset, chosen[0], every[0], may_refit=False)
    plan = replace(plan, model="compare", settings=each)
    with claim(out, plan, _comparison_folder, protected, REPORT_FILES) as claimed:
        fits = (_fits(claimed, model, datasets, every, device) for model in chosen)
        evaluation = Evaluation(datasets[0], list(map(pooled, fits)), len(datasets), every)
        differences = [asdict(difference) for difference in evaluation.report.differences]
        record: dict[str, object] = {"models": evaluation.metrics(), "differences": differences}
        record |= {"folds": len(datasets), "seeds": every}
        with claimed.writing() as drafts:
            evaluation.draft_report(drafts, videos_of_runs=len(datasets) == 1)
            write_record(drafts / COMPARISON, record)
    return evaluation


def _fits(
    out: OutputFolder, model: Model, folds: Sequence[Dataset], seeds: Sequence[int], device: str
) -> Iterator[list[Assessment]]:
    """Each seed's folds. The first fit of all has the model's own folder, and a report."""

    def fitted(seed: int, number: int) -> Assessment:
        first = (seed, number) == (seeds[0], 1)
        other = Path("folds", file_stem(model.name, "fold", number, "seed", seed))
        if folds[1:] or seeds[1:]:
            log.info("Fold %d of %d, seed %d", number, len(folds), seed)
        folder = out.path / (model.name if first else other)
        options = {"seed": seed, "checkpoints": checkpoints_of(out), "report": first}
        return fit_for_comparison(folds[number - 1], model, folder, device=device, **options)

    return ([fitted(seed, index + 1) for index in range(len(folds))] for seed in seeds)


def _comparison_folder(path: Path) -> OutputFolder:
    return OutputFolder(path, "comparison", last=COMPARISON)
