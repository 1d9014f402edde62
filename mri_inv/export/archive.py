"""A run in a zip, with all that predicts and nothing that tells of its recordings."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mri_inv.core.errors import RunError
from mri_inv.corpus.splits import Split
from mri_inv.models.training import add_prefix
from mri_inv.preprocessing.settings import DataSettings
from mri_inv.run.manifest import MANIFEST, Manifest, write_record
from mri_inv.run.run import METRICS, RESULTS, Run
from mri_inv.run.settings import describe_parts


def write_archive(run: Run, path: Path) -> None:
    _require_known_contents(run)
    arrays = {name: each for name, each in run.arrays.items() if not name.startswith("speaker.")}
    shared = replace(run, arrays=arrays | add_prefix(run.profile.shareable(), "speaker"))
    with TemporaryDirectory() as name, zipfile.ZipFile(path, "w") as archive:
        folder = Path(name)
        manifest = replace(_anonymous(run.manifest), weights_digest=shared.save_weights(folder))
        write_record(folder / MANIFEST, manifest)
        if (run.files / METRICS).is_file():
            scores = json.loads(json.dumps(run.metrics), object_hook=_without_trials)
            write_record(folder / METRICS, scores)
            (folder / RESULTS).write_text(run.results, encoding="utf-8")
        for file in sorted(folder.iterdir()):
            archive.writestr(zipfile.ZipInfo(file.name), file.read_bytes(), zipfile.ZIP_DEFLATED)


def _require_known_contents(run: Run) -> None:
    if run.profile.builtin:
        raise RunError(f"{run.folder}: everyone who has mri-inv has this run; give them its name")
    if own := [name for name in describe_parts(run.model).values() if "." in name]:
        raise RunError(
            f"{run.folder}: {own[0]} is your own, so what its weights hold of the recordings is "
            "not known; check that yourself, and pass on the folder"
        )
    for name, value in run.manifest.plan.settings.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, str) and each and (Path(each).is_absolute() or Path(each).exists()):
                raise RunError(
                    f"{run.folder}: its {name} is a path on this computer; "
                    "fit it with a name from the hub"
                )


def _anonymous(manifest: Manifest) -> Manifest:
    """Of the settings for the data, those that name a file are None by default."""
    unset = {name for name, value in vars(DataSettings()).items() if value is None}
    data = {name: None if name in unset else value for name, value in manifest.plan.data.items()}
    return replace(
        manifest,
        plan=replace(manifest.plan, speaker="", data=data),
        corpus=None,
        reference=None,
        takes=(),
        split=Split("none", ()),
        problems=(),
        sensors="",
    )


def _without_trials(scores: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in scores.items() if name != "trials"}
