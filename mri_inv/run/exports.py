"""All that one command writes of its predictions, checked before the work starts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from mri_inv.core.errors import RunError, SettingsError
from mri_inv.core.outputs import OutputFile, Protected
from mri_inv.corpus.protection import protecting, taken_from
from mri_inv.corpus.sources import fold
from mri_inv.run import tidy
from mri_inv.run.prediction import Prediction
from mri_inv.run.prediction_files import PRAAT, SUFFIXES, export_file

if TYPE_CHECKING:
    import pandas

    Tabulate = Callable[[Prediction], pandas.DataFrame]


@dataclass(frozen=True)
class Exports:
    files: Mapping[str, Sequence[OutputFile]]
    """By the name of the prediction."""
    tables: Sequence[tuple[OutputFile, Tabulate]]

    def write(self, predictions: Iterable[Prediction], **options: Any) -> Iterator[Path]:
        """Yield each file once it is written. Only the tables' rows are kept meanwhile."""
        rows: list[list[pandas.DataFrame]] = [[] for _ in self.tables]
        for prediction in predictions:
            for file in self.files[prediction.name]:
                with file.writing() as draft:
                    prediction.write(draft, **options)
                yield file.path
            shown = prediction.looking(options["look"])
            for each, (_, tabulate) in zip(rows, self.tables, strict=True):
                each.append(tabulate(shown))
        for each, (file, _) in zip(rows, self.tables, strict=True):
            if each:
                with file.writing() as draft:
                    tidy.write_frame(draft, tidy.joined(each))
                yield file.path


def planned(
    own: Mapping[str, Sequence[Path]],
    table: Path | None,
    tokens: Path | None,
    protected: Protected,
    *,
    inputs: Sequence[Path] = (),
    overwrite: bool,
) -> Exports:
    """`own` holds the paths for each prediction by itself."""
    asked = ((table, Prediction.to_frame), (tokens, Prediction.tokens))
    tables = [(path, tabulate) for path, tabulate in asked if path]
    paths = [*(path for each in own.values() for path in each), *(path for path, _ in tables)]
    counts = Counter(fold(str(path.resolve())) for path in paths)
    if twice := [path for path in paths if counts[fold(str(path.resolve()))] > 1]:
        raise SettingsError(f"{twice[0]}: two outputs would have this name; give a command each")
    place = checker(protected, inputs, overwrite)
    return Exports(
        {name: [place(path, SUFFIXES) for path in each] for name, each in own.items()},
        [(place(path, [".csv"]), tabulate) for path, tabulate in tables],
    )


def own_paths(
    names: Sequence[str], out: Path | None, praat: Path | None, *, several: bool
) -> dict[str, list[Path]]:
    """With `several`, each sound's name is added to `out`, and its folders if names repeat."""
    sounds = [PurePosixPath(name) for name in names]
    alike = len({fold(each.stem) for each in sounds}) < len(sounds)
    paths: dict[str, list[Path]] = {name: [] for name in names}
    for name, sound in zip(names, sounds, strict=True):
        if out:
            parts = [out.stem, *sound.parent.parts * alike, sound.stem]
            paths[name] += [out.with_stem("-".join(parts)) if several else out]
        paths[name] += [praat / sound.with_suffix(each) for each in PRAAT] if praat else []
    return paths


def checker(
    protected: Protected, inputs: Sequence[Path], overwrite: bool
) -> Callable[[Path, Sequence[str]], OutputFile]:
    """What gives the place for an export, unless that would harm an input or its corpus."""
    inputs = [each for each in inputs if each.exists()]
    protected = protecting(protected, *map(taken_from, {each.parent for each in inputs}))

    def place(path: Path, suffixes: Sequence[str]) -> OutputFile:
        if path.exists() and any(map(path.samefile, inputs)):
            raise RunError(f"{path}: it is one of the inputs; give another name")
        return export_file(path, protected, overwrite=overwrite, suffixes=suffixes)

    return place
