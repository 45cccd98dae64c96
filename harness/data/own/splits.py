"""Reads and writes splits.csv: a row for each node, and a column for each split."""

import csv
import io
from pathlib import Path

import numpy as np

from harness.data.dataset import Dataset, Split
from harness.data.own.checks import check_split, natural_order
from harness.data.own.limits import require_within
from harness.data.own.sheet import Sheet, read_sheet
from harness.errors import InputError
from harness.escape import spreadsheet

ID_HEADINGS = {"id": ("nodeid", "node")}
PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
}


def read_splits(path: Path, numbers: dict[str, int], labels: np.ndarray) -> list[Split]:
    sheet = read_sheet(path, ID_HEADINGS)
    columns = sheet.other_columns()
    # The long layout, as in `id,split,part`, names the split in a column instead.
    named = [k for k in columns if sheet.header[k].lower() in ("split", "fold")]
    naming = named[0] if named and len(columns) == 2 else None
    parts: dict[str, dict[int, int]] = {f"{k}": {} for k in columns} if naming is None else {}
    for line, cells in sheet.rows():
        node = node_number(cells[sheet.column["id"]], numbers, sheet, line)
        for column in columns:
            if cells[column] and column != naming:
                split = f"{column}" if naming is None else cells[naming]
                part = _part(cells[column], sheet, line)
                if parts.setdefault(split, {}).setdefault(node, part) != part:
                    raise InputError(
                        f"{sheet.at(line)} puts node {cells[sheet.column['id']]!r} in a second "
                        "part of the same split; keep each node in one part only"
                    )
                require_within(path, "splits", len(parts))
    if not parts:
        raise InputError(f"{path} has no split; add a column of train, val and test for each")
    splits = []
    for key in sorted(parts, key=natural_order):
        members = sorted(parts[key].items())
        split_nodes = (np.array([n for n, p in members if p == k], np.int64) for k in range(3))
        splits.append(Split(*split_nodes))
        title = sheet.header[int(key)] if naming is None else key
        check_split(splits[-1], labels, list(numbers), f"{path}: the split {title!r}")
    return splits


def splits_csv(dataset: Dataset) -> str:
    parts = np.full((dataset.num_nodes, len(dataset.splits)), "", dtype=object)
    for number, split in enumerate(dataset.splits):
        for part, nodes in split._asdict().items():
            parts[nodes, number] = part
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["id", *(f"split_{number}" for number in range(len(dataset.splits)))])
    writer.writerows(
        [spreadsheet(node), *row] for node, row in zip(dataset.ids, parts, strict=True)
    )
    return text.getvalue()


def node_number(node: str, numbers: dict[str, int], sheet: Sheet, line: int) -> int:
    if node in numbers:
        return numbers[node]
    if node[1:] in numbers and spreadsheet(node[1:]) == node:  # as `splits_csv` wrote it
        return numbers[node[1:]]
    if not node:
        raise InputError(f"{sheet.at(line)} lacks a node id; fill it in, or delete the row")
    alike = next((known for known in numbers if _loosely(known) == _loosely(node)), None)
    fix = f"if it is {alike!r}, spell it alike in both" if alike else "add it, or delete this row"
    raise InputError(f"{sheet.at(line)}: the node {node[:60]!r} is not in nodes.csv; {fix}")


def _loosely(node: str) -> str:
    """An id after what a spreadsheet may have done to it."""
    return node.casefold().removesuffix(".0").lstrip("0")


def _part(text: str, sheet: Sheet, line: int) -> int:
    if text.lower() not in PARTS:
        raise InputError(
            f"{sheet.at(line)} has {text[:40]!r}; write train, val or test, in one column for "
            "each split, and leave the cell empty for a node in none"
        )
    return PARTS[text.lower()]
