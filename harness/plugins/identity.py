"""A hash of a model's code, so that an edited model is never served stale results."""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType

from harness.model import Model
from harness.plugins.builtin import ROOT, builtin_modules


def fingerprint(model: type[Model]) -> str:
    """Covers the model's file and the local files it imports, or a notebook class's own code."""
    for name, module_name in builtin_modules().items():
        if model.__module__ == module_name:
            first = json.loads(Path(__file__).with_name("revision-1.json").read_text())
            known = model.revision == 1 and name in first
            return first[name]["fingerprint"] if known else f"{name}@{model.revision}"
    module = sys.modules.get(model.__module__)
    file = getattr(module, "__file__", None)
    if file is None or model.__module__ == "__main__" or "<locals>" in model.__qualname__:
        parts = list(_live_code(model, model.__module__, set()))
    else:
        path = Path(file)
        imported = local_files(model, path) - {path}
        parts = [_without_other_models(path, model), *sorted(map(_text, imported))]
    return hashlib.sha256("\0".join([model.__name__, *parts]).encode()).hexdigest()[:16]


def local_files(model: type[Model], path: Path) -> set[Path]:
    """`path`, which defines the model, and the files of its project and ours that it imports."""
    root = path.parents[model.__module__.count(".") + (path.name == "__init__.py")]
    return _imported_files(path, root, set())


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _without_other_models(path: Path, model: type[Model]) -> str:
    """The file's text less the models that nothing in it names, whose edits cannot matter."""
    lines = _text(path).split("\n")
    tree = ast.parse(_text(path))
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {model.__name__}
    for node in reversed(tree.body):
        if isinstance(node, ast.ClassDef) and node.name not in named:
            other = getattr(sys.modules[model.__module__], node.name, None)
            if isinstance(other, type) and issubclass(other, Model):
                del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(line for line in lines if line.strip())


def _imported_files(path: Path, root: Path, found: set[Path]) -> set[Path]:
    found.add(path)
    own_package = path.relative_to(root).parts[0]
    for node in ast.walk(ast.parse(_text(path))):
        if isinstance(node, ast.Import):
            start, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = path.parents[node.level - 1] if node.level else root
            module = node.module or ""
            names = [module, *(f"{module}.{alias.name}" for alias in node.names)]
        else:
            continue
        for name in names:
            top = name.partition(".")[0]
            base = ROOT if top in ("harness", "baselines", "heterpos") and start == root else root
            # An installed model's neighbours are other people's libraries, not its own code.
            installed = root.name in ("site-packages", "dist-packages")
            if installed and start == root and top not in (own_package, "harness"):
                continue
            if name == "harness":  # its front door leads to everything, and changes no model
                continue
            stem = (base if start == root else start).joinpath(*name.split("."))
            for candidate in (stem.with_suffix(".py"), stem / "__init__.py"):
                if candidate not in found and candidate.is_file():
                    _imported_files(candidate, base, found)
    return found


def _live_code(value: object, module: str, seen: set[int]) -> Iterator[str]:
    """Describe a class that has no file of its own, with the globals that its methods use."""
    if isinstance(value, classmethod | staticmethod):
        value = value.__func__
    if isinstance(value, property):
        value = value.fget
    if isinstance(value, type | FunctionType):
        yield value.__qualname__
        if id(value) in seen:
            return
        seen.add(id(value))
        if value.__module__ != module:
            yield from _local_file_text(value.__module__)
            return
    for part in _parts_of(value):
        yield from _live_code(part, module, seen)
    if isinstance(value, frozenset | set):
        yield repr(sorted(map(repr, value)))
    elif not isinstance(value, type | FunctionType | CodeType | dict | list | tuple):
        text = repr(value)
        yield type(value).__name__ if " at 0x" in text or text.startswith("<module") else text


def _parts_of(value: object) -> list[object]:
    if isinstance(value, type):
        members = vars(value).items()
        kept = [item for item in members if callable(item[1]) or not item[0].startswith("__")]
        return [*value.__bases__, *kept]
    if isinstance(value, FunctionType):
        used = [value.__globals__.get(name) for name in _names(value.__code__)]
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
    if isinstance(value, dict):
        return list(value.items())
    return list(value) if isinstance(value, list | tuple) else []


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _local_file_text(module: str) -> list[str]:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or not file.endswith(".py") or file.startswith((sys.prefix, sys.base_prefix)):
        return []
    return [_text(Path(file))]
