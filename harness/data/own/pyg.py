"""Reads a PyG `Data`, by its attributes alone, so that torch need not be imported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.own.array_splits import looks_like_split
from harness.data.own.arrays import from_arrays
from harness.data.own.checks import named
from harness.errors import InputError

READ = ("x", "y", "edge_index", "edge_weight")


def from_pyg(name: str, data: Any) -> Dataset:
    present = data.keys() if hasattr(data, "keys") else getattr(data, "__dict__", ())
    keys = [*READ, *(key for key in present if isinstance(key, str) and looks_like_split(key))]
    given = {key: value for key in keys if (value := getattr(data, key, None)) is not None}
    for key in ("y", "edge_index"):
        if key not in given:
            raise InputError(
                f"the dataset {name!r} has no {key}; "
                "give a PyG Data with x, y and edge_index, a name or a path"
            )
    for key in [key for key, value in given.items() if isinstance(value, Mapping)]:
        given |= given.pop(key)  # as OGB's split_idx holds train, valid and test
    arrays = {key: _as_array(value) for key, value in given.items()}
    for key in [key for key in arrays if key == "edge_index" or "mask" in key]:
        arrays[key] = arrays[key].T  # PyG keeps edges and splits in columns
    unread = named("not read", [key for key in present if key == "edge_attr"])
    return from_arrays(name, f"the dataset {name!r}", arrays, unread)


def _as_array(value: Any) -> Any:
    if not hasattr(value, "detach"):
        return value if sparse.issparse(value) else np.asarray(value)
    value = value.detach().cpu()
    if value.is_floating_point() and value.element_size() < 4:  # NumPy has no bfloat16
        value = value.float()
    if str(value.layout) == "torch.strided" or value.dim() != 2:
        return value.to_dense().numpy()
    entries = value.to_sparse_coo().coalesce()
    if entries.dense_dim():
        return entries.to_dense().numpy()
    return sparse.csr_array(
        (entries.values().numpy(), tuple(entries.indices().numpy())), value.shape
    )
