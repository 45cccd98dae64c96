"""What a search may try for a model or an encoding."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, get_args

from harness.errors import InputError, InterfaceError, unknown
from harness.model import Choice, LogUniform, NodeEncoding, When
from harness.model.base import BaseMethod
from harness.model.graph import Edges, Features
from harness.model.plug_in import PlugIn
from harness.model.space import Range, Settings, Space
from harness.plugins.settings import default_settings, pin
from harness.study.protocol import Spaces

COMMON_SPACE: Space = {
    "lr": LogUniform(5e-4, 5e-2),
    "weight_decay": LogUniform(1e-6, 1e-2, or_zero=True),
    "edges": Choice(*get_args(Edges)),
    "features": Choice(*get_args(Features)),
}
NODE_ENCODING_SPACE: Space = {"strength": Choice(0.25, 1.0, 4.0)}
FULL_COMMON_SPACE: Space = {
    "lr": LogUniform(3e-5, 0.1),
    "weight_decay": LogUniform(1e-8, 0.1, or_zero=True),
}


def search_space(
    model: type[PlugIn], pinned: Mapping[str, Any], directed: bool, spaces: Spaces = "laptop"
) -> Space:
    """What is left to tune. On an undirected graph, direction would only waste trials."""
    defaults, full = default_settings(model), spaces == "full"
    space = {name: each for name, each in _common_space(model, full).items() if name in defaults}
    space |= dict(model.space) | (dict(model.full_space) if full else {})
    _check_ranges(model.__name__, space, defaults)
    fixed = set(pinned) if directed else {*pinned, "edges"}
    space = {name: values for name, values in space.items() if name not in fixed}
    return _without_ruled_out(space, defaults | dict(pinned))


def _common_space(plug_in: type[PlugIn], full: bool) -> Space:
    if issubclass(plug_in, BaseMethod):
        return COMMON_SPACE | (FULL_COMMON_SPACE if full else {})
    return NODE_ENCODING_SPACE if issubclass(plug_in, NodeEncoding) else {}


def _without_ruled_out(space: Space, settings: Settings) -> Space:
    """Settle each condition on a setting that is not searched, which holds always or never."""
    for name, values in space.items():
        if isinstance(values, When) and values.setting not in space:
            rest = {other: each for other, each in space.items() if other != name}
            applies = values.applies(settings)
            return _without_ruled_out(space | {name: values.values} if applies else rest, settings)
    return space


def first_trials(model: type[PlugIn], pinned: Mapping[str, Any]) -> list[Settings]:
    """The model's `try_first`, as whole settings. What a suite pins stays pinned."""
    where, changes = f"try_first of {model.__name__}", model.try_first
    if not isinstance(changes, list | tuple) or not all(isinstance(c, dict) for c in changes):
        raise InterfaceError(f'{where} must be a list of dicts, as in [{{"lr": 0.001}}]')
    try:
        return [pin(model, {**change, **pinned}, where) for change in changes]
    except InputError as error:
        raise InterfaceError(error) from None


def check_declarations(model: type[PlugIn]) -> None:
    """Raises InterfaceError for a fault in the settings, spaces or first trials."""
    for spaces in get_args(Spaces):
        search_space(model, {}, True, spaces)
    first_trials(model, {})


def _check_ranges(model: str, space: Space, defaults: Settings) -> None:
    for name, values in space.items():
        if not isinstance(values, Range):
            raise InterfaceError(
                f"the space of {model} gives {values!r} for {name!r}; "
                "use Choice, Integer, Uniform, LogUniform or When from harness.model"
            )
        if isinstance(values, When) and values.setting not in defaults:
            raise InterfaceError(
                unknown("setting", values.setting, defaults, f" in When of {model}")
            )
    conditions = {name: [each.setting] for name, each in space.items() if isinstance(each, When)}
    try:
        TopologicalSorter(conditions).prepare()
    except CycleError as error:
        circle = ", ".join(dict.fromkeys(error.args[1]))
        raise InterfaceError(f"in the space of {model}, {circle} depends on itself") from None
