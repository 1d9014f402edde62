"""How a layer finds what it does differently for MRI, for EMA, or for any other kind of target."""

import importlib
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import cast

from mri_inv.core.errors import SettingsError

Kind = str
"""The name of a kind of target, as `--target` takes it."""

DEFAULT_KIND = "mri"


class PerKind[Value]:
    """A layer's class for each kind, and the `default` for a kind that needs none of its own.

    A module in `package` is named after the kind that it registers, and is imported on first use.
    """

    def __init__(self, package: ModuleType, default: Value | None = None) -> None:
        names = (module.name for module in pkgutil.iter_modules(package.__path__))
        self._modules = {name: f"{package.__name__}.{name}" for name in names}
        self._registered: dict[Kind, Value] = {}
        self._default = default

    @property
    def kinds(self) -> list[Kind]:
        """The default kind first, and then by name."""
        known = {*self._modules, *self._registered}
        return sorted(known, key=lambda kind: (kind != DEFAULT_KIND, kind))

    def register[Registered](self, kind: Kind) -> Callable[[Registered], Registered]:
        """A decorator for the class or function that serves `kind`."""

        def add(value: Registered) -> Registered:
            self._registered[kind] = cast(Value, value)
            return value

        return add

    def __getitem__(self, kind: Kind) -> Value:
        if kind not in self._registered and kind in self._modules:
            importlib.import_module(self._modules[kind])
        if (value := self._registered.get(kind, self._default)) is None:
            raise SettingsError(
                f"this cannot be done for {kind}; use a target among {', '.join(self.kinds)}"
            )
        return value
