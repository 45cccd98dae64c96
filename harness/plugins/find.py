"""Turns `gcn`, `my_file.py:MyNet` or `package.module:Class` into a class."""

import hashlib
import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType

from harness.errors import InputError, unknown
from harness.model import Model
from harness.plugins.builtin import ROOT, builtin_modules

# A class travels to the workers as it is. A string is looked up again there.
ModelSpec = str | type[Model]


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


def find_model(spec: ModelSpec) -> type[Model]:
    """Raises InputError for a wrong name. Anything else was raised by the model's own code."""
    name = model_name(spec)
    if not isinstance(spec, str):
        return spec
    location = spec.rpartition(":")[0]
    module = _import(location or builtin_modules()[name])
    classes = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }
    if not location:
        return next(found for found in classes.values() if issubclass(found, Model))
    if not hasattr(module, name):
        raise unknown("class", name, classes, f" in {location}")
    return _require_model(getattr(module, name), name)


def own_traceback(error: BaseException) -> str:
    """The traceback from the first frame of the model's code on."""
    summary = traceback.TracebackException.from_exception(error)
    frames = list(summary.stack)
    ours = (str(ROOT / "harness"), "<frozen", *(str(_folder_of(name)) for name in _RELAYS))
    while frames and frames[0].filename.startswith(ours):
        frames.pop(0)
    if frames or isinstance(error, SyntaxError):
        summary.stack = traceback.StackSummary.from_list(frames)
    return "".join(summary.format()).rstrip()


_RELAYS = ("torch", "importlib")


def _folder_of(package: str) -> Path:
    return Path(str(sys.modules[package].__file__)).parent


def _require_model(candidate: object, name: str) -> type[Model]:
    if not (isinstance(candidate, type) and issubclass(candidate, Model)):
        raise InputError(
            f"{name} is not a subclass of harness.model.Model; wrap a plain PyG module in a "
            "PyGModel and give that class (see docs/own-model.md)"
        )
    return candidate


def _import(location: str) -> ModuleType:
    if location.endswith(".py"):
        return _import_file(Path(location).expanduser().resolve())
    try:
        return importlib.import_module(location)
    except ModuleNotFoundError as error:
        if not f"{location}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"there is no module {location!r}; install it, or give a file as in my_file.py:MyNet"
        ) from None


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"there is no model file {path}; check the path")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the files that it imports from beside it
    module = ModuleType(f"_own_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Compiled afresh: cached bytecode misses a same-length edit made within one second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
