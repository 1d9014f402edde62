"""What a sweep runs: every combination of speakers, models, varied settings and seeds."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mri_inv.core.conversion import convert_fields, converted
from mri_inv.core.errors import SettingsError
from mri_inv.core.per_kind import Kind
from mri_inv.corpus.kind import known_kind
from mri_inv.run.settings import changed, read_settings, suggestion

_RECIPES = Path(__file__).with_name("recipes")
_SAME_RECIPE = {"wu-table6": "wu-fig3"}


@dataclass(frozen=True)
class Cell:
    speaker: str
    model: str
    values: tuple[tuple[str, Any], ...]
    """Its varied settings, as keys and values."""
    seed: int


@dataclass(frozen=True)
class Grid:
    speakers: tuple[str, ...] = ()
    models: tuple[str, ...] = ("arch2",)
    vary: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The values to try for each key. The first key is the x axis of the plot."""
    seeds: tuple[int, ...] = (0,)
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The same in every cell."""
    target: Kind | None = None
    folds: int = 1
    """With more than one, each cell is cross-validated."""

    def __post_init__(self) -> None:
        if isinstance(self.vary, Mapping):
            vary = {key: converted(key, each, list[Any]) for key, each in self.vary.items()}
            object.__setattr__(self, "vary", vary)
        object.__setattr__(self, "target", converted("target", self.target, known_kind() | None))
        convert_fields(self)


def read_grid(name: str | Path) -> Grid:
    """A recipe by name, or a TOML file with `Grid`'s fields."""
    recipes = [path.stem for path in _RECIPES.glob("*.toml")] + list(_SAME_RECIPE)
    recipe = str(name).lower()
    path = (
        _RECIPES / f"{_SAME_RECIPE.get(recipe, recipe)}.toml" if recipe in recipes else Path(name)
    )
    if not path.is_file():
        raise SettingsError(
            f"{name}: no such file or recipe; {suggestion(recipe, sorted(recipes))}"
        )
    fields: dict[str, Any] = {}
    for key, value in read_settings(path).items():
        section, _, rest = key.lower().partition(".")
        if section not in (known := vars(Grid())):
            raise SettingsError(
                f"{path}: there is no key {section!r}; {suggestion(section, known)}"
            )
        fields[section] = fields.get(section, {}) | {rest: value} if rest else value
    return changed(Grid(), fields)


def cells_of(grid: Grid, keys: Mapping[str, Sequence[str]]) -> list[Cell]:
    """`keys` lists, for each model, the varied settings that it has."""
    cells = [
        Cell(speaker, model, tuple(zip(keys[model], values, strict=True)), seed)
        for speaker in grid.speakers
        for model in grid.models
        for values in itertools.product(*(grid.vary[key] for key in keys[model]))
        for seed in grid.seeds
    ]
    if not cells:
        raise SettingsError("the sweep is empty; name its speakers, as in `sweep speaker f1,m1`")
    return list({repr(cell): cell for cell in cells}.values())
