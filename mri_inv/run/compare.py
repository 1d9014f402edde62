"""Several models on identical data: the papers' tables."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path

from mri_inv.core.conversion import converted
from mri_inv.core.errors import SettingsError
from mri_inv.core.outputs import OutputFolder
from mri_inv.core.recording import Speaker
from mri_inv.corpus.protection import protecting
from mri_inv.features.hardware import choose_device
from mri_inv.models.estimator import Model
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.evaluate import assess
from mri_inv.run.fit import choose, fit_dataset, plan_of, prepare_and_tell
from mri_inv.run.folder import check_folders, checkpoints_of, claim
from mri_inv.run.kind import fitting_of
from mri_inv.run.manifest import MANIFEST, write_record
from mri_inv.run.reporting import REPORT_FILES, Evaluation
from mri_inv.run.run import load_run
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
    device: str = "auto",
) -> Evaluation:
    """Fit each model as a run inside `out`, and report them together beside the mean.

    `models` defaults to those in the paper's table. The other arguments are as in `fit`; a
    setting applies to each model that has it, or to one, as in `{"arch2.width": 256}`.
    All learn from the training part alone, so that none has more data than another.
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
    device = choose_device(device)
    dataset = prepare_and_tell(speaker, data)
    each = {"models": ", ".join(names)} | flatten({m.name: describe_model(m) for m in chosen})
    plan = replace(
        plan_of(dataset, chosen[0], seed, may_refit=False), model="compare", settings=each
    )
    with claim(out, plan, _comparison_folder, protected, REPORT_FILES) as claimed:
        assessments, stages = [], checkpoints_of(claimed)
        for model in chosen:
            folder = claimed.path / model.name
            if (folder / MANIFEST).exists():
                assessments.append(assess(load_run(folder, model=model, device=device), dataset))
                continue
            _, alone = fit_dataset(
                dataset,
                model,
                folder,
                seed=seed,
                device=device,
                may_refit=False,
                checkpoints=stages,
            )
            assessments += alone.assessments
        evaluation = Evaluation(dataset, assessments)
        differences = [asdict(difference) for difference in evaluation.report.differences]
        record = {"models": evaluation.metrics(), "differences": differences}
        with claimed.writing() as drafts:
            evaluation.draft_report(drafts, videos_of_runs=True)
            write_record(drafts / COMPARISON, record)
    return evaluation


def _comparison_folder(path: Path) -> OutputFolder:
    return OutputFolder(path, "comparison", last=COMPARISON)
