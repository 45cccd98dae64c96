"""What a model has learned, in a form that can be stored and given to another build of it."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from harness.errors import Declined
from harness.model import Method, Model
from harness.model.base import ENCODING_MODULE, BaseMethod
from harness.model.columns import LearnedColumns
from harness.model.input_cache import Fitted
from harness.results.weights import Weights
from harness.targets import Target

State = dict[str, Any]
FITS_ONE_GRAPH = "it fits itself to one graph, and has no state_dict to take to another"


def can_transfer(model: type[BaseMethod]) -> bool:
    return not issubclass(model, Method) or model.state_dict is not Method.state_dict


def state_of(model: BaseMethod) -> State:
    assert isinstance(model, Model | Method)
    if (state := model.state_dict()) is None:
        raise Declined(FITS_ONE_GRAPH)
    return {name: value for name, value in state.items() if not is_lazy(value)}


def load_into(model: BaseMethod, state: State) -> None:
    if isinstance(model, Model):
        model.load_state_dict(state, strict=False)
    else:
        assert isinstance(model, Method)
        model.load_state_dict(state)


def reads_labels(model: BaseMethod) -> bool:
    return type(model).receive_labels is not BaseMethod.receive_labels


def give_labels(model: BaseMethod, nodes: np.ndarray, labels: np.ndarray) -> None:
    if reads_labels(model):
        model.graph.inputs.private = True
        device = model.graph.device
        model.receive_labels(
            torch.tensor(nodes, device=device).long(), torch.tensor(labels).to(device)
        )


def update_columns(model: Model) -> None:
    """Recompute a learned node encoding, which must be done before each pass."""
    if isinstance(encoding := getattr(model, ENCODING_MODULE, None), LearnedColumns):
        encoding.update()


def as_weights(state: State, code: list[str], fitted: Fitted, target: Target) -> Weights:
    weights = Weights(code, {}, {}, fitted, asdict(target))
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


def as_state(weights: Weights, model: type[BaseMethod]) -> State:
    """Convert stored weights to tensors for a network, or to NumPy's arrays for a method."""
    convert = torch.as_tensor if issubclass(model, Model) else np.asarray
    return {name: convert(array) for name, array in weights.arrays.items()} | weights.others
