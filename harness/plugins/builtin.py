"""The built-in plug-ins are the files of a few packages. Cheap to import, for `list`."""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).parents[2]
Kind = Literal["model", "encoding"]
PACKAGES = {
    "model": ("heterpos.models", "harness.baselines"),
    "encoding": ("heterpos.encodings", "harness.baselines.encodings"),
}


def builtin_modules(kind: Kind = "model") -> dict[str, str]:
    """Each one's name and module: `acm-gcn` is `harness.baselines.acm_gcn`."""
    return {name: module for name, (module, _) in _files(kind).items()}


def builtin_descriptions(kind: Kind = "model") -> dict[str, str]:
    return {
        name: (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        for name, (_, path) in _files(kind).items()
    }


@cache
def _files(kind: Kind) -> dict[str, tuple[str, Path]]:
    return {
        path.stem.replace("_", "-"): (f"{package}.{path.stem}", path)
        for package in PACKAGES[kind]
        for path in sorted(_folder(package).glob("[!_.]*.py"))
    }


def _folder(package: str) -> Path:
    """Find a package's folder without importing it, which would import torch."""
    top, *children = package.split(".")
    spec = find_spec(top)
    assert spec and spec.submodule_search_locations
    candidates = (Path(root, *children) for root in spec.submodule_search_locations)
    return next(filter(Path.is_dir, candidates))
