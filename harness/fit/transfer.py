"""Takes what a model has learned to another graph: it is built again there, and given the state."""

from collections.abc import Collection
from typing import Any, TypeGuard

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from harness.errors import Declined
from harness.model import Method, Model
from harness.model.base import ENCODING_MODULE, BaseMethod
from harness.model.columns import LearnedColumns
from harness.results.weights import Weights

State = dict[str, Any]
FITS_ONE_GRAPH = "it fits itself to one graph, and has no state_dict to take to another"


def can_transfer(model: type[BaseMethod]) -> bool:
    return not issubclass(model, Method) or model.state_dict is not Method.state_dict


def state_of(model: BaseMethod) -> State:
    assert isinstance(model, Model | Method)
    if (state := model.state_dict()) is None:
        raise Declined(FITS_ONE_GRAPH)
    return {name: value for name, value in state.items() if not is_lazy(value)}


def graph_bound(model: BaseMethod, state: State) -> set[str]:
    """The buffers that have another shape on this model's graph, and so describe their own graph.

    Raises Declined for such a weight.
    """
    if not isinstance(model, Model):
        return set()
    weights = dict(model.named_parameters(remove_duplicate=False))
    bound = set()
    for name, own in model.state_dict(keep_vars=True).items():
        given = state.get(name)
        if isinstance(own, Tensor) and isinstance(given, Tensor) and not is_lazy(own):
            if own.shape != given.shape and name in weights:
                raise Declined(
                    f"its weight {name} has a size that depends on the graph, as with a weight for "
                    "each node, so it cannot score nodes that it has not seen"
                )
            if own.shape != given.shape:
                bound.add(name)
    return bound


def load_into(model: BaseMethod, state: State, bound: Collection[str] = ()) -> None:
    if isinstance(model, Model):
        own = {*bound, *graph_bound(model, state)}
        model.load_state_dict({k: v for k, v in state.items() if k not in own}, strict=False)
    else:
        assert isinstance(model, Method)
        model.load_state_dict(state)


def reads_labels(model: BaseMethod) -> TypeGuard[Model]:
    return isinstance(model, Model) and type(model).receive_labels is not Model.receive_labels


def give_labels(model: BaseMethod, nodes: np.ndarray, labels: np.ndarray) -> None:
    if reads_labels(model):
        model.graph.inputs.private = True
        tensors = (
            torch.tensor(x, dtype=torch.long, device=model.graph.device) for x in (nodes, labels)
        )
        model.receive_labels(*tensors)


def update_columns(model: Model) -> None:
    """Recompute a learned node encoding, which must be done before each pass."""
    if isinstance(encoding := getattr(model, ENCODING_MODULE, None), LearnedColumns):
        encoding.update()


def as_weights(state: State, code: list[str]) -> Weights:
    weights = Weights(code, {}, {})
    for name, value in state.items():
        if isinstance(value, Tensor) and value.layout == torch.strided:
            value = value.detach().cpu()
            weights.arrays[name] = (
                value.float() if value.dtype == torch.bfloat16 else value
            ).numpy()
        elif isinstance(value, np.ndarray):
            weights.arrays[name] = value
        elif not isinstance(value, Tensor):  # a sparse buffer is a graph's, and is built again
            weights.others[name] = value
    return weights


def as_state(weights: Weights, model: BaseMethod) -> State:
    """A network gets tensors, and a method NumPy's arrays."""
    convert = torch.as_tensor if isinstance(model, Model) else np.asarray
    return {name: convert(array) for name, array in weights.arrays.items()} | weights.others
