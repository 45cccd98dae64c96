"""Builds a dataset from named arrays: those of an .npz file, or of a PyG `Data`."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import Dataset, Feature
from harness.data.edge_list import EdgeList
from harness.data.own.array_splits import array_splits, looks_like_split
from harness.data.own.assembly import (
    TIME_HEADINGS,
    check_split,
    in_a_split,
    labelled,
    less_zero_weights,
    require_weights,
    unlabelled_graph,
)
from harness.data.own.features import LARGEST, Features, no_features, with_gaps_filled
from harness.data.own.labels import read_labels
from harness.data.reading import SettledColumns
from harness.errors import InputError, every_fault_of, unknown
from harness.limits import require_within
from harness.study.columns import Columns, key
from harness.targets import Target
from harness.words import named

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
    """Build a dataset from arrays or SciPy matrices. `present` names all that the source holds."""
    given = _roles(arrays, where, present, columns)
    at, notes = {role: f"{where}: {name}" for role, name in given.items()}, list[str]()
    notes += [f"{role} from {name}" for role, name in given.items() if name]
    unused = [each for each in present if each not in given.values() and not looks_like_split(each)]
    notes += named("not used", sorted(unused))
    if given["features"]:
        features = _features(arrays[given["features"]], at["features"], columns, notes)
    else:
        count = (
            len(arrays[given["labels"]]) if given["labels"] else arrays[given["edges"]].max() + 1
        )
        require_within(where, "nodes", count)
        features = no_features(int(count), notes)
    nodes = features.matrix.shape[0]

    def graph() -> Dataset:
        edges = _edge_list(arrays, given, at, nodes, notes)
        return unlabelled_graph(name, features, edges, [np.arange(nodes)], columns, notes)

    if isinstance(columns, SettledColumns):
        return graph()
    read_splits = cache(lambda: array_splits(arrays, nodes, where, notes))

    def labels_and_target() -> tuple[np.ndarray, Target]:
        is_held = None
        with suppress(InputError):  # which the splits report themselves
            is_held = in_a_split(read_splits(), nodes)
        return _labels(arrays[given["labels"]], nodes, at["labels"], columns, notes, is_held)

    dataset, (labels, target), splits, times = every_fault_of(
        graph,
        labels_and_target,
        read_splits,
        lambda: _times(arrays.get(given["times"]), nodes, at["times"]),
    )
    for number, split in enumerate(splits):
        check_split(split, labels, target, range(nodes), f"{where}: split {number}")
    return labelled(replace(dataset, times=times), labels, target, splits, where)


def is_wanted(name: str, columns: Columns) -> bool:
    usual = any(name in names for names in NAMES.values()) or _looks_like_time(name)
    return (
        usual or name in (columns.weight, columns.time, columns.edge_time) or looks_like_split(name)
    )


def _looks_like_time(name: str) -> bool:
    return bool(re.fullmatch(TIME_HEADINGS, key(name)))


def _roles(
    arrays: Mapping[str, Any], where: str, present: Collection[str], columns: Columns
) -> dict[str, str]:
    """The name of the array that has each role, which is empty if none has."""
    if columns.categorical or columns.split:
        raise InputError(
            f"{where} has arrays, and only a table's columns can be declared as categorical or as "
            "the split; save it as nodes.csv and edges.csv, or leave that option out"
        )
    usable = [name for name in arrays if not columns.ignores(name)]
    given = {role: next((n for n in names if n in usable), "") for role, names in NAMES.items()}
    edges = np.prod(arrays[given["edges"]].shape) // 2 if given["edges"] else 0
    timed = (
        n for n in usable if _looks_like_time(n) and n != columns.time and arrays[n].size == edges
    )
    given |= {"weights": columns.weight or given["weights"], "times": columns.time or ""}
    given["edge times"] = columns.edge_time or next(timed, "")
    if isinstance(columns, SettledColumns):
        given |= {"weights": given["weights"] if columns.is_weighted else "", "edge times": ""}
    for name in given.values():
        if name and name not in arrays:
            raise unknown("array", name, present, f" in {where}")
    for role in ["edges"] if isinstance(columns, SettledColumns) else ["labels", "edges"]:
        if not given[role]:
            raise InputError(
                f"{where} has no array {' or '.join(map(repr, NAMES[role][:2]))}, only "
                f"{', '.join(sorted(present)[:12])}; add it, as docs/own-graph.md describes"
            )
    return given


def _times(values: np.ndarray | None, count: int, where: str) -> np.ndarray | None:
    if values is None:
        return None
    if values.size != count or values.dtype.kind not in "iufM" or not np.isfinite(values).all():
        raise InputError(f"{where} must hold {count} numbers or dates; give one for each")
    return (values.astype("M8[ms]") if values.dtype.kind == "M" else values).ravel().astype(float)


def _edge_list(
    arrays: Mapping[str, Any],
    given: dict[str, str],
    at: dict[str, str],
    nodes: int,
    notes: list[str],
) -> EdgeList:
    pairs, weights = arrays[given["edges"]], arrays.get(given["weights"])
    if sparse.issparse(pairs):
        entries = pairs.tocoo()
        pairs, weights = np.stack(entries.coords, axis=1), entries.data
    pairs = _edges(pairs, nodes, at["edges"])
    if weights is not None:
        if weights.size != len(pairs) or weights.dtype.kind not in "biuf":
            raise InputError(
                f"{at['weights']} must hold {len(pairs)} numbers; give one for each edge"
            )
        weights, where = (
            weights.ravel().astype(float),
            at["weights" if given["weights"] else "edges"],
        )
        require_weights(weights, lambda edge: f"{where}, row {edge}")
    times = _times(arrays.get(given["edge times"]), len(pairs), at["edge times"])
    return less_zero_weights(EdgeList(pairs, np.zeros(len(pairs), bool), weights, times), notes)


def _features(values: Any, where: str, columns: Columns, notes: list[str]) -> Features:
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.dtype.kind not in "biuf" or 0 in values.shape:
        raise InputError(
            f"{where} is {values.dtype} of the shape {values.shape}; "
            "give numbers of the shape [nodes, features]"
        )
    require_within(where, "nodes", values.shape[0])
    require_within(where, "features", values.shape[1])
    names = [f"column {k}" for k in range(values.shape[1])]
    if ignored := [k for k, name in enumerate(names) if columns.ignore and columns.ignores(name)]:
        kept = np.delete(np.arange(len(names)), ignored)
        values, names = values[:, kept], [names[k] for k in kept]
    if sparse.issparse(values):
        with np.errstate(over="ignore"):
            matrix = sparse.csr_array(values, dtype=np.float32, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        described = list(map(Feature, names))
    else:
        matrix, described, _ = with_gaps_filled(values, names, notes)
    if not (finite := np.abs(matrix.data) <= LARGEST).all():
        row = np.searchsorted(matrix.indptr, finite.argmin(), side="right") - 1
        raise InputError(
            f"{where}, row {row}, column {matrix.indices[finite.argmin()]} is not a finite number "
            "below 3e38; replace it with one"
        )
    return Features(matrix, described)


def _labels(
    values: Any,
    nodes: int,
    where: str,
    columns: Columns,
    notes: list[str],
    is_held: np.ndarray | None,
) -> tuple[np.ndarray, Target]:
    values = values.toarray() if sparse.issparse(values) else values
    if values.ndim not in (1, 2) or len(values) != nodes or values.dtype.kind not in "biufUS":
        raise InputError(
            f"{where} is {values.dtype} of the shape {values.shape}; give a number, a text or a "
            f"row of 0 and 1 for each of the {nodes} nodes"
        )
    frame = pd.DataFrame(values.reshape(nodes, -1)).rename(columns=str)
    texts = frame.apply(lambda column: column.map({x: _as_text(x) for x in column.unique()}))

    def as_numbers() -> np.ndarray:
        return frame.apply(pd.to_numeric, errors="coerce").to_numpy(float)

    return read_labels(texts, as_numbers, where, columns, notes, is_held)


def _as_text(label: Any) -> str:
    if isinstance(label, bytes | str):
        return (label.decode(errors="replace") if isinstance(label, bytes) else label).strip()
    return "" if np.isnan(label) else str(int(label) if float(label).is_integer() else label)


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
            f"endpoint, as {unknown.sum()} edges have; number the nodes from 0 to {nodes - 1}"
        )
    return values.astype(np.int64)


def _whole(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return np.ones(values.shape, bool)
    return np.isfinite(values) & (values == np.floor(values))
