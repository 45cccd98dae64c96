"""What makes two models the same one, whose fits may be reused.

A built-in model is known by its declared revision, and a user's own by its content.
"""

import ast
import sys
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from harness.model.plug_in import PlugIn
from harness.plugins.builtin import builtin_modules
from harness.plugins.find import Loaded, Spec, builtin_name, load
from harness.plugins.imports import imports_of
from harness.plugins.live_code import live_digest
from harness.plugins.local_files import file_digest
from harness.results.records import digest


def identity(spec: Spec, loaded: Loaded[PlugIn]) -> str:
    model = loaded.plug_in
    if name := builtin_name(model):
        return f"{name}@{model.revision}"
    with loaded.active():
        parts: list[Any] = [model.__name__, PlugIn.revision]
        # A class that was given as an object may differ from any file, as after a notebook edit.
        parts += [] if isinstance(spec, str) else [live_digest(model)]
        if path := _file_of(model):
            files, modules = imports_of(path, model.__module__)
            parts += [_without_other_models(path, model), sorted(map(file_digest, files - {path}))]
            parts += _revisions_of(modules)
    return digest(*parts)


def _file_of(model: type[PlugIn]) -> Path | None:
    """Return the class's file, or None if a notebook, script or function made it.

    Needs its scope.
    """
    file = getattr(sys.modules.get(model.__module__), "__file__", None)
    if file is None or model.__module__ == "__main__" or "<locals>" in model.__qualname__:
        return None
    return Path(file).resolve()


def source_files(loaded: Loaded[PlugIn]) -> tuple[Path | None, frozenset[Path]]:
    """The file of a user's model, and all the files that it is known by."""
    with loaded.active():
        path = _file_of(loaded.plug_in) if loaded.scope else None
        return path, frozenset(imports_of(path, loaded.plug_in.__module__)[0] if path else ())


def _revisions_of(modules: set[str]) -> list[int]:
    """Return the revisions of the built-in plug-ins that a user's own is made from."""
    used = [name for name, module in builtin_modules().items() if module in modules]
    if "heterpos" in modules:
        used.append("mpformer")
    encodings = [name for name, module in builtin_modules("encoding").items() if module in modules]
    found = [*(load(name, "model") for name in used), *(load(n, "encoding") for n in encodings)]
    return [each.plug_in.revision for each in found]


def _without_other_models(path: Path, model: type[PlugIn]) -> str:
    """The file's text less the models that nothing in it names, whose edits cannot matter."""
    text = decode_source(path.read_bytes())
    lines, tree = text.split("\n"), ast.parse(text)
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {model.__name__}
    for node in reversed(tree.body):
        if isinstance(node, ast.ClassDef) and node.name not in named:
            other = getattr(sys.modules[model.__module__], node.name, None)
            if isinstance(other, type) and issubclass(other, PlugIn):
                del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(line for line in lines if line.strip())
