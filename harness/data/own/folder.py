"""Reads a folder with nodes.csv, edges.csv and an optional splits.csv."""

import unicodedata
from array import array
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.own.checks import natural_order, number_classes, with_splits
from harness.data.own.limits import require_within
from harness.data.own.numbers import decimal_mark, parse
from harness.data.own.sheet import Sheet, read_sheet
from harness.data.own.splits import ID_HEADINGS, node_number, read_splits
from harness.errors import InputError
from harness.ops.links import binary_links

NODE_HEADINGS = {**ID_HEADINGS, "label": ("class",)}
EDGE_HEADINGS = {"source": ("src", "from"), "target": ("dst", "to")}
MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-")
TOTAL_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")
SUFFIXES = (".csv", ".tsv")


def read_folder(name: str, folder: Path) -> Dataset:
    nodes = read_sheet(_required(folder, "nodes"), NODE_HEADINGS)
    ids, texts, features = _read_nodes(nodes)
    labels, classes = number_classes(texts, str(nodes.path))
    numbers = {node: number for number, node in enumerate(ids)}
    links = _read_edges(read_sheet(_required(folder, "edges"), EDGE_HEADINGS), numbers)
    splits_file = _find(folder, "splits")
    splits = read_splits(splits_file, numbers, labels) if splits_file else []
    dataset = Dataset(name, features, links, labels, splits, node_ids=ids, class_names=classes)
    return with_splits(dataset, str(nodes.path))


def _find(folder: Path, stem: str) -> Path | None:
    names = [stem + suffix for suffix in SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise InputError(f"{folder} holds both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def _required(folder: Path, stem: str) -> Path:
    if path := _find(folder, stem):
        return path
    raise InputError(f"{folder} has no {stem}.csv; add it, as docs/own-graph.md describes")


def _read_nodes(sheet: Sheet) -> tuple[list[str], list[str | None], sparse.csr_array]:
    """Nodes and columns are sorted, so that their order in the file changes no result."""
    columns = sorted(sheet.other_columns(), key=lambda k: _column_order(sheet.header[k]))
    if not columns:
        raise InputError(
            f"{sheet.path} has no feature column; add one, of ones if there are no features"
        )
    require_within(sheet.path, "features", len(columns))
    number = lru_cache(4096)(partial(parse, mark=decimal_mark(sheet, columns)))
    lines: dict[str, int] = {}
    labels, rows = [], []
    for line, cells in sheet.rows():
        node = cells[sheet.column["id"]]
        if not node:
            raise InputError(f"{sheet.at(line)} has no id; give it one, or delete the row")
        if lines.setdefault(node, line) != line:
            raise InputError(
                f"{sheet.at(line)} repeats the id {node!r} of row {lines[node]}; "
                "delete one of them, or give each node its own id"
            )
        require_within(sheet.path, "nodes", len(lines))
        values = [number(cells[k]) for k in columns]
        if None in values:
            bad = columns[values.index(None)]
            found = f"is {cells[bad][:40]!r}" if cells[bad] else "is missing"
            raise InputError(
                f"{sheet.at(line)}: the feature {sheet.header[bad]!r} {found}; give a finite "
                "number, or delete the column if it is not a feature"
            )
        labels.append(cells[sheet.column["label"]] or None)
        rows.append(np.array(values, np.float32))
    if not rows:
        raise InputError(f"{sheet.path} has a header but no nodes; add a row for each node")
    if labels[-1] is None and node.casefold().rstrip(":") in TOTAL_WORDS:
        raise InputError(
            f"{sheet.at(line)}: {node!r} is ambiguous, as it looks like a row of totals; "
            "delete it, or move it up if it is a node"
        )
    _refuse_doubtful_labels(sheet, dict(zip(labels[::-1], reversed(lines.values()), strict=True)))
    ids = list(lines)
    order = sorted(range(len(ids)), key=lambda k: natural_order(ids[k]))
    features = sparse.csr_array(np.stack([rows[k] for k in order]))
    return [ids[k] for k in order], [labels[k] for k in order], features


def _column_order(heading: str) -> tuple[str, tuple[bool, int, str]]:
    """f2 before f10, whatever the letter case and punctuation."""
    key = "".join(filter(str.isalnum, heading.casefold()))
    stem = key.rstrip("0123456789")
    return stem, natural_order(key[len(stem) :])


def _refuse_doubtful_labels(sheet: Sheet, first_lines: dict[str | None, int]) -> None:
    """`Cat` beside `cat`, or `NA` among numbers, is far more often a slip than a class."""
    lines = {label: line for label, line in first_lines.items() if label is not None}
    spellings: dict[str, str] = {}
    for label in sorted(lines, key=lines.__getitem__):
        plain = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
        if (twin := spellings.setdefault(plain, label)) != label:
            raise InputError(
                f"{sheet.at(lines[label])}: the label {label!r} is ambiguous beside {twin!r} in "
                f"row {lines[twin]}; spell them alike if they are one class, or more differently"
            )
    words = [label for label in lines if parse(label, ".") is None]
    if len(words) == 1 < len(lines) and words[0].casefold() in MISSING_WORDS:
        raise InputError(
            f"{sheet.at(lines[words[0]])}: the label {words[0]!r} is ambiguous among numbers; "
            "leave the cell empty for an unlabelled node, or give that class a number"
        )


def _read_edges(sheet: Sheet, numbers: dict[str, int]) -> sparse.csr_array:
    ends = array("q")
    for line, cells in sheet.rows():
        ends.extend(
            node_number(cells[sheet.column[end]], numbers, sheet, line) for end in EDGE_HEADINGS
        )
        require_within(sheet.path, "edges", len(ends) // 2)
    return binary_links(np.array(ends[::2]), np.array(ends[1::2]), len(numbers))
