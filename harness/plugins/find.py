"""Turns `gcn`, `my_file.py:MyNet` or `package.module:Class` into a model or an encoding."""

import importlib
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

from harness.errors import InputError, unknown
from harness.model import Method, Model, NodeEncoding, PairEncoding, TokenEncoding
from harness.model.base import BaseMethod
from harness.model.plug_in import PlugIn
from harness.model.position import Encoding
from harness.plugins.builtin import Kind, builtin_modules
from harness.plugins.scope import Scope
from harness.user_functions import import_file

# A class travels to the workers as it is. A string is looked up again there.
ModelSpec = str | type[BaseMethod]
EncodingSpec = str | type[Encoding]
Spec = str | type[PlugIn]
Found = TypeVar("Found", bound=PlugIn, covariant=True)

BASES = {"model": (Model, Method), "encoding": (NodeEncoding, TokenEncoding, PairEncoding)}
ADVICE = {
    "model": "wrap a plain PyG module in a PyGModel and give that class (see docs/own-model.md)",
    "encoding": "see docs/own-encoding.md",
}
# Python imports a module once, so what its import set must be remembered with it.
_MODULE_SCOPES: dict[str, Scope] = {}


def name_of(spec: Spec, kind: Kind = "model") -> str:
    """Return the name that tables use, without importing anything."""
    if not isinstance(spec, str):
        return _require_kind(spec, getattr(spec, "__name__", type(spec).__name__), kind).__name__
    location, _, name = spec.rpartition(":")
    if not location and spec.endswith(".py"):
        example = "MyNet" if kind == "model" else "MyEncoding"
        raise InputError(f"name the class too, as in {spec}:{example}")
    if not location and name not in builtin_modules(kind):
        raise unknown(kind, name, builtin_modules(kind))
    return name


@dataclass(frozen=True)
class Loaded(Generic[Found]):
    """A class. A user's own has a scope, in which its code must run."""

    plug_in: type[Found]
    scope: Scope | None

    def active(self) -> AbstractContextManager[None]:
        return self.scope.active() if self.scope else nullcontext()


def load(spec: Spec, kind: Kind) -> Loaded[Any]:
    """Import a plug-in.

    A wrong name raises InputError, and any other error is the user's code's.
    """
    name = name_of(spec, kind)
    if not isinstance(spec, str):
        return Loaded(spec, None if builtin_name(spec) else Scope())
    location = spec.rpartition(":")[0]
    if not location:
        classes = _classes_in(importlib.import_module(builtin_modules(kind)[name])).values()
        return Loaded(next(each for each in classes if issubclass(each, PlugIn)), None)
    if not location.endswith(".py"):
        scope = _MODULE_SCOPES.setdefault(location, Scope())
        with scope.active():
            return Loaded(_class_in(_import_module(location), name, location, kind), scope)
    path = Path(location).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"there is no {kind} file {path}; check the path")
    scope = Scope(path.parent)
    with scope.active():
        return Loaded(_class_in(import_file(path), name, location, kind), scope)


def find_model(spec: ModelSpec) -> type[BaseMethod]:
    return load(spec, "model").plug_in


def find_encoding(spec: EncodingSpec) -> type[Encoding]:
    return load(spec, "encoding").plug_in


def builtin_name(plug_in: type) -> str | None:
    modules = builtin_modules("encoding" if issubclass(plug_in, Encoding) else "model")
    return next((name for name, module in modules.items() if module == plug_in.__module__), None)


def _classes_in(module: ModuleType) -> dict[str, type]:
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }


def _class_in(module: ModuleType, name: str, location: str, kind: Kind) -> type[PlugIn]:
    if not hasattr(module, name):
        raise unknown("class", name, _classes_in(module), f" in {location}")
    return _require_kind(getattr(module, name), name, kind)


class WrongKind(InputError):
    pass


def _require_kind(candidate: Any, name: str, kind: Kind) -> Any:
    if not (isinstance(candidate, type) and issubclass(candidate, BASES[kind])):
        bases = " or ".join(base.__name__ for base in BASES[kind])
        raise WrongKind(f"{name} is not a subclass of harness.model.{bases}; {ADVICE[kind]}")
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
