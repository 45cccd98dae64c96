"""Sees which of the user's own data files some code reads, such as a configuration."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from harness.files import portable
from harness.plugins.local_files import file_digest, is_local

# Code is known by its source, and the rest of these are no one's settings.
NOT_DATA = (".py", ".pyc", ".so", ".nbi", ".nbc")
_watchers: list[set[str]] = []


@contextmanager
def files_read() -> Iterator[dict[str, str]]:
    """The dictionary gets each file's hash at the end."""
    _add_hook()
    _watchers.append(opened := set[str]())
    try:
        yield (hashes := dict[str, str]())
    finally:
        _watchers.pop()
    for path in sorted(Path(name).resolve() for name in opened):
        if path.suffix not in NOT_DATA and path.is_file() and is_local(path):
            hashes[portable(Path(os.path.relpath(path))).as_posix()] = file_digest(path)


@cache
def _add_hook() -> None:
    """Install the audit hook, only once, since Python has no way to remove one."""

    def see(event: str, arguments: tuple[Any, ...]) -> None:
        if _watchers and event == "open" and not isinstance(arguments[0], int):
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            _watchers[-1].update([] if is_written else [os.fsdecode(arguments[0])])

    sys.addaudithook(see)
