"""Reads a PyG `Data`, by its attributes alone."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.own.arrays import NAMES, from_arrays, is_wanted
from harness.errors import InputError
from harness.study.columns import Columns
from harness.targets import CLASSIFICATION
from harness.user_functions import function_in

READ = ("x", "y", "edge_index", *NAMES["weights"])


def returned_by(spec: str) -> Any:
    """Call the user's function for its graph.

    OGB loads its files with torch's defaults, which since 2.6 refuse PyG's own classes.
    """
    torch, pyg = import_module("torch"), import_module("torch_geometric.data")
    classes = [pyg.Data, pyg.data.DataEdgeAttr, pyg.data.DataTensorAttr, pyg.storage.GlobalStorage]
    torch.serialization.add_safe_globals(classes)
    return function_in(spec)()


def from_pyg(name: str, data: Any, columns: Columns | None = None) -> Dataset:
    """Convert a `Data`, or a dataset of one graph, whose transform and OGB split are honoured."""
    where, columns, given = f"the dataset {name!r}", columns or Columns(), {}
    if hasattr(data, "__getitem__") and hasattr(data, "transform") and hasattr(data, "__len__"):
        if len(data) != 1:
            raise InputError(f"{where} holds {len(data)} graphs; give one, as in dataset[0]")
        if hasattr(data, "get_idx_split"):
            given["split_idx"] = data.get_idx_split()
        if "class" in getattr(data, "task_type", "") and getattr(data, "num_tasks", 1) == 1:
            columns = columns.updated({"task": columns.task or CLASSIFICATION})  # as OGB says it
        data = data[0]
    if getattr(data, "edge_index", None) is None and getattr(data, "adj_t", None) is not None:
        given["adj"] = _untransposed(data.adj_t)
    elif getattr(data, "edge_index", None) is None:
        raise InputError(
            f"{where} has no edge_index; give a PyG Data with x, y and edge_index, a name or a path"
        )
    keys = data.keys() if hasattr(data, "keys") else getattr(data, "__dict__", ())
    present = [key for key in keys if isinstance(key, str) and key not in ("num_nodes", "adj_t")]
    usual = {name for names in NAMES.values() for name in names} - set(READ)  # not PyG's names
    for key in [*READ, *(key for key in present if is_wanted(key, columns) and key not in usual)]:
        if (value := getattr(data, key, None)) is not None:
            given[key] = value
    for key in [key for key, value in given.items() if isinstance(value, Mapping)]:
        given |= given.pop(key)  # as OGB's split_idx holds train, valid and test
    arrays = {key: _as_array(value) for key, value in given.items()}
    for key in [key for key in arrays if key == "edge_index" or "mask" in key]:
        arrays[key] = arrays[key].T  # PyG keeps edges and splits in columns
    return from_arrays(name, where, arrays, present, columns)


def _untransposed(adj_t: Any) -> sparse.csr_array:
    """Convert the `adj_t` of ToSparseTensor, which is torch's sparse tensor or torch-sparse's."""
    matrix = adj_t.to_scipy(layout="csr") if hasattr(adj_t, "to_scipy") else _as_array(adj_t)
    return sparse.csr_array(matrix).T.tocsr()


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
