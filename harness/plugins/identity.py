"""What makes two models the same one, whose fits may be reused.

A built-in model is known by its declared revision, and a user's own by its content.
"""

import ast
import json
import sys
from collections.abc import Iterable
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from harness.model.base import BaseMethod
from harness.model.space import Settings
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import Loaded, ModelSpec, builtin_name, find_model
from harness.plugins.imports import imports_of
from harness.plugins.live_code import live_digest
from harness.plugins.local_files import file_digest
from harness.plugins.settings import default_settings
from harness.results.records import digest


def identity(spec: ModelSpec, loaded: Loaded) -> str:
    model = loaded.model
    if name := builtin_name(model):
        first = first_revisions().get(name)
        return first["fingerprint"] if first and model.revision == 1 else f"{name}@{model.revision}"
    with loaded.active():
        parts: list[Any] = [model.__name__, BaseMethod.revision]
        # A class that was given as an object may differ from any file, as after a notebook edit.
        parts += [] if isinstance(spec, str) else [live_digest(model)]
        if path := _file_of(model):
            files, modules = imports_of(path, model.__module__)
            parts += [_without_other_models(path, model), sorted(map(file_digest, files - {path}))]
            parts += _revisions_of(modules)
    return digest(*parts)


def pinned_identity(own: str, model: type[BaseMethod], pins: Iterable[Settings]) -> str:
    """`own`, unless a row pins an option of the model that has a later revision."""
    revision = max(map(model.revision_with, pins))
    return own if revision == model.revision else f"{own}@{revision}"


def _file_of(model: type[BaseMethod]) -> Path | None:
    """None for a class from a notebook, a running script or a function. Needs its scope active."""
    file = getattr(sys.modules.get(model.__module__), "__file__", None)
    if file is None or model.__module__ == "__main__" or "<locals>" in model.__qualname__:
        return None
    return Path(file).resolve()


def source_files(loaded: Loaded) -> tuple[Path | None, frozenset[Path]]:
    """The file of a user's model, and all the files that it is known by."""
    with loaded.active():
        path = _file_of(loaded.model) if loaded.scope else None
        return path, frozenset(imports_of(path, loaded.model.__module__)[0] if path else ())


@cache
def first_revisions() -> dict[str, dict[str, Any]]:
    """Release 998faa2 knew its models by these hashes of their source, and with these settings."""
    return json.loads(Path(__file__).with_name("revision-1.json").read_text())


def _revisions_of(modules: set[str]) -> list[int]:
    """Those of the built-in models that a user's own is made from."""
    used = [name for name, module in builtin_modules().items() if module in modules]
    return [find_model(name).revision for name in used + ["mpformer"] * ("heterpos" in modules)]


def _without_other_models(path: Path, model: type[BaseMethod]) -> str:
    """The file's text less the models that nothing in it names, whose edits cannot matter."""
    text = decode_source(path.read_bytes())
    lines, tree = text.split("\n"), ast.parse(text)
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {model.__name__}
    for node in reversed(tree.body):
        if isinstance(node, ast.ClassDef) and node.name not in named:
            other = getattr(sys.modules[model.__module__], node.name, None)
            if isinstance(other, type) and issubclass(other, BaseMethod):
                del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(line for line in lines if line.strip())


def later_settings(model: type[BaseMethod]) -> set[str]:
    """The settings that a built-in model has gained since release 998faa2.

    At their defaults the model computes what it did then, so they stay out of its fits' keys.
    """
    first = first_revisions().get(builtin_name(model) or "")
    return set(default_settings(model)) - set(first["settings"]) if first else set()
