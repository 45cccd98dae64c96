"""Finds out from a module's signature which of a graph's tensors it takes."""

import inspect
from inspect import Parameter
from itertools import takewhile

from torch import nn

from harness.errors import InterfaceError

ADJACENCIES = ("adj", "adj_t")
NAMED_INPUTS = ("x", "edge_index", "edge_weight", *ADJACENCIES, "batch")
NAMES_OF_DATA = ("data", "batch", "graph")


def inputs_of(module: nn.Module, has_edge_weights: bool) -> tuple[list[str], dict[str, str]]:
    """The inputs to pass in order, and those to pass by name."""
    module = getattr(module, "_orig_mod", module)  # what torch.compile has wrapped
    try:
        parameters = list(inspect.signature(getattr(module, "forward", module)).parameters.values())
    except ValueError:  # a scripted module may have no signature
        return ["x", "edge_index"], {}
    if any(each.kind is each.VAR_POSITIONAL for each in parameters[:2]):
        return ["x", "edge_index"], {}
    parameters = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    ordered = [each for each in parameters if each.kind is not each.KEYWORD_ONLY]
    required = [each.name for each in parameters if each.default is each.empty]
    if len(required) == 1 and (len(ordered) == 1 or required[0] in NAMES_OF_DATA):
        return ["x" if required[0] in ("x", "input") else "data"], {}
    # PyG's GAT, GIN and GraphSAGE models accept weights, and say that they ignore them.
    gets_weights = has_edge_weights and getattr(module, "supports_edge_weight", True)
    roles: dict[str, str] = {}
    for position, parameter in enumerate(parameters):
        role = _role(position, parameter, {each.name for each in parameters})
        has_edges = any(each in ("edge_index", *ADJACENCIES) for each in roles.values())
        is_optional = parameter.name not in required
        is_spare = role in (None, "batch") or (role == "edge_weight" and not gets_weights)
        if is_optional and (is_spare or (role in ADJACENCIES and has_edges)):
            continue
        if role is None:
            raise InterfaceError(
                f"the module's forward needs {parameter.name!r}; give it a default, or take (data) "
                f"or any of {', '.join(NAMED_INPUTS)}"
            )
        roles[parameter.name] = role
    leading = [each.name for each in takewhile(lambda each: each.name in roles, ordered)]
    return [roles[name] for name in leading], {k: v for k, v in roles.items() if k not in leading}


def _role(position: int, parameter: Parameter, names: set[str]) -> str | None:
    """Say what an argument expects.

    Under an unknown name, the first is features, the second edges.
    """
    if parameter.name in NAMED_INPUTS:
        return parameter.name
    if position == 0 and "x" not in names:
        return "x"
    takes_a_tensor = parameter.default is None or parameter.default is parameter.empty
    if position == 1 and takes_a_tensor and "edge_index" not in names:
        return "edge_index"
    return None
