"""Reads a folder with a table of nodes, one of edges and perhaps one of splits."""

from dataclasses import replace
from pathlib import Path

from harness.data.dataset import Dataset
from harness.data.own.array_splits import looks_like_split
from harness.data.own.delimited import Needed, read_delimited
from harness.data.own.parquet import read_parquet
from harness.data.own.sheet import Sheet
from harness.data.own.splits import id_headings
from harness.data.own.tables import from_sheets
from harness.data.reading import SettledColumns
from harness.errors import InputError, every_fault_of
from harness.study.columns import Columns
from harness.words import named

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
DATA_SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", ".txt", ".npy", ".npz", ".json", ".pt")


def read_folder(name: str, folder: Path, columns: Columns) -> Dataset:
    def read(stem: str, needed: Needed, rows_are: str) -> Sheet:
        if (path := _find(folder, stem)) is None:
            raise InputError(f"{folder} has no {stem}.csv; add it, as docs/own-graph.md describes")
        if path.suffix.lower() == ".parquet":
            return read_parquet(path, rows_are, columns)
        return read_delimited(path, needed, rows_are, columns.categorical)

    is_settled = isinstance(columns, SettledColumns)
    of_nodes = [columns.headings(role) for role in (["id"] if is_settled else ["id", "label"])]
    nodes, edges, splits = every_fault_of(
        lambda: read("nodes", of_nodes, "nodes"),
        lambda: read("edges", [columns.headings("source"), columns.headings("target")], "edges"),
        lambda: (
            read("splits", [id_headings(columns)], "edges")
            if _find(folder, "splits") and not is_settled
            else None
        ),
    )
    dataset = from_sheets(name, nodes, edges, splits, columns)
    used = [sheet.path for sheet in (nodes, edges, splits) if sheet]
    unused = [path for path in sorted(folder.glob("[!.]*")) if path not in used]
    for path in unused if dataset.split_scheme else ():
        if path.suffix.lower() in DATA_SUFFIXES and looks_like_split(path.name.partition(".")[0]):
            raise InputError(
                f"{path} looks like a split; give it as splits.csv, as docs/own-graph.md "
                "describes, or move it away to have splits generated"
            )
    notes = named("from the files", [path.name for path in used])
    notes += named("files not used", [path.name for path in unused])
    return replace(dataset, reading_notes=[*dataset.reading_notes, *notes])


def _find(folder: Path, stem: str) -> Path | None:
    names = [stem + suffix for suffix in SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    plain = [path for path in found if path.suffix.lower() in (".csv", ".tsv")] or found
    if len(plain) > 1:
        raise InputError(f"{folder} holds both {plain[0].name} and {plain[1].name}; keep one")
    return plain[0] if plain else None
