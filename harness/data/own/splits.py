"""Splits in tables: those of splits.csv, and those that stand among the nodes' columns."""

import csv
import io
import re
from collections import defaultdict

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset, Split
from harness.data.own.edges import node_numbers
from harness.data.own.sheet import Sheet
from harness.errors import InputError
from harness.escape import spreadsheet
from harness.limits import require_within
from harness.study.columns import HOW_TO_IGNORE, USUAL_HEADINGS, Columns
from harness.words import natural_order

PARTS = {
    **dict.fromkeys(("training", "train"), 0),
    **dict.fromkeys(("validation", "valid", "val", "dev"), 1),
    **dict.fromkeys(("testing", "test"), 2),
}
# Such as train_mask, is_val, test_mask_3 or idx_train, once punctuation is gone.
KINDS = "masks?|idx|index|indices|ids|nodes|set"
PART_NAME = re.compile(rf"(?:is|in|{KINDS})?({'|'.join(PARTS)})(?:{KINDS})?(\d*)")
SPLIT_NAME = re.compile(r"(splits?|folds?|masks?|partition)\d*")
MASK_VALUES = {
    "true": True,
    "1": True,
    "yes": True,
    "false": False,
    "0": False,
    "no": False,
    "": False,
}


def id_headings(columns: Columns) -> tuple[str, ...]:
    """List the id column's headings.

    A saved splits.csv says `id`, whatever the nodes' table does.
    """
    return *columns.headings("id"), *USUAL_HEADINGS["id"]


def parts_named(name: str) -> set[int]:
    """The parts of a split that the words of a heading or a file's name stand for."""
    return {PARTS[word] for word in re.findall("[a-z]+", name.lower()) if word in PARTS}


def declared_split(sheet: Sheet, position: int, nodes: np.ndarray, ids: pd.Index) -> Split:
    """Read a split from a column of train, val and test. Any other value is in no part."""
    return _split(sheet, nodes, sheet.text(position).str.lower().map(PARTS), ids)


def read_splits(sheet: Sheet, ids: pd.Index, columns: Columns) -> dict[str, Split]:
    """Read splits by title, from a column for each split or a row for each node and split."""
    position = sheet.require(id_headings(columns), "add one with the nodes' ids")
    nodes, others = node_numbers(sheet, position, ids), sheet.other_columns([position])
    naming = sheet.find(["split", "fold"])
    if len(others) == 2 and naming in others:
        parts = _parts(sheet, next(other for other in others if other != naming))
        titles = sorted((names := sheet.text(naming)).unique(), key=natural_order)
        require_within(sheet.path, "splits", len(titles))
        return {title: _split(sheet, nodes, parts.where(names == title), ids) for title in titles}
    splits, used = splits_among(sheet, others, nodes, ids)
    for stray in set(others) - set(used):
        _parts(sheet, stray)
    if not splits:
        raise InputError(f"{sheet.path} has no split; add a column of train, val and test for each")
    return splits


def splits_among(
    sheet: Sheet, columns: list[int], nodes: np.ndarray, ids: pd.Index
) -> tuple[dict[str, Split], list[int]]:
    """The splits that any of `columns` hold, by title, and the columns that hold them."""
    splits, used = {}, []
    masks: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for position in columns:
        part_name = PART_NAME.fullmatch(sheet.keys[position])
        if not part_name and sheet.frame[position].dtype.kind in "biuf":
            continue
        text = sheet.text(position).str.lower()
        if part_name and text.isin(MASK_VALUES).all():
            chosen = nodes[text.map(MASK_VALUES).to_numpy(bool)]
            masks[part_name[2]][PARTS[part_name[1]]] = np.unique(chosen)
        elif text.isin(PARTS).sum() > (text != "").sum() / 2:
            splits[sheet.header[position]] = _split(sheet, nodes, _parts(sheet, position), ids)
        else:
            continue
        used.append(position)
    for number in sorted(masks, key=natural_order):
        if absent := [part for k, part in enumerate(Split._fields) if k not in masks[number]]:
            raise InputError(
                f"{sheet.path} has mask columns, but none for {absent[0]}; add it, or "
                f"{HOW_TO_IGNORE} to have splits generated"
            )
        splits[f"masks {number}".strip()] = Split(*(masks[number][k] for k in range(3)))
    require_within(sheet.path, "splits", len(splits))
    return splits, used


def refuse_doubtful_splits(sheet: Sheet, features: list[int]) -> None:
    """Refuse a feature that looks like a split: by its heading, its values or its siblings."""
    flags = [k for k in features if parts_named(sheet.header[k]) and sheet.frame[k].nunique() <= 2]
    several_flags = len({part for k in flags for part in parts_named(sheet.header[k])}) > 1
    for position in features:
        column = sheet.frame[position]
        values = [] if column.dtype.kind in "biuf" else column.dropna().unique()
        holds_parts = len({PARTS.get(str(value).strip().lower()) for value in values} - {None}) > 1
        is_flag = several_flags and position in flags
        if SPLIT_NAME.fullmatch(sheet.keys[position]) or holds_parts or is_flag:
            raise InputError(
                f"{sheet.path}: the column {sheet.header[position]!r} looks like a split; name a "
                "column of train, val and test with --split-column, name a feature in "
                f"--categorical-columns, or {HOW_TO_IGNORE}"
            )


def _parts(sheet: Sheet, position: int) -> pd.Series:
    text = sheet.text(position)
    parts = text.str.lower().map(PARTS)
    if (unknown := parts.isna() & (text != "")).any():
        raise InputError(
            f"{sheet.at(unknown.idxmax())} has {text[unknown.idxmax()][:40]!r}; write train, val "
            "or test, in one column for each split, and leave the cell empty for a node in none"
        )
    return parts


def _split(sheet: Sheet, nodes: np.ndarray, parts: pd.Series, ids: pd.Index) -> Split:
    placed = pd.DataFrame({"node": nodes, "part": parts}).dropna().drop_duplicates()
    if (again := placed.node.duplicated()).any():
        raise InputError(
            f"{sheet.at(again.idxmax())} puts node {ids[placed.node[again.idxmax()]]!r} in a "
            "second part of the same split; keep each node in one part only"
        )
    return Split(*(np.sort(placed.node[placed.part == k].to_numpy(np.int64)) for k in range(3)))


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
