"""The predictions of several sounds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mri_inv.core.errors import InputError
from mri_inv.core.progress import log, track
from mri_inv.corpus.sound_files import sound_files
from mri_inv.run import tidy
from mri_inv.run.prediction import Prediction

if TYPE_CHECKING:
    import pandas

_LISTED = 10


@dataclass(frozen=True, repr=False, eq=False)
class Predictions(Sequence[Prediction]):
    """Get one from `Run.predict` of a list or a folder. Take one by its place or its name."""

    items: Sequence[Prediction]
    failed: Mapping[str, str] = field(default_factory=dict)
    """Why each of a folder's other files could not be used."""

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, key: Any) -> Any:
        return (
            {each.name: each for each in self.items}[key]
            if isinstance(key, str)
            else self.items[key]
        )

    def __repr__(self) -> str:
        failed = f"; {len(self.failed)} failed" * bool(self.failed)
        seconds = sum(each.sound.seconds for each in self)
        return f"<Predictions of {len(self)} sounds, {seconds:.1f} s{failed}>"

    def _repr_html_(self) -> str:
        from mri_inv.viz.notebook import inline
        from mri_inv.viz.table import Table

        rows = [[e.name, f"{e.sound.seconds:.2f}", str(len(e.times))] for e in self[:_LISTED]]
        notes = [f"And {len(self) - _LISTED} more."] * (len(self) > _LISTED)
        table = Table("", ["Sound", "Seconds", "Frames"], rows, [*notes, *self.failed.values()])
        return inline(repr(self), [table])

    def to_frame(self) -> pandas.DataFrame:
        """The long table of `--table`, for all of them."""
        # A copy takes its frames with it, so that those of all files are never in memory.
        return tidy.joined(replace(each).to_frame() for each in self)

    def tokens(self) -> pandas.DataFrame:
        """The table of `--tokens`, for all of them."""
        return tidy.joined(replace(each).tokens() for each in self)


def of_list(sounds: Sequence[Any], predict: Callable[[Any], Prediction]) -> Predictions:
    """A bad sound raises, since leaving it out would move the others from their places."""
    if not (made := [predict(each) for each in sounds]):
        raise InputError("the list of sounds is empty; give some")
    paths = [each.file for each in made if each.file]
    names = {path: name for name, path in sound_files(paths).items()} if paths else {}
    called = (names.get(e.file or Path(), f"sound {n}") for n, e in enumerate(made, 1))
    return Predictions([replace(e, name=name) for e, name in zip(made, called, strict=True)])


def of_folder(folder: Path, predict: Callable[[Path], Prediction]) -> Predictions:
    failed: dict[str, str] = {}
    made = list(each_usable(sound_files([folder]), predict, failed))
    if not made:
        raise InputError(next(iter(failed.values())))
    for cause in failed.values():
        log.warning("Left out %s", cause)
    return Predictions(made, failed)


def each_usable(
    files: Mapping[str, Path], predict: Callable[[Path], Prediction], failed: dict[str, str]
) -> Iterator[Prediction]:
    """A file that cannot be used is entered in `failed`, with the cause."""
    for name, path in track(files.items(), "Predicting"):
        try:
            prediction = predict(path)
        except InputError as error:
            failed[name] = str(error)
        else:
            yield replace(prediction, name=name)
