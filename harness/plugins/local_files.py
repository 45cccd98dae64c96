"""Which files are the user's own, and which of them a model opens."""

import hashlib
import os
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from harness.plugins.builtin import ROOT

OUR_FOLDERS = [ROOT / name for name in ("harness", "heterpos", "baselines", "reports", "studies")]
SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
_WATCHER: ContextVar["Watcher | None"] = ContextVar("watcher", default=None)


def is_local(path: Path) -> bool:
    """False for the files of Python, of the system, of installed packages and of the harness."""
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not installed and not any(map(path.is_relative_to, _foreign_folders()))


def file_digest(path: Path) -> str:
    """Empty for a file that cannot be read, so that its absence is a state like any other."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return ""


class Watcher:
    """Notes the files that Python code opens. Compiled readers, such as h5py's, go unseen."""

    def __init__(self) -> None:
        self._since = time.time()
        self._read: set[str] = set()
        self._written: set[str] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        token = _WATCHER.set(self)
        try:
            yield
        finally:
            _WATCHER.reset(token)

    def note(self, name: str, flags: int) -> None:
        (self._written if flags & (os.O_WRONLY | os.O_RDWR) else self._read).add(name)

    def inputs(self) -> set[Path]:
        """The local files that were read, less those that the model itself has written."""
        found = set()
        for name in self._read - self._written:
            with suppress(OSError, ValueError):
                path = Path(source_from_cache(name) if name.endswith(".pyc") else name).resolve()
                if is_local(path) and path.is_file():
                    found |= set() if self._since < path.stat().st_mtime <= time.time() else {path}
        return found


@cache
def _foreign_folders() -> list[Path]:
    python = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib")]
    return [path.resolve() for path in (*map(Path, [*python, *SYSTEM_FOLDERS]), *OUR_FOLDERS)]


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (watcher := _WATCHER.get()) and not isinstance(arguments[0], int):
            watcher.note(str(Path(os.fsdecode(arguments[0])).absolute()), arguments[2])

    sys.addaudithook(hook)
