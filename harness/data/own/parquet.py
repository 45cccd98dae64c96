"""Reads a Parquet file, and measures it before it is inflated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet

from harness.data.own.sheet import Sheet
from harness.errors import InputError
from harness.limits import require_within
from harness.study.columns import HOW_TO_IGNORE, Columns, key

ROWS_AT_ONCE = 2**14


def read_parquet(path: Path, rows_are: str, columns: Columns) -> Sheet:
    try:
        for field in parquet.read_schema(path):
            is_tags = key(field.name) in map(key, columns.headings("label"))
            if pa.types.is_nested(field.type) and not (is_tags or columns.ignores(field.name)):
                raise InputError(
                    f"{path}: {field.name!r} holds lists; give each entry its own column, or "
                    f"{HOW_TO_IGNORE}"
                )
        _require_within_limits(path, rows_are)
        frame = pd.read_parquet(path)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}); save it again") from None
    frame = frame.reset_index(drop=frame.index.name is None)
    for heading, kind in frame.dtypes.items():
        if key(str(heading)) in map(key, columns.headings("label")) and kind == np.dtype(object):
            frame[heading] = frame[heading].map(_lists_as_text)
        if kind != "str" and isinstance(kind, pd.api.extensions.ExtensionDtype):
            frame[heading] = pa.array(frame[heading]).to_pandas()  # with NaN for a gap, as in a CSV
    return Sheet.of(path, frame)


def _lists_as_text(cell: object) -> object:
    return str(list(map(str, cell))) if isinstance(cell, np.ndarray) else cell


def _require_within_limits(path: Path, rows_are: str) -> None:
    described = parquet.read_metadata(path)
    require_within(path, rows_are, described.num_rows)
    groups = map(described.row_group, range(described.num_row_groups))
    size = 4 * described.num_rows * described.num_columns
    require_within(path, "bytes", max(size, sum(group.total_byte_size for group in groups)))
    # The headers count a repeated text once, so its repeats are counted here, still encoded.
    leaves = map(described.schema.column, range(described.num_columns))
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    with parquet.ParquetFile(path, read_dictionary=texts) as file:
        for batch in file.iter_batches(ROWS_AT_ONCE, columns=texts) if texts else ():
            for column in batch.columns:
                if pa.types.is_dictionary(column.type):
                    lengths = compute.binary_length(column.dictionary).take(column.indices)
                    size += compute.sum(lengths).as_py() or 0
            require_within(f"{path}, once inflated,", "bytes", size)
