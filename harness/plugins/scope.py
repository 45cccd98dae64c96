"""Keeps what a user's model imports and sets from every other model in the process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.plugins.local_files import is_local
from harness.plugins.switches import read_switches, set_switches


class Scope:
    """Run all of a model's code, from its import on, while its scope is `active`.

    Given the `folder` of a model file, it imports as a script in that folder would. Two projects
    can then each have a `layers.py`, and an edited one is imported afresh by the next scope.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._path = [str(folder), *sys.path]
        self._modules: dict[str, ModuleType] = {}
        self._switches: list[Any] | None = None  # as the model's import left them

    @contextmanager
    def active(self) -> Iterator[None]:
        outer = read_switches()
        set_switches(self._switches or outer)
        try:
            with self._own_imports():
                yield
        finally:
            self._switches = self._switches or read_switches()
            set_switches(outer)

    @contextmanager
    def _own_imports(self) -> Iterator[None]:
        if self.folder is None:
            yield
            return
        outer_path = sys.path.copy()
        beside = {path.stem for path in self.folder.iterdir()} - {"__main__"}
        rivals = {name for name in beside & sys.modules.keys() if _folder_of(name)}
        hidden = _remove(rivals | self._modules.keys())
        known = set(sys.modules)
        sys.path[:] = self._path
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            self._path = sys.path.copy()
            folders = {self.folder, *(Path(p).resolve() for p in sys.path if p not in outer_path)}
            new = (name for name in sys.modules.keys() - known if "." not in name)
            self._modules = _remove({name for name in new if _folder_of(name) in folders})
            sys.path[:] = outer_path
            sys.modules.update(hidden)
            for module in self._modules.values():
                # Cached bytecode misses an edit of the same length made within one second.
                with suppress(OSError):
                    Path(vars(module).get("__cached__") or "").unlink()


def _folder_of(name: str) -> Path | None:
    """The folder that a top-level module was imported from, if it is one of the user's own."""
    names = getattr(sys.modules[name], "__dict__", {})
    place = next(iter(names.get("__path__", ())), names.get("__file__"))
    return Path(place).resolve().parent if place and is_local(Path(place).resolve()) else None


def _remove(packages: set[str]) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}
