"""Calls a user's function, named as in my_data.py:load, that returns a PyG graph."""

import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown


def names_a_function(spec: str) -> bool:
    return spec.rpartition(":")[0].endswith(".py")


def loader_name(spec: str) -> str:
    """The function's name, or the file's if the function is only called `load`."""
    file, _, function = spec.rpartition(":")
    if not Path(file).expanduser().is_file():
        raise InputError(f"there is no file {file}; check the path")
    return Path(file).stem if function == "load" else function


def call_loader(spec: str) -> Any:
    file, _, function = spec.rpartition(":")
    path, outer = Path(file).expanduser().resolve(), sys.path.copy()
    sys.path.insert(0, str(path.parent))  # as for a script in that folder
    try:
        names = runpy.run_path(str(path))
        if not callable(names.get(function)):
            functions = [name for name, value in names.items() if callable(value)]
            raise unknown("function", function, functions, f" in {file}")
        return names[function]()
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f"{file}, line {lines[-1]}," if lines else file
        raise InputError(f"{where} raised {error!r}; mend it, so that {function}() works") from None
    finally:
        sys.path[:] = outer
