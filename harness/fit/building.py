"""Builds a model on its graph, or again on a later graph, where it is given what it has learned."""

from dataclasses import replace

import numpy as np
from torch import Tensor
from torch.nn.parameter import is_lazy

from harness.errors import Declined
from harness.fit.memory import memory_limit
from harness.fit.transfer import FITS_ONE_GRAPH, State, can_transfer, state_of
from harness.model import Graph, Model
from harness.model.base import BaseMethod
from harness.model.randomness import own_streams
from harness.model.space import Settings
from harness.plugins.pairs import LoadedPair, Pair


def refusal(pair: Pair, graph: Graph, settings: Settings) -> str | None:
    if reason := pair.declines(graph, settings):
        return reason
    needed, limit = pair.memory(graph, settings), memory_limit(graph.device)
    if needed > limit:
        return (
            f"needs about {needed / 1e9:.3g} GB, over the limit of {limit / 1e9:.3g} GB; a suite "
            "can pin settings that need less"
        )
    return None


def rebuilt(
    loaded: LoadedPair, graph: Graph, settings: Settings, seed: int, state: State
) -> BaseMethod:
    """Build the model again, to load `state` into.

    Buffers that describe the graph leave `state`.
    """

    def built_on(graph: Graph) -> BaseMethod:
        # Its draws stay apart, so that the hidden nodes cannot change the training's.
        with own_streams(seed):
            return loaded.pair.build(graph.isolated() if loaded.is_users_own else graph, settings)

    if not can_transfer(loaded.pair.model):
        raise Declined(FITS_ONE_GRAPH)
    if reason := refusal(loaded.pair, graph, settings):
        raise Declined(reason)
    model, earlier = built_on(graph), graph.earlier
    if not isinstance(model, Model) or earlier is None:
        return model
    bound = _other_shapes(model, state)
    weights = dict(model.named_parameters(remove_duplicate=False))
    # A size may equal the old graph's by chance. Then only a build with a node less shows it.
    if graph.num_nodes == earlier.nodes or (loaded.is_users_own and state.keys() - weights.keys()):
        bound |= _other_shapes(model, state_of(built_on(_less_one_node(graph))))
    for name in sorted(bound):
        if name not in weights:
            owner, _, own_name = name.rpartition(".")
            buffer = model.get_buffer(name)
            model.get_submodule(owner).register_buffer(own_name, buffer, persistent=False)
        elif not earlier.has_the_nodes_of(graph.num_nodes):
            raise Declined(
                f"its weight {name} has a size that depends on the graph, as with a weight for "
                "each node, so it cannot score nodes that it has not seen"
            )
    return model


def _other_shapes(model: Model, state: State) -> set[str]:
    return {
        name
        for name, own in model.state_dict(keep_vars=True).items()
        if isinstance(own, Tensor) and not is_lazy(own)
        if isinstance(given := state.get(name), Tensor) and given.shape != own.shape
    }


def _less_one_node(graph: Graph) -> Graph:
    links = graph.stored_links
    kept = np.delete(np.arange(graph.num_nodes), np.diff(links.indptr).argmax())
    return replace(
        graph.uncached(),
        stored_features=graph.stored_features[kept],
        stored_links=links[kept][:, kept],
        stored_weights=None,
        earlier=None,
    )
