"""Builds a dataset from sheets of nodes, edges and splits, whatever files they came from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.dataset import UNLABELLED, Dataset, Split
from harness.data.own.checks import check_split, named, natural_order, with_splits
from harness.data.own.columns import HOW_TO_IGNORE, USUAL_HEADINGS, Columns, ScoringColumns, key
from harness.data.own.dates import read_times
from harness.data.own.edges import read_edges
from harness.data.own.features import FEW_CATEGORIES, read_features
from harness.data.own.labels import number_classes
from harness.data.own.limits import require_within
from harness.data.own.sheet import Sheet
from harness.data.own.splits import (
    declared_split,
    read_splits,
    refuse_doubtful_splits,
    splits_among,
)
from harness.errors import InputError, unknown

TOTAL_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")
NAME_THE_ID = "name the column of ids with --id-column"
NAME_THE_LABEL = "name the column of classes with --label-column"


def from_sheets(
    name: str, nodes: Sheet, edges: Sheet, splits_sheet: Sheet | None, columns: Columns
) -> Dataset:
    """Nodes are sorted by id, so that their order in the file changes no result."""
    require_within(nodes.path, "nodes", len(nodes.frame))
    require_within(edges.path, "edges", len(edges.frame))
    if isinstance(columns, ScoringColumns):
        return _for_scoring(name, nodes, edges, columns)
    id_at = nodes.require(columns.headings("id"), NAME_THE_ID)
    label_at = nodes.require(columns.headings("label"), NAME_THE_LABEL)
    notes = [f"ids from {nodes.header[id_at]}", f"classes from the column {nodes.header[label_at]}"]
    used = [id_at, label_at, *_ignored(nodes, edges, columns, notes)]
    ids, order = _sorted_ids(nodes, id_at, label_at)
    times = None
    if columns.time:
        used.append(_declared(nodes, columns.time))
        times = read_times(nodes, used[-1])[order]
        notes.append(f"times from {columns.time}, which is no feature")
    others = nodes.other_columns(used)
    texts = _label_texts(nodes, label_at, others)
    labels, classes = number_classes(texts, str(nodes.path), nodes.at, columns.unlabelled, notes)
    categorical = {_declared(nodes, each) for each in columns.categorical}
    undeclared = [position for position in others if position not in categorical]
    splits, split_columns = _splits(nodes, splits_sheet, undeclared, order, ids, columns)
    notes += named("splits from", [nodes.header[position] for position in split_columns])
    for title, split in splits.items():
        where = f"{(splits_sheet or nodes).path}: the split {title!r}"
        check_split(split, labels[order], ids, where)
    others = [position for position in others if position not in split_columns]
    others = _without_other_labels(nodes, others, label_at, labels, columns, notes)
    refuse_doubtful_splits(nodes, [position for position in others if position not in categorical])
    features = read_features(nodes, others, categorical, order, notes)
    links, weights = read_edges(edges, ids, columns, notes)
    dataset = Dataset(
        name,
        features.matrix,
        links,
        labels[order],
        list(splits.values()),
        node_ids=ids.tolist(),
        class_names=classes,
        weights=weights,
        reading_notes=notes,
        described=features.described,
        times=times,
    )
    return with_splits(dataset, str(nodes.path))


def _for_scoring(name: str, nodes: Sheet, edges: Sheet, columns: ScoringColumns) -> Dataset:
    ids, order = _sorted_ids(nodes, nodes.require(columns.headings("id"), NAME_THE_ID), None)
    fix = "the model was trained with it, so add it, with empty cells if need be"
    wanted = {each: nodes.require([key(each)], fix) for each in columns.features}
    # Under the very headings that the model knows, whatever their letter case is here.
    known = {position: heading for heading, position in wanted.items()}
    nodes = replace(nodes, header=[known.get(k, heading) for k, heading in enumerate(nodes.header)])
    categorical = {wanted[each] for each in columns.categorical}
    features = read_features(nodes, list(known), categorical, order, [])
    links, weights = read_edges(edges, ids, columns, [])
    labels = np.full(len(ids), UNLABELLED)
    return Dataset(
        name,
        features.matrix,
        links,
        labels,
        [],
        node_ids=ids.tolist(),
        weights=weights,
        described=features.described,
    )


def _declared(nodes: Sheet, name: str) -> int:
    if (position := nodes.find([key(name)])) is None:
        raise unknown("column", name, nodes.header, f" in {nodes.path}")
    return position


def _splits(
    nodes: Sheet,
    splits_sheet: Sheet | None,
    candidates: list[int],
    order: np.ndarray,
    ids: pd.Index,
    columns: Columns,
) -> tuple[dict[str, Split], list[int]]:
    """By title, and the nodes' columns that hold them."""
    if columns.split:
        used = [_declared(nodes, columns.split)]
        splits = {columns.split: declared_split(nodes, used[0], order.argsort(), ids)}
    else:
        splits, used = splits_among(nodes, candidates, order.argsort(), ids)
    if splits and splits_sheet:
        raise InputError(
            f"{nodes.path} holds a split, and so does {splits_sheet.path.name}; delete that file, "
            f"or {HOW_TO_IGNORE}"
        )
    return read_splits(splits_sheet, ids, columns) if splits_sheet else splits, used


