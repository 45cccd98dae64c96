"""A labelled graph with its splits."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from harness.protocol import Metric
from harness.results.records import Variant

UNLABELLED = -1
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
    metric: Metric = "accuracy"
    synthetic: bool = False
    split_scheme: str = ""  # how the splits were generated, if they were
    citation: str = ""
    node_ids: list[str] | None = None
    class_names: list[str] | None = None
    weights: sparse.csr_array | None = None  # laid out as `links`
    variant: Variant | None = None
    caveat: str = ""  # what its source says and no measurement can
    reading_notes: Sequence[str] = ()  # the choices made in reading a user's own graph
    described: Sequence[Feature] = ()  # each column of `features`, for a user's own graph
    declared: dict[str, Any] = field(default_factory=dict)  # what the user said of its columns
    times: np.ndarray | None = None
    positive_class: str | None = None
    rescales: bool = False  # whether columns on odd scales are brought to the usual one
    inductive: bool = False

    @property
    def name_in_suite(self) -> str:
        return self.variant.of if self.variant else self.name

    @property
    def num_nodes(self) -> int:
        return len(self.labels)

    @property
    def num_classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def undirected(self) -> sparse.csr_array:
        return (self.links + self.links.T).sign().tocsr()

    @property
    def num_edges(self) -> int:
        """Undirected pairs."""
        return self.undirected.nnz // 2

    @property
    def directed(self) -> bool:
        return self.links.nnz != self.undirected.nnz

    @property
    def ids(self) -> list[str]:
        return self.node_ids or [str(node) for node in range(self.num_nodes)]

    @property
    def classes(self) -> list[str]:
        return self.class_names or [str(label) for label in range(self.num_classes)]

    @cached_property
    def feature_hash(self) -> str:
        return _digest(*_parts(self.features))

    @cached_property
    def hash(self) -> str:
        """Covers everything that can change a score."""
        nodes = [part for split in self.splits for part in split]
        links = self.links if self.weights is None else self.weights
        arrays = [*_parts(self.features), *_parts(links), self.labels, *nodes]
        if self.rescales or self.inductive:
            arrays.append(np.array([self.rescales, self.inductive]))
        if self.inductive and self.times is not None:
            arrays.append(self.times.argsort(kind="stable"))
        return _digest(*arrays)


def _parts(matrix: sparse.csr_array) -> list[np.ndarray]:
    matrix = matrix.sorted_indices()
    return [np.array(matrix.shape), matrix.indptr, matrix.indices, matrix.data]


def _digest(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(len(array).to_bytes(8, "little"))
        digest.update(array.astype("<f4" if array.dtype.kind == "f" else "<i8").tobytes())
    return digest.hexdigest()[:16]
