"""Follows a file's import statements, as Python would resolve them now, without running any."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from harness.plugins.local_files import is_local


def imports_of(path: Path, module: str) -> tuple[set[Path], set[str]]:
    """The files of the user's that `path` leads to, itself included, and every module named.

    An installed model's own package counts as the user's, and its neighbours do not.
    """
    package = module.partition(".")[0]
    files, modules, waiting = {path}, set[str](), [path]
    while waiting:
        for start, parts in _statements(waiting.pop()):
            if start is None:
                modules |= {parts[0], ".".join(parts)}
            for file in _files(start, parts):
                if file not in files and (start or parts[0] == package or is_local(file)):
                    files.add(file)
                    waiting.append(file)
    return files, modules


def _statements(path: Path) -> Iterator[tuple[Path | None, list[str]]]:
    """Each imported name in parts, after the folder that it is relative to, if it is."""
    with suppress(SyntaxError, IndexError):  # a file that is never really imported may be broken
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((None, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = path.parents[node.level - 1] if node.level else None
                parts = node.module.split(".") if node.module else []
                yield start, parts
                yield from ((start, [*parts, alias.name]) for alias in node.names)


def _files(start: Path | None, parts: list[str]) -> list[Path]:
    """The module's file, and the `__init__.py` of each package on the way to it."""
    candidates, folders = [], [start] if start else []
    if start is None:
        with suppress(ImportError, ValueError):
            if parts[0] != "__main__" and (spec := find_spec(parts[0])):
                candidates = [Path(spec.origin or "")]
                folders = list(map(Path, spec.submodule_search_locations or ()))
        parts = parts[1:]
    for folder in folders:
        for depth in range(len(parts) + 1):
            stem = folder.joinpath(*parts[:depth])
            candidates += [stem / "__init__.py", *([stem.with_suffix(".py")] if depth else [])]
    return [path.resolve() for path in candidates if path.suffix == ".py" and path.is_file()]
