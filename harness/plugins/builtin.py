"""The built-in models are the files of two packages. Cheap to import, for `list`."""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("heterpos.models", "harness.baselines")


def builtin_modules() -> dict[str, str]:
    """Each model's name and module: `acm-gcn` is `harness.baselines.acm_gcn`."""
    return {name: module for name, (module, _) in _files().items()}


def builtin_descriptions() -> dict[str, str]:
    return {
        name: (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        for name, (_, path) in _files().items()
    }


@cache
def _files() -> dict[str, tuple[str, Path]]:
    return {
        path.stem.replace("_", "-"): (f"{package}.{path.stem}", path)
        for package in PACKAGES
        for path in sorted(_folder(package).glob("[!_.]*.py"))
    }


def _folder(package: str) -> Path:
    """Found without importing the package, which would import torch."""
    top, child = package.split(".")
    spec = find_spec(top)
    assert spec and spec.submodule_search_locations
    return next(filter(Path.is_dir, (Path(p, child) for p in spec.submodule_search_locations)))
