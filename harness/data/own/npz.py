"""Reads an .npz file without pickle, and without inflating it before its size is known."""

import math
import zipfile
from pathlib import Path

from numpy.lib import format as npy

from harness.data.dataset import Dataset
from harness.data.own.arrays import MASKS, REQUIRED, from_arrays
from harness.data.own.limits import require_within
from harness.errors import InputError

# All-zero data deflates about 1000 times, and real sparse features up to about 500.
LARGEST_INFLATION = 900
INFLATION_MATTERS_FROM = 500_000_000


def read_npz(name: str, path: Path) -> Dataset:
    try:
        with zipfile.ZipFile(path) as archive:
            members = _members(archive, path)
            _check_sizes(archive, members, path)
            arrays = {
                key: npy.read_array(archive.open(member), allow_pickle=False)
                for key, member in members.items()
            }
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:  # damage surfaces as anything from zlib.error to SyntaxError
        raise InputError(
            f"{path} is not a whole .npz file ({error}); save it again with numpy.savez"
        ) from None
    return from_arrays(name, str(path), arrays)


def _members(archive: zipfile.ZipFile, path: Path) -> dict[str, zipfile.ZipInfo]:
    present = {Path(member.filename).stem.strip().lower(): member for member in archive.infolist()}
    # Ignoring PyG's `train_mask` would silently replace the user's splits with generated ones.
    present = {f"{key}s" if f"{key}s" in MASKS else key: item for key, item in present.items()}
    for key in REQUIRED:
        if key not in present:
            raise InputError(
                f"{path} has no array {key!r}, only {', '.join(present) or 'nothing'}; "
                f"save it with the names {', '.join(REQUIRED)}"
            )
    strays = [key for key in present if "mask" in key and key not in MASKS]
    if strays and not all(key in present for key in MASKS):
        raise InputError(f"{path} has {strays[0]!r}; name the masks {', '.join(MASKS)}")
    return {key: present[key] for key in (*REQUIRED, *MASKS) if key in present}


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
        if key != "edges" and shape:
            require_within(f"{path}: {key}", "nodes", max(shape))
