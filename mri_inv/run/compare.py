"""Several models on identical data: the papers' tables."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path

from mri_inv.core.errors import SettingsError
from mri_inv.core.recording import Speaker
from mri_inv.features.hardware import choose_device
from mri_inv.models.estimator import Model
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.catalogue import PAPERS_TABLE
from mri_inv.run.evaluate import assess
from mri_inv.run.fit import choose, fit_dataset, plan_of, prepare_aloud
from mri_inv.run.folder import claim, refuse_if_taken
from mri_inv.run.manifest import MANIFEST, write_record
from mri_inv.run.reporting import Evaluation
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
    """
    out = Path(out) if out else None
    if out:
        refuse_if_taken(out, COMPARISON)
    data, chosen = choose(speaker, models or PAPERS_TABLE[speaker.kind], data, settings)
    names = [model.name for model in chosen]
    if len(set(names)) < len(names):
        raise SettingsError(
            f"a model is named twice in {', '.join(names)}; `sweep` varies settings"
        )
    device = choose_device(device)
    dataset = prepare_aloud(speaker, data)
    each = {"models": ", ".join(names)} | flatten({m.name: describe_model(m) for m in chosen})
    plan = replace(plan_of(dataset, chosen[0], seed), model="compare", settings=each)
    with claim(out, plan, COMPARISON) as claimed:
        assessments = []
        for model in chosen:
            folder = claimed.folder / model.name
            if (folder / MANIFEST).exists():
                assessments.append(assess(load_run(folder, model=model, device=device), dataset))
                continue
            _, alone = fit_dataset(
                dataset, model, folder, seed=seed, device=device, checkpoints=claimed.checkpoints
            )
            assessments += alone.assessments
        evaluation = Evaluation(dataset, assessments)
        evaluation.write_report(claimed.folder)
        differences = [asdict(difference) for difference in evaluation.report.differences]
        record = {"models": evaluation.metrics(), "differences": differences}
        write_record(claimed.folder / COMPARISON, record)
    return evaluation
