"""A plug-in's settings: their defaults, and checks on pinned values."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from torch import nn

from harness.errors import InputError, InterfaceError, unknown
from harness.model import Graph, Model, NodeEncoding, PyGModel, TokenEncoding
from harness.model.base import BaseMethod
from harness.model.graph import Edges, Features
from harness.model.plug_in import PlugIn
from harness.model.space import Settings, Value

OPTIMISER_DEFAULTS: Settings = {"lr": 0.01, "weight_decay": 5e-4}
GRAPH_DEFAULTS: Settings = {"edges": "undirected", "features": "raw"}
COMMON_TYPES: dict[str, Any] = {"edges": Edges, "features": Features}
COUNTS = ("width", "depth", "heads", "block_size")
Built = TypeVar("Built", bound=BaseMethod)


def common_defaults(plug_in: type[PlugIn]) -> Settings:
    """The settings that the harness gives to every plug-in of a kind."""
    if issubclass(plug_in, Model):
        return OPTIMISER_DEFAULTS | GRAPH_DEFAULTS
    if issubclass(plug_in, BaseMethod):
        return GRAPH_DEFAULTS.copy()
    return {"strength": 1.0} if issubclass(plug_in, NodeEncoding) else {}


def default_settings(model: type[PlugIn]) -> Settings:
    defaults = common_defaults(model)
    for parameter in _parameters(model):
        if parameter.default is parameter.empty and parameter.name not in model.defaults:
            raise InterfaceError(
                f"the setting {parameter.name!r} of {model.__name__} has no default; give it one"
            )
        defaults[parameter.name] = parameter.default
    for name in [*model.defaults, *model.space, *model.full_space]:
        if name not in defaults:
            where = f" in the space or defaults of {model.__name__}"
            raise InterfaceError(unknown("setting", name, defaults, where))
    defaults |= model.defaults
    for name, value in defaults.items():
        if not isinstance(value, Value):
            raise InterfaceError(
                f"the setting {name!r} of {model.__name__} is a {type(value).__name__}; "
                "make it a number, text, a boolean or None, which records can store"
            )
    return defaults


def pin(model: type[PlugIn], pinned: Mapping[str, Any], row: str) -> Settings:
    """The defaults with the `pinned` values in their place."""
    settings = default_settings(model)
    types = {parameter.name: parameter.annotation for parameter in _parameters(model)}
    for name, value in pinned.items():
        if name not in settings:
            raise unknown("setting", name, settings, f" for {row}")
        annotation, default = (types | COMMON_TYPES).get(name), settings[name]
        if get_origin(annotation) is Literal and value not in get_args(annotation):
            raise unknown(
                "value", str(value), map(str, get_args(annotation)), f" of {name} for {row}"
            )
        if type(default) is float and type(value) is int:
            value = float(value)
        if expected := _expectation(name, value, default):
            raise InputError(f"{name} for {row} must be {expected}, not {value!r}")
        settings[name] = value
    return settings


def build(model: type[Built], graph: Graph, settings: Settings) -> Built:
    built = cast(Any, model)(view_for(graph, settings), **arguments_for(model, settings))
    if not hasattr(built, "graph"):
        raise InterfaceError(
            f"the constructor of {model.__name__} must call super().__init__(graph)"
        )
    if isinstance(built, nn.Module):
        built.to(graph.device)
    return cast(Built, built)


def arguments_for(plug_in: type[PlugIn], settings: Settings) -> Settings:
    """Pick the settings that the constructor names, a common one such as `lr` included."""
    return {parameter.name: settings[parameter.name] for parameter in _parameters(plug_in)}


def view_for(graph: Graph, settings: Settings) -> Graph:
    return graph.view(edges=settings["edges"], features=settings["features"])


def _expectation(name: str, value: Any, default: Any) -> str | None:
    if not isinstance(value, Value) or (default is not None and type(value) is not type(default)):
        return f"of the same type as its default, {default!r}"
    if isinstance(value, int | float):
        if name in COUNTS and value < 1:
            return "1 or more"
        if name.endswith("dropout") and not 0 <= value <= 1:
            return "from 0 to 1"
        if name in ("lr", "weight_decay", "hops", "batch_size", "shell_cap") and not value >= 0:
            return "0 or more"
    return None


def _parameters(model: type[PlugIn]) -> Iterator[inspect.Parameter]:
    """The constructor's settings, following `**kwargs` into the base classes."""
    for base in model.__mro__:
        if base is nn.Module:
            return
        if base is PyGModel:
            function, leading = model.build, 3  # type: ignore[attr-defined]
        elif "__init__" in vars(base):
            function, leading = vars(base)["__init__"], 3 if issubclass(model, TokenEncoding) else 2
        else:
            continue
        parameters = list(inspect.signature(function).parameters.values())[leading:]
        yield from (p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
        if base is PyGModel or all(p.kind is not p.VAR_KEYWORD for p in parameters):
            return
