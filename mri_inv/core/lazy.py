"""A sequence whose items stay on disk until they are asked for."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import overload


class Lazy[Item](Sequence[Item]):
    """Calls an item's loader each time that the item is read, and keeps nothing."""

    def __init__(self, loaders: Iterable[Callable[[], Item]]) -> None:
        self._loaders = list(loaders)

    def __len__(self) -> int:
        return len(self._loaders)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Lazy[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Lazy[Item]:
        return Lazy(self._loaders[index]) if isinstance(index, slice) else self._loaders[index]()

    def __add__(self, other: Sequence[Item]) -> Lazy[Item]:
        return joined(self, other)


def joined[Item](*parts: Sequence[Item]) -> Lazy[Item]:
    """The parts one after another, without reading any."""
    return Lazy(partial(part.__getitem__, index) for part in parts for index in range(len(part)))


def mapped[Item](change: Callable[[Item], Item], items: Sequence[Item]) -> Lazy[Item]:
    """`change` of each item, done when that is read."""

    def load(index: int) -> Item:
        return change(items[index])

    return Lazy(partial(load, index) for index in range(len(items)))
