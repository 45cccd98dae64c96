"""Imports a user's file, and finds a function in it that is named as in my_data.py:load."""

import hashlib
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.errors import InputError, unknown


def names_a_function(spec: str) -> bool:
    return spec.rpartition(":")[0].endswith(".py")


def file_and_function(spec: str) -> tuple[Path, str]:
    file, _, function = spec.rpartition(":")
    if not Path(file).expanduser().is_file():
        raise InputError(f"there is no file {file}; check the path")
    return Path(file).expanduser().resolve(), function


def function_in(spec: str) -> Callable[..., Any]:
    path, function = file_and_function(spec)
    with _as_a_script(path, function):
        names = vars(import_file(path))
    if not callable(names.get(function)):
        functions = [name for name, value in names.items() if callable(value)]
        raise unknown("function", function, functions, f" in {path.name}")
    return _as_a_script(path, function)(names[function])


def import_file(path: Path) -> ModuleType:
    module = ModuleType(f"_own_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Compiled afresh: cached bytecode misses a same-length edit made within one second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def _as_a_script(path: Path, function: str) -> Iterator[None]:
    outer = sys.path.copy()
    sys.path.insert(0, str(path.parent))
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f"{path.name}, line {lines[-1]}," if lines else path.name
        raise InputError(f"{where} raised {error!r}; mend it, so that {function}() works") from None
    finally:
        sys.path[:] = outer
