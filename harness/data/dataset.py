"""A labelled graph with its splits."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from harness.data.edge_list import EdgeList
from harness.data.reading import Reading
from harness.data.revealing import revealing_columns
from harness.errors import unknown
from harness.ops.partition import block_order
from harness.results.blocks import BLOCKS, blocks_along
from harness.results.records import Variant
from harness.targets import CLASSIFICATION, TARGETS, Metric, Target
from harness.targets.own_metric import own_metric
from harness.user_functions import names_a_function

SPLITS = 10


class Split(NamedTuple):
    """Node indices."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


class Feature(NamedTuple):
    """One column of a feature matrix: a `column`'s number, its mark for gaps, or one category."""

    column: str
    kind: Literal["number", "gap", "category"] = "number"
    category: str = ""


# The one feature of a graph that has none.
CONSTANT = Feature("")


@dataclass(frozen=True, eq=False)
class Dataset:
    """`features` are as read. `harness.data.stages` gives what a model is shown of them."""

    name: str
    features: sparse.csr_array
    links: sparse.csr_array
    labels: np.ndarray
    splits: list[Split]
    metric: str = "accuracy"
    task: str = CLASSIFICATION
    given_as: str = ""  # to --datasets, if not by its name
    synthetic: bool = False
    split_scheme: str = ""  # how the splits were generated, if they were
    citation: str = ""
    node_ids: list[str] | None = None
    label_names: list[str] | None = None
    weights: sparse.csr_array | None = None  # laid out as `links`
    variant: Variant | None = None
    caveat: str = ""  # what its source says and no measurement can
    reading_notes: Sequence[str] = ()  # the choices made in reading a user's own graph
    described: Sequence[Feature] = ()  # each column of `features`, for a user's own graph
    declared: dict[str, Any] = field(default_factory=dict)  # what the user said of its columns
    reading: Reading | None = None
    times: np.ndarray | None = None
    timed_edges: EdgeList | None = None
    positive_class: str | None = None
    rescales: bool = False  # whether columns on odd scales are brought to the usual one
    inductive: bool = False

    @property
    def name_in_suite(self) -> str:
        return self.variant.of if self.variant else self.name

    @property
    def num_nodes(self) -> int:
        return len(self.labels)

    @cached_property
    def target(self) -> Target:
        kind = TARGETS[self.task]
        return kind(self.label_names or kind.numbered(self.labels))

    @cached_property
    def scorer(self) -> Metric:
        """The metric that `metric` names."""
        if names_a_function(self.metric):
            return own_metric(self.metric, self.target, self.labels[self.splits[0].train])
        if self.metric not in self.target.metrics:
            names = [name.replace("_", "-") for name in self.target.metrics]
            raise unknown("metric", self.metric, names, f" for {self.task} on {self.name}")
        return self.target.metrics[self.metric]

    @cached_property
    def is_labelled(self) -> np.ndarray:
        return self.target.is_known(self.labels)

    @cached_property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.labels)

    @cached_property
    def undirected(self) -> sparse.csr_array:
        return (self.links + self.links.T).sign().tocsr()

    @cached_property
    def blocks(self) -> np.ndarray:
        """Each node's block, for the intervals. Neighbours err alike, so blocks follow edges."""
        is_tested = np.zeros(self.num_nodes, bool)
        is_tested[np.concatenate([split.test for split in self.splits[:SPLITS]])] = True
        order = block_order(self.undirected, math.ceil(self.num_nodes / BLOCKS))
        return blocks_along(np.array(order), is_tested)

    @property
    def num_edges(self) -> int:
        """Count the undirected pairs."""
        return self.undirected.nnz // 2

    @property
    def directed(self) -> bool:
        return self.links.nnz != self.undirected.nnz

    @cached_property
    def revealing_columns(self) -> list[str]:
        return revealing_columns(self)

    @cached_property
    def has_unit_rows(self) -> bool:
        """Whether normalising the features' rows would change nothing, as with one category."""
        return not self.rescales and bool(np.isin(abs(self.features).sum(axis=1), (0, 1)).all())

    @property
    def ids(self) -> list[str]:
        return self.node_ids or [str(node) for node in range(self.num_nodes)]

    @cached_property
    def feature_hash(self) -> str:
        return _digest(*_parts(self.features))

    @cached_property
    def hash(self) -> str:
        """Hash everything that can change a score."""
        # Further generated splits follow from the same rule, so adding them keeps every fit.
        splits = self.splits[:SPLITS] if self.split_scheme else self.splits
        nodes = [part for split in splits for part in split]
        links = self.links if self.weights is None else self.weights
        arrays = [*_parts(self.features), *_parts(links), self.labels, *nodes]
        if self.rescales or self.inductive:
            arrays.append(np.array([self.rescales, self.inductive]))
        if self.inductive and self.times is not None:
            arrays.append(self.times.argsort(kind="stable"))
            if self.timed_edges and self.timed_edges.times is not None:
                # Where each edge falls among the nodes' times, whatever the order of the rows.
                places = np.sort(self.times).searchsorted(self.timed_edges.times)
                arrays.append(np.unique(np.column_stack([self.timed_edges.pairs, places]), axis=0))
        return _digest(*arrays)


def _parts(matrix: sparse.csr_array) -> list[np.ndarray]:
    matrix = matrix.sorted_indices()
    return [np.array(matrix.shape), matrix.indptr, matrix.indices, matrix.data]


def _digest(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(len(array).to_bytes(8, "little"))
        digest.update(array.astype("<f4" if array.dtype.kind == "f" else "<i8").tobytes())
        if array.dtype == np.float64 and not np.array_equal(array, array.astype("f4"), True):
            digest.update(np.nan_to_num(array).astype("<f8").tobytes())
    return digest.hexdigest()[:16]