def _sorted_ids(sheet: Sheet, position: int, label_at: int | None) -> tuple[pd.Index, np.ndarray]:
    """The ids in their natural order, and the row of each."""
    ids = _ids(sheet, position, label_at)
    if ids.str.fullmatch("0|[1-9][0-9]{0,17}").all():  # the usual case, at a tenth of the time
        order = ids.astype("int64[pyarrow]").to_numpy().argsort()
    else:
        names = ids.tolist()
        order = np.array(sorted(range(len(names)), key=lambda row: natural_order(names[row])))
    return pd.Index(ids)[order], order


def _ignored(nodes: Sheet, edges: Sheet, columns: Columns, notes: list[str]) -> list[int]:
    for name in columns.ignore:
        if key(name) not in (*nodes.keys, *edges.keys):
            raise unknown("column", name, {*nodes.header, *edges.header}, f" beside {nodes.path}")
    notes += named("left out as asked", columns.ignore)
    ignored = set(map(key, columns.ignore))
    return [position for position, heading in enumerate(nodes.keys) if heading in ignored]


def _ids(sheet: Sheet, position: int, label_at: int | None) -> pd.Series:
    ids = sheet.text(position)
    if ids.empty:
        raise InputError(f"{sheet.path} has a header but no nodes; add a row for each node")
    if (missing := ids == "").any():
        raise InputError(f"{sheet.at(missing.idxmax())} has no id; give it one, or delete the row")
    if (again := ids.duplicated()).any():
        node = ids[again.idxmax()]
        raise InputError(
            f"{sheet.at(again.idxmax())} repeats the id {node!r} of row {(ids == node).idxmax()}; "
            "delete one of them, or give each node its own id"
        )
    last, row = ids.iloc[-1], sheet.frame.iloc[-1]
    has_label = label_at is not None and bool(sheet.text(label_at).iloc[-1])
    is_total = last.casefold().rstrip(":") in TOTAL_WORDS and not has_label
    is_remark = row.notna().sum() == 1 and sheet.frame.iloc[0].notna().sum() > 2
    if is_total or is_remark:
        raise InputError(
            f"{sheet.at(ids.index[-1])}: {last[:40]!r} is ambiguous, as it looks like a row of "
            "totals or a remark; delete it, or move it up if it is a node"
        )
    return ids


def _label_texts(sheet: Sheet, position: int, others: list[int]) -> pd.Series:
    texts = sheet.text(position)
    if texts.nunique() > max(FEW_CATEGORIES, 0.9 * len(texts)):
        raise InputError(
            f"{sheet.path}: the column {sheet.header[position]!r} gives nearly every node its own "
            f"label, such as {texts.iloc[0][:40]!r}; {NAME_THE_LABEL}, from "
            f"{', '.join(sheet.header[k] for k in others[:12])}"
        )
    return texts


def _without_other_labels(
    sheet: Sheet,
    others: list[int],
    label_at: int,
    labels: np.ndarray,
    columns: Columns,
    notes: list[str],
) -> list[int]:
    """A column that is headed as a label, or that recodes the label, is never a feature."""
    classes = labels.max() + 1
    spare = [
        k
        for k in others
        if sheet.keys[k] in USUAL_HEADINGS["label"] or _recodes(sheet.frame[k], labels, classes)
    ]
    if spare and not columns.label:
        raise InputError(
            f"{sheet.path}: both {sheet.header[label_at]!r} and {sheet.header[spare[0]]!r} look "
            f"like the label; {NAME_THE_LABEL}, and the other is left out"
        )
    notes += named("left out as another label", [sheet.header[position] for position in spare])
    return [position for position in others if position not in spare]


def _recodes(column: pd.Series, labels: np.ndarray, classes: int) -> bool:
    if column.head(4 * classes)[labels[: 4 * classes] != UNLABELLED].nunique() > classes:
        return False  # as most columns show at once
    known = np.flatnonzero(labels != UNLABELLED)
    pairs = pd.DataFrame({"value": column.iloc[known], "label": labels[known]}).drop_duplicates()
    return len(pairs) == pairs.value.nunique() == classes
