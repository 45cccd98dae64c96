"""Turns `gcn`, `my_file.py:MyNet` or `package.module:Class` into a class."""

import hashlib
import importlib
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from harness.errors import InputError, unknown
from harness.model import Model
from harness.model.base import BaseMethod, Method
from harness.plugins.builtin import builtin_modules
from harness.plugins.scope import Scope

# A class travels to the workers as it is. A string is looked up again there.
ModelSpec = str | type[BaseMethod]
# Python imports a module once, so what its import read and set must be remembered with it.
_MODULE_SCOPES: dict[str, Scope] = {}


def model_name(spec: ModelSpec) -> str:
    """The name of a model's table row, found without importing it."""
    if not isinstance(spec, str):
        return _require_model(spec, getattr(spec, "__name__", type(spec).__name__)).__name__
    location, _, name = spec.rpartition(":")
    if not location and spec.endswith(".py"):
        raise InputError(f"name the class too, as in {spec}:MyNet")
    if not location and name not in builtin_modules():
        raise unknown("model", name, builtin_modules())
    return name


@dataclass(frozen=True)
class Loaded:
    """A model's class. A user's own has a scope, in which its code must run."""

    model: type[BaseMethod]
    scope: Scope | None

    def active(self) -> AbstractContextManager[None]:
        return self.scope.active() if self.scope else nullcontext()


def load_model(spec: ModelSpec) -> Loaded:
    """Raises InputError for a wrong name. Anything else was raised by the model's own code."""
    name = model_name(spec)
    if not isinstance(spec, str):
        return Loaded(spec, None if builtin_name(spec) else Scope())
    location = spec.rpartition(":")[0]
    if not location:
        return Loaded(_class_in(importlib.import_module(builtin_modules()[name]), name, ""), None)
    if not location.endswith(".py"):
        scope = _MODULE_SCOPES.setdefault(location, Scope())
        with scope.active():
            return Loaded(_class_in(_import_module(location), name, location), scope)
    path = Path(location).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"there is no model file {path}; check the path")
    scope = Scope(path.parent)
    with scope.active():
        return Loaded(_class_in(_import_file(path), name, location), scope)


def find_model(spec: ModelSpec) -> type[BaseMethod]:
    return load_model(spec).model


def builtin_name(model: type) -> str | None:
    return next((n for n, module in builtin_modules().items() if module == model.__module__), None)


def _class_in(module: ModuleType, name: str, location: str) -> type[BaseMethod]:
    classes = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }
    if not location:
        return next(found for found in classes.values() if issubclass(found, BaseMethod))
    if not hasattr(module, name):
        raise unknown("class", name, classes, f" in {location}")
    return _require_model(getattr(module, name), name)


def _require_model(candidate: object, name: str) -> type[BaseMethod]:
    if not (isinstance(candidate, type) and issubclass(candidate, Model | Method)):
        raise InputError(
            f"{name} is not a subclass of harness.model.Model or Method; wrap a plain PyG module "
            "in a PyGModel and give that class (see docs/own-model.md)"
        )
    return candidate


def _import_module(location: str) -> ModuleType:
    try:
        return importlib.import_module(location)
    except ModuleNotFoundError as error:
        if not f"{location}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"there is no module {location!r}; install it, or give a file as in my_file.py:MyNet"
        ) from None


def _import_file(path: Path) -> ModuleType:
    module = ModuleType(f"_own_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Compiled afresh: cached bytecode misses a same-length edit made within one second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
