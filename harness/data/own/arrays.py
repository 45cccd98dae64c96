"""Builds a dataset from named arrays: those of an .npz file, or of a PyG `Data`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import UNLABELLED, Dataset, Feature
from harness.data.own.array_splits import array_splits, looks_like_split
from harness.data.own.checks import check_split, named, with_splits
from harness.data.own.columns import Columns, ScoringColumns
from harness.data.own.edges import Edges, links_and_weights
from harness.data.own.features import LARGEST, Features, no_features, with_gaps_filled
from harness.data.own.labels import number_classes
from harness.data.own.limits import require_within
from harness.errors import InputError, unknown

# The names that each array may have, ours first.
NAMES = {
    "features": ("node_features", "x", "features", "attr", "attr_matrix"),
    "labels": ("node_labels", "y", "labels"),
    "edges": ("edges", "edge_index", "adj"),
    "weights": ("edge_weights", "edge_weight"),
}


def from_arrays(
    name: str, where: str, arrays: Mapping[str, Any], present: Collection[str], columns: Columns
) -> Dataset:
    """An array may be a SciPy matrix. `present` names all that the source holds, read or not."""
    given = _roles(arrays, where, present, columns)
    at, notes = {role: f"{where}: {key}" for role, key in given.items()}, list[str]()
    notes += [f"{role} from {key}" for role, key in given.items() if key]
    unused = [key for key in present if key not in given.values() and not looks_like_split(key)]
    notes += named("not used", sorted(unused))
    if given["features"]:
        features = _features(arrays[given["features"]], at["features"], notes)
    else:
        count = (
            arrays[given["labels"]].size if given["labels"] else arrays[given["edges"]].max() + 1
        )
        require_within(where, "nodes", count)
        features = no_features(int(count), notes)
    nodes = features.matrix.shape[0]
    links, weights = _links(arrays, given, at, nodes, notes)
    labels = np.full(nodes, UNLABELLED)
    dataset = Dataset(
        name, features.matrix, links, labels, [], weights=weights, described=features.described
    )
    if isinstance(columns, ScoringColumns):
        return dataset
    texts = _label_texts(arrays[given["labels"]], nodes, at["labels"])
    labels, classes = number_classes(
        texts, at["labels"], lambda row: f"{at['labels']}, row {row}", columns.unlabelled, notes
    )
    splits = array_splits(arrays, nodes, where, notes)
    for number, split in enumerate(splits):
        check_split(split, labels, range(nodes), f"{where}: split {number}")
    times = _times(arrays[given["times"]], nodes, at["times"]) if given["times"] else None
    dataset = replace(
        dataset, labels=labels, splits=splits, class_names=classes, times=times, reading_notes=notes
    )
    return with_splits(dataset, where)


def wanted_arrays(columns: Columns) -> set[str]:
    usual = {name for names in NAMES.values() for name in names}
    return usual | {name for name in (columns.weight, columns.time) if name}


def _roles(
    arrays: Mapping[str, Any], where: str, present: Collection[str], columns: Columns
) -> dict[str, str]:
    """The name of the array that has each role, which is empty if none has."""
    if columns.categorical or columns.split:
        raise InputError(
            f"{where} has arrays, and only a table's columns can be declared as categorical or as "
            "the split; save it as nodes.csv and edges.csv, or leave that option out"
        )
    given = {role: next((n for n in names if n in arrays), "") for role, names in NAMES.items()}
    given |= {"weights": columns.weight or given["weights"], "times": columns.time or ""}
    for key in given.values():
        if key and key not in arrays:
            raise unknown("array", key, present, f" in {where}")
    for role in ["edges"] if isinstance(columns, ScoringColumns) else ["labels", "edges"]:
        if not given[role]:
            raise InputError(
                f"{where} has no array {' or '.join(map(repr, NAMES[role][:2]))}, only "
                f"{', '.join(sorted(present)[:12])}; add it, as docs/own-graph.md describes"
            )
    return given


def _times(values: np.ndarray, nodes: int, where: str) -> np.ndarray:
    if values.size != nodes or values.dtype.kind not in "iufM" or not np.isfinite(values).all():
        raise InputError(f"{where} must hold {nodes} numbers or dates; give one for each node")
    return values.ravel().astype(float)


def _links(
    arrays: Mapping[str, Any],
    given: dict[str, str],
    at: dict[str, str],
    nodes: int,
    notes: list[str],
) -> Edges:
    pairs, weights = arrays[given["edges"]], arrays.get(given["weights"])
    if sparse.issparse(pairs):
        entries = pairs.tocoo()
        entries.eliminate_zeros()
        pairs, weights = np.stack(entries.coords, axis=1), entries.data
    pairs = _edges(pairs, nodes, at["edges"])
    if weights is not None:
        if weights.size != len(pairs) or weights.dtype.kind not in "biuf":
            raise InputError(
                f"{at['weights']} must hold {len(pairs)} numbers; give one for each edge"
            )
        weights = weights.ravel().astype(float)
    return links_and_weights(pairs, weights, nodes, notes)


def _features(values: Any, where: str, notes: list[str]) -> Features:
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.dtype.kind not in "biuf" or 0 in values.shape:
        raise InputError(
            f"{where} is {values.dtype} of the shape {values.shape}; "
            "give numbers of the shape [nodes, features]"
        )
    require_within(where, "nodes", values.shape[0])
    require_within(where, "features", values.shape[1])
    with np.errstate(over="ignore"):
        single = values.astype(np.float32, copy=False)
    names = [f"column {k}" for k in range(values.shape[1])]
    if sparse.issparse(single):
        matrix = sparse.csr_array(single, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        described = list(map(Feature, names))
    else:
        matrix, described = with_gaps_filled(single, names, notes)
    if not (finite := np.abs(matrix.data) <= LARGEST).all():
        row = np.searchsorted(matrix.indptr, finite.argmin(), side="right") - 1
        raise InputError(
            f"{where}, row {row}, column {matrix.indices[finite.argmin()]} is not a finite number "
            "below 3e38; replace it with one"
        )
    return Features(matrix, described)


def _label_texts(values: np.ndarray, nodes: int, where: str) -> pd.Series:
    if values.shape not in ((nodes,), (nodes, 1)) or values.dtype.kind not in "biufUS":
        raise InputError(
            f"{where} is {values.dtype} of the shape {values.shape}; "
            f"give one whole number or text for each of the {nodes} nodes"
        )
    values = values.ravel()
    if values.dtype.kind in "US":
        texts = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in values.tolist())
        return pd.Series([text.strip() for text in texts], dtype=object)
    if (broken := (values >= 0) & ~_whole(values)).any():
        raise InputError(
            f"{where}, row {broken.argmax()} is {values[broken.argmax()]}; "
            "give whole class numbers, with -1 for an unlabelled node"
        )
    known = _whole(values)
    return pd.Series(np.where(known, np.where(known, values, 0).astype(np.int64).astype(str), ""))


def _edges(values: np.ndarray, nodes: int, where: str) -> np.ndarray:
    if not values.size:
        return np.zeros((0, 2), np.int64)
    if values.ndim != 2 or 2 not in values.shape or values.dtype.kind not in "iuf":
        raise InputError(
            f"{where} is {values.dtype} of the shape {values.shape}; give pairs of node numbers"
        )
    values = values if values.shape[1] == 2 else values.T
    require_within(where, "edges", len(values))
    if (unknown := (~_whole(values) | (values < 0) | (values >= nodes)).any(axis=1)).any():
        raise InputError(
            f"{where}, row {unknown.argmax()} is {values[unknown.argmax()].tolist()}, an unknown "
            f"endpoint; number the nodes from 0 to {nodes - 1}"
        )
    return values.astype(np.int64)


def _whole(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return np.ones(values.shape, bool)
    return np.isfinite(values) & (values == np.floor(values))
