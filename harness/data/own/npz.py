"""Reads an .npz file without pickle, and without inflating it before its size is known."""

import math
import re
import zipfile
from pathlib import Path
from typing import Any

from numpy.lib import format as npy
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.own.arrays import NAMES, from_arrays, is_wanted
from harness.errors import InputError
from harness.limits import require_within
from harness.study.columns import Columns

# All-zero data deflates about 1000 times, and real sparse features up to about 500.
LARGEST_INFLATION = 900
INFLATION_MATTERS_FROM = 500_000_000
# A sparse matrix is stored as adj_data, adj_indices and so on, as in Shchur et al.'s files.
SPARSE_PARTS = ("data", "indices", "indptr", "shape")
SPARSE_SUFFIX = re.compile(f"_({'|'.join(SPARSE_PARTS)})$")


def read_npz(name: str, path: Path, columns: Columns) -> Dataset:
    declared = {role: getattr(columns, role) for role in ("weight", "time", "edge_time")}
    columns = columns.model_copy(update={k: _array_name(v) for k, v in declared.items() if v})
    try:
        with zipfile.ZipFile(path) as archive:
            present = {_array_name(Path(each.filename).stem): each for each in archive.infolist()}
            members = {
                key: member
                for key, member in present.items()
                if is_wanted(key, columns) or is_wanted(SPARSE_SUFFIX.sub("", key), columns)
            }
            _check_sizes(archive, members, path)
            arrays = {
                key: npy.read_array(archive.open(member), allow_pickle=False)
                for key, member in members.items()
            }
        arrays |= _sparse_matrices(arrays, path)
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:  # damage surfaces as anything from zlib.error to SyntaxError
        raise InputError(
            f"{path} is not a whole .npz file ({error}); save it again with numpy.savez"
        ) from None
    names = {SPARSE_SUFFIX.sub("", key) for key in present}
    return from_arrays(name, str(path), arrays, names, columns)


def _array_name(stored: str) -> str:
    """Some files name a sparse matrix's parts as its attributes, as in adj_matrix.data."""
    return stored.strip().lower().replace("_matrix.", ".").replace(".", "_")


def _sparse_matrices(arrays: dict[str, Any], path: Path) -> dict[str, sparse.csr_array]:
    matrices = {}
    for name in (key.removesuffix("_indptr") for key in arrays if key.endswith("_indptr")):
        *layout, shape = (arrays[f"{name}_{part}"] for part in SPARSE_PARTS)
        require_within(f"{path}: {name}", "nodes", max(shape))
        matrices[name] = sparse.csr_array(tuple(layout), shape=tuple(shape))
        matrices[name].check_format(full_check=True)
    return matrices


def _check_sizes(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo], path: Path) -> None:
    """Go by each array's header, since NumPy allocates what that says before it reads."""
    total = 0
    for key, member in members.items():
        with archive.open(member) as file:
            first_version = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(
                f"{path}: {key} holds pickled Python objects, which are never loaded; "
                "save it as a dense array of numbers or text"
            )
        size = math.prod(shape) * max(dtype.itemsize, 4)  # as float32, at the least
        total += size
        require_within(f"{path}, once inflated,", "bytes", total)
        if member.file_size > max(INFLATION_MATTERS_FROM, LARGEST_INFLATION * member.compress_size):
            raise InputError(
                f"{path}: {key} inflates from {member.compress_size:,} to {member.file_size:,} "
                f"bytes, over the limit of {LARGEST_INFLATION} times; check the array, and if it "
                "is right, save it with numpy.savez, uncompressed"
            )
        if key in (*NAMES["features"], *NAMES["labels"]) and shape:
            require_within(f"{path}: {key}", "nodes", max(shape))
        elif key in NAMES["edges"] and shape:
            require_within(f"{path}: {key}", "edges", max(shape))
