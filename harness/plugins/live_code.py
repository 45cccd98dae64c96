"""A hash of a class as it is in memory, with all that its methods use of their globals."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.plugins.imports import imports_of
from harness.plugins.local_files import file_digest, is_local

PLAIN = bool | int | float | complex | str | bytes | None


def live_digest(model: type) -> str:
    digest = hashlib.sha256()
    # The objects themselves are kept, since the id of a freed one would be used again.
    seen: dict[int, tuple[int, object]] = {}
    waiting: list[object] = [model]
    while waiting:
        value = waiting.pop()
        if isinstance(value, PLAIN):
            digest.update(repr(value).encode(errors="backslashreplace") + b"\0")
        elif id(value) in seen and not isinstance(value, tuple):
            digest.update(b"seen %d\0" % seen[id(value)][0])
        else:
            if not isinstance(value, tuple):  # whether equal tuples are one object is chance
                seen[id(value)] = (len(seen), value)
            waiting += [type(value).__name__, *_parts(value, model.__module__)]
    return digest.hexdigest()


def _parts(value: Any, module: str) -> list[object]:
    if isinstance(value, ModuleType):
        return [value.__name__, *_local_digests(value.__name__)]
    if isinstance(value, type | FunctionType):
        if value.__module__ not in (module, "__main__"):
            return [value.__module__, value.__qualname__, *_local_digests(value.__module__)]
        return _class_parts(value) if isinstance(value, type) else _function_parts(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, Tensor):
        entries = value.detach().cpu().to_dense().flatten().view(torch.uint8)
        return [entries.numpy(), tuple(value.shape), str(value.dtype)]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, list | tuple):
        return list(value)
    return _object_parts(value)


def _class_parts(value: type) -> list[object]:
    members = vars(value).items()
    kept = [item for item in members if callable(item[1]) or not item[0].startswith("__")]
    return [value.__qualname__, *value.__bases__, *kept]


def _function_parts(value: FunctionType) -> list[object]:
    used = [value.__globals__.get(name) for name in _global_names(value.__code__)]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed]


def _object_parts(value: Any) -> list[object]:
    """What pickle would keep of it, which covers configurations and `functools.partial`."""
    if wrapped := getattr(type(value), "__get__", None) and getattr(value, "__wrapped__", None):
        return [wrapped]  # a class method, a static method or a cached function
    try:
        state = value.__reduce_ex__(2)
    except Exception:
        return []
    parts = [state] if isinstance(state, str) else state
    return [list(part) if isinstance(part, Iterator) else part for part in parts]


def _global_names(code: CodeType) -> Iterator[str]:
    steps = dis.get_instructions(code)
    yield from (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _local_digests(module: str) -> list[str]:
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__") or ""
    if not file.endswith(".py") or not is_local(path := Path(file).resolve()):
        return []
    return sorted(map(file_digest, imports_of(path, module)[0]))
