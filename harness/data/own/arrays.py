"""Builds a dataset from arrays: those of an .npz file, or of a PyG `Data`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from harness.data.dataset import Dataset, Split
from harness.data.own.checks import check_split, number_classes, with_splits
from harness.data.own.limits import require_within
from harness.errors import InputError
from harness.ops.links import binary_links

REQUIRED = ("node_features", "node_labels", "edges")
MASKS = tuple(f"{part}_masks" for part in Split._fields)
PYG_NAMES = dict(zip(REQUIRED, ("x", "y", "edge_index"), strict=True))


def from_arrays(
    name: str, where: str, arrays: Mapping[str, np.ndarray], names: Mapping[str, str] | None = None
) -> Dataset:
    """`names` gives the arrays the names that the user knows them by, for messages."""
    at = {key: f"{where}: {(names or {}).get(key, key)}" for key in REQUIRED}
    features = _features(arrays["node_features"], at["node_features"])
    nodes = features.shape[0]
    texts = _labels(arrays["node_labels"], nodes, at["node_labels"])
    labels, classes = number_classes(texts, at["node_labels"])
    edges = _edges(arrays["edges"], nodes, at["edges"])
    splits = _splits(arrays, nodes, where)
    for number, split in enumerate(splits):
        check_split(split, labels, range(nodes), f"{where}: split {number}")
    links = binary_links(edges[:, 0], edges[:, 1], nodes)
    return with_splits(Dataset(name, features, links, labels, splits, class_names=classes), where)


def from_pyg(name: str, data: Any) -> Dataset:
    attributes = PYG_NAMES | {key: key.removesuffix("s") for key in MASKS}
    arrays = {}
    for key, attribute in attributes.items():
        if (value := getattr(data, attribute, None)) is not None:
            value = value.detach().cpu().to_dense().numpy() if hasattr(value, "detach") else value
            # PyG keeps edges and splits in columns.
            arrays[key] = np.asarray(value).T if key in ("edges", *MASKS) else np.asarray(value)
        elif key in REQUIRED:
            raise InputError(
                f"the dataset {name!r} has no {attribute}; "
                "give a PyG Data with x, y and edge_index, a name or a path"
            )
    return from_arrays(name, f"the dataset {name!r}", arrays, PYG_NAMES)


def _features(values: np.ndarray, where: str) -> sparse.csr_array:
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.size:
        raise InputError(
            f"{where} is {values.dtype} of the shape {values.shape}; "
            "give numbers of the shape [nodes, features]"
        )
    require_within(where, "nodes", values.shape[0])
    require_within(where, "features", values.shape[1])
    with np.errstate(over="ignore"):
        single = values.astype(np.float32, copy=False)
    if not (finite := np.isfinite(single)).all():
        row, column = np.unravel_index(finite.argmin(), finite.shape)
        raise InputError(
            f"{where}, row {row}, column {column} is {values[row, column]}; "
            "replace it with a finite number below 3e38"
        )
    return sparse.csr_array(single)


def _labels(values: np.ndarray, nodes: int, where: str) -> list[str | None]:
    if values.shape not in ((nodes,), (nodes, 1)) or values.dtype.kind not in "biufUS":
        raise InputError(
            f"{where} is {values.dtype} of the shape {values.shape}; "
            f"give one whole number or text for each of the {nodes} nodes"
        )
    values = values.ravel()
    if values.dtype.kind in "US":
        texts = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in values.tolist())
        return [text.strip() or None for text in texts]
    known = values >= 0  # neither negative nor NaN
    if (broken := known & ~_whole(values)).any():
        raise InputError(
            f"{where}, row {broken.argmax()} is {values[broken.argmax()]}; "
            "give whole class numbers, with -1 for an unlabelled node"
        )
    return [str(int(value)) if value >= 0 else None for value in values.tolist()]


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


def _splits(arrays: Mapping[str, np.ndarray], nodes: int, where: str) -> list[Split]:
    absent = [key for key in MASKS if key not in arrays]
    if len(absent) == len(MASKS):
        return []
    if absent:
        raise InputError(f"{where} lacks {absent[0]}; give all three masks, or none")
    masks = []
    for key in MASKS:
        mask = np.atleast_2d(arrays[key])
        mask = mask if mask.shape[-1] == nodes else mask.T
        numeric = mask.dtype.kind in "biuf" and mask.size
        if mask.shape[1:] != (nodes,) or not numeric or not np.isin(mask, (0, 1)).all():
            raise InputError(
                f"{where}: {key} is {mask.dtype} of the shape {arrays[key].shape}; "
                f"give true and false, or 1 and 0, of the shape [splits, {nodes}]"
            )
        masks.append(mask)
    splits = max(map(len, masks))
    require_within(where, "splits", splits)
    # PyG's WikiCS has one test mask for all its splits.
    if any(len(mask) not in (1, splits) for mask in masks):
        counts = ", ".join(str(len(mask)) for mask in masks)
        raise InputError(f"{where}: the masks hold {counts} splits; give each the same number")
    whole = (np.broadcast_to(mask, (splits, nodes)) for mask in masks)
    return [Split(*map(np.flatnonzero, parts)) for parts in zip(*whole, strict=True)]


def _whole(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return np.ones(values.shape, bool)
    return np.isfinite(values) & (values == np.floor(values))
