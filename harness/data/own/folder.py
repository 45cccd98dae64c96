"""Reads a folder with a table of nodes, one of edges and perhaps one of splits."""

from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import ArrowException, parquet

from harness.data.dataset import Dataset
from harness.data.own.columns import ID, SOURCE, TARGET, Columns, key
from harness.data.own.delimited import Needed, read_delimited
from harness.data.own.edges import NAME_THE_ENDS
from harness.data.own.limits import require_within
from harness.data.own.sheet import Sheet
from harness.data.own.splits import PART_NAME, SPLIT_NAME
from harness.data.own.tables import from_sheets
from harness.errors import InputError

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
DATA_SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", ".txt", ".npy", ".npz", ".json", ".pt")
NAME_THE_COLUMNS = "add one as the first row, or name yours with --id-column and --label-column"


def read_folder(name: str, folder: Path, columns: Columns) -> Dataset:
    needed = (columns.id_headings, columns.label_headings)
    nodes = _read(_required(folder, "nodes"), needed, "nodes", NAME_THE_COLUMNS)
    edges = _read(_required(folder, "edges"), (SOURCE, TARGET), "edges", NAME_THE_ENDS)
    splits = None
    if path := _find(folder, "splits"):
        splits = _read(path, [(*columns.id_headings, *ID)], "edges", "add one as the first row")
    dataset = from_sheets(name, nodes, edges, splits, columns)
    for path in sorted(folder.iterdir()) if dataset.split_scheme else ():
        stem = key(path.name.partition(".")[0])
        if path.suffix.lower() in DATA_SUFFIXES and any(
            pattern.fullmatch(stem) for pattern in (PART_NAME, SPLIT_NAME)
        ):
            raise InputError(
                f"{path} looks like a split; give it as splits.csv, as docs/own-graph.md "
                "describes, or move it away to have splits generated"
            )
    return dataset


def _find(folder: Path, stem: str) -> Path | None:
    names = [stem + suffix for suffix in SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    plain = [path for path in found if path.suffix.lower() in (".csv", ".tsv")] or found
    if len(plain) > 1:
        raise InputError(f"{folder} holds both {plain[0].name} and {plain[1].name}; keep one")
    return plain[0] if plain else None


def _required(folder: Path, stem: str) -> Path:
    if path := _find(folder, stem):
        return path
    raise InputError(f"{folder} has no {stem}.csv; add it, as docs/own-graph.md describes")


def _read(path: Path, needed: Needed, rows_are: str, fix: str) -> Sheet:
    if path.suffix.lower() != ".parquet":
        return read_delimited(path, needed, rows_are, fix)
    try:
        described = parquet.read_metadata(path)
        require_within(path, rows_are, described.num_rows)
        require_within(path, "bytes", 4 * described.num_rows * described.num_columns)
        frame = pd.read_parquet(path)
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}); save it again") from None
    frame = frame.reset_index(drop=frame.index.name is None)
    for heading in frame.select_dtypes(object, exclude="str"):
        if frame[heading].map(lambda cell: isinstance(cell, np.ndarray | dict)).any():
            raise InputError(f"{path}: {heading!r} holds lists; give each entry its own column")
    return Sheet.of(path, frame)
