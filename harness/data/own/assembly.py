"""Puts a user's graph together, with the checks that hold whatever form it came in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from harness.data.dataset import Dataset, Split
from harness.data.edge_list import EdgeList
from harness.data.leaks import follows_order
from harness.data.own.features import Features
from harness.data.reading import SettledColumns
from harness.data.schemes import USUAL_SCHEME, with_generated_splits
from harness.errors import InputError
from harness.study.columns import HOW_TO_IGNORE, Columns
from harness.study.protocol import TEMPORAL
from harness.targets import CLASSIFICATION, Target

# Those of an edge column or array that holds times, once punctuation is gone.
TIME_HEADINGS = r"t|ts|when|day|year|.*(time|times|timestamps?|date|dates)|(created|sent)(at|on)"
# As from years to Unix times, or from seconds to milliseconds.
UNIT_JUMP, SMALLEST_STAMP = 50, 1e7


def require_weights(weights: np.ndarray, at: Callable[[int], str]) -> None:
    if (faulty := ~((weights == 0) | ((weights > 1e-30) & (weights < 1e30)))).any():
        raise InputError(
            f"{at(int(faulty.argmax()))} has a weight that is missing, negative or out of range; "
            f"give a positive number, or {HOW_TO_IGNORE}"
        )


def less_zero_weights(edges: EdgeList, notes: list[str]) -> EdgeList:
    if (weights := edges.weights) is None:
        return edges
    if zeros := int((weights == 0).sum()):
        notes.append(f"edges left out for their weight of 0: {zeros}")
    return edges.where(weights > 0)


def unlabelled_graph(
    name: str,
    features: Features,
    edges: EdgeList,
    orders: Iterable[np.ndarray],
    columns: Columns,
    notes: list[str],
) -> Dataset:
    """Build the graph. `orders` give each node's place in each way that its file may be sorted."""
    nodes = features.matrix.shape[0]
    settled = columns if isinstance(columns, SettledColumns) else None
    links, weights = edges.matrices(nodes)
    if settled:
        loses_direction = bool(settled.reading and settled.reading.has_lost_direction)
    else:
        loses_direction = not columns.directed and any(follows_order(links, x) for x in orders)
    if loses_direction:
        notes.append(
            "the edges' direction only follows the nodes' order, and is dropped (--directed)"
        )
        edges = replace(edges, both_ways=np.ones_like(edges.both_ways))
        links, weights = edges.matrices(nodes)
    if weights is not None and not settled and np.all(weights.data == weights.data[:1]):
        notes.append("edge weights are not used, as all are equal")
        edges, weights = replace(edges, weights=None), None
    if settled and settled.is_weighted and weights is None:
        raise InputError(f"the model was trained with edge weights; give {name} its weights")
    return Dataset(
        name,
        features.matrix,
        links,
        np.full(nodes, -1),
        [],
        weights=weights,
        timed_edges=None if edges.times is None else edges,
        described=features.described,
        reading=features.reading.model_copy(update={"has_lost_direction": loses_direction}),
        reading_notes=notes,
    )


def edges_from_the_future(name: str) -> InputError:
    return InputError(
        f"the edges of {name} have times, and with these splits a model would see edges from its "
        f"future; use temporal splits by the nodes' --time-column, or {HOW_TO_IGNORE}"
    )


def _on_one_time_scale(graph: Dataset, where: str) -> Dataset:
    """Refuse times in two units, and let an edge without a time appear with its later node."""
    if (times := graph.times) is None:
        return graph
    if (edges := graph.timed_edges) and edges.times is not None:
        filled = np.where(np.isnan(edges.times), times[edges.pairs].max(axis=1), edges.times)
        graph = replace(graph, timed_edges=replace(edges, times=filled))
        times = np.concatenate([times, filled])
    sizes = np.unique(np.abs(times))
    sizes = sizes[sizes > 0]
    # Times that count from 0, such as 0.001, 0.5 and 1, may well jump at their start.
    jumps = np.flatnonzero((sizes[1:] > UNIT_JUMP * sizes[:-1]) & (sizes[1:] > SMALLEST_STAMP))
    for place in jumps[:1]:
        raise InputError(
            f"{where}: the times {sizes[place]:.15g} and {sizes[place + 1]:.15g}, with none "
            "between them, cannot be on one scale; write those of all nodes and edges in one unit"
        )
    return graph


def labelled(
    graph: Dataset, labels: np.ndarray, target: Target, splits: list[Split], where: str
) -> Dataset:
    """Add the labels. A graph without splits gets some, by time if its nodes have times."""
    graph = _on_one_time_scale(graph, where)
    dataset = replace(
        graph, labels=labels, task=target.task, label_names=target.names, splits=splits
    )
    dataset = replace(dataset, metric=target.usual_metric(labels[dataset.is_labelled]))
    if splits:
        used = np.unique(dataset.strata[np.concatenate([np.concatenate(each) for each in splits])])
        for absent in (
            np.setdiff1d(range(target.width), used) if target.task == CLASSIFICATION else ()
        ):
            raise InputError(
                f"{where}: the class {target.names[absent]!r} is in no part of any split; list it "
                "with --unlabelled if it means unknown, or add its nodes to the splits"
            )
        return dataset
    if graph.times is not None:
        return with_generated_splits(dataset, TEMPORAL)
    dataset = with_generated_splits(dataset, USUAL_SCHEME)
    if not all(map(len, dataset.splits[0])):
        raise InputError(
            f"{where} has too few labelled nodes in each class to split 48/32/20; "
            "label at least 5 nodes of some class, or give your own splits"
        )
    return dataset


def in_a_split(splits: Iterable[Split], nodes: int) -> np.ndarray | None:
    """Mark the nodes that some split holds. Without splits, that is not known."""
    parts = [part for split in splits for part in split]
    return np.isin(np.arange(nodes), np.concatenate(parts)) if parts else None


def check_split(
    split: Split, labels: np.ndarray, target: Target, ids: Sequence[object], where: str
) -> None:
    seen: dict[str, np.ndarray] = {}
    for part, nodes in split._asdict().items():
        if not len(nodes):
            raise InputError(f"{where} has no {part} nodes; put at least one node in each part")
        for other, earlier in seen.items():
            if len(shared := np.intersect1d(nodes, earlier)):
                raise InputError(
                    f"{where}: node {ids[shared[0]]!r} is in both {other} and {part}; "
                    "keep each node in one part only"
                )
        if len(unlabelled := nodes[~target.is_known(labels[nodes])]):
            raise InputError(
                f"{where}: node {ids[unlabelled[0]]!r} is in {part} but has no label; "
                "label it, or take it out of the split"
            )
        seen[part] = nodes
    if np.all(labels[split.train] == labels[split.train[0]]):
        raise InputError(f"{where} trains on a single class; add training nodes of another")
