"""Builds a dataset from sheets of nodes, edges and splits, whatever files they came from."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset, Split
from harness.data.edge_list import EdgeList
from harness.data.own.assembly import (
    check_split,
    edges_from_the_future,
    in_a_split,
    labelled,
    unlabelled_graph,
)
from harness.data.own.dates import Times, read_times
from harness.data.own.edges import edge_ends, read_edges, time_column
from harness.data.own.features import FEW_CATEGORIES, Features, read_features
from harness.data.own.labels import read_labels
from harness.data.own.numbers import WHOLE_FLOAT, read_numbers
from harness.data.own.sheet import Sheet
from harness.data.own.splits import (
    declared_split,
    read_splits,
    refuse_doubtful_splits,
    splits_among,
)
from harness.data.reading import SettledColumns
from harness.errors import InputError, every_fault_of, unknown
from harness.escape import NUMBER
from harness.limits import require_within
from harness.study.columns import HOW_TO_IGNORE, USUAL_HEADINGS, Columns, key
from harness.targets import Target
from harness.words import named, natural_order

TOTAL_WORDS = ("total", "totals", "grand total", "sum", "mean", "average")
NAME_THE_ID = "name the column of ids with --id-column"
NAME_THE_LABEL = "name the column to predict with --label-column"


def from_sheets(
    name: str, nodes: Sheet, edges: Sheet, splits: Sheet | None, columns: Columns
) -> Dataset:
    """Build the dataset.

    Nodes are sorted by id, so that their order in the file changes nothing.
    """
    require_within(nodes.path, "nodes", len(nodes.frame))
    require_within(edges.path, "edges", len(edges.frame))
    tables = _Tables(nodes, edges, splits, columns)
    parts = ["order", "features", "edge_ends", "edge_list"]
    if not isinstance(columns, SettledColumns):
        parts[1:1] = ["named_columns", "labels", "times", "splits", "captions"]

    def require_node_times() -> None:
        needs_none = columns.time or isinstance(columns, SettledColumns)
        if not needs_none and time_column(edges, tables.edge_ends, columns) is not None:
            raise edges_from_the_future(name)

    every_fault_of(*(partial(getattr, tables, part) for part in parts), later=require_node_times)
    graph = unlabelled_graph(
        name, tables.features, tables.edge_list, tables.orders(), columns, tables.notes
    )
    times = tables.times.values[tables.order] if tables.times else None
    graph = replace(graph, node_ids=tables.ids.tolist(), times=times)
    if isinstance(columns, SettledColumns):
        return graph
    (labels, target), given = tables.labels, tables.splits[0]
    for title, split in given.items():
        where = f"{(splits or nodes).path}: the split {title!r}"
        check_split(split, labels[tables.order], target, tables.ids, where)
    return labelled(graph, labels[tables.order], target, list(given.values()), str(nodes.path))


@dataclass
class _Tables:
    """Each part is read when first needed, so that a fault in one hides none in the others."""

    nodes: Sheet
    edges: Sheet
    splits_sheet: Sheet | None
    columns: Columns
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _ids_by_row(self) -> pd.Series:
        position = self.nodes.require(self.columns.headings("id"), NAME_THE_ID)
        self.notes.append(f"ids from {self.nodes.header[position]}")
        return _ids(self.nodes, position, self._label_columns)

    @cached_property
    def order(self) -> np.ndarray:
        """The row of each node."""
        ids = self._ids_by_row.str.replace(WHOLE_FLOAT, r"\1", regex=True)
        if ids.str.fullmatch("0|[1-9][0-9]{0,17}").all():  # the usual case, at a tenth of the time
            return ids.astype("int64[pyarrow]").to_numpy().argsort()
        names = ids.tolist()
        return np.array(sorted(range(len(names)), key=lambda row: natural_order(names[row])))

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self._ids_by_row)[self.order]

    def orders(self) -> Iterator[np.ndarray]:
        yield np.arange(len(self.order))
        yield self.order
        if not self.ids.str.isdigit().all():
            yield self.ids.str.extract(r"(\d{1,15})\D*$", expand=False).astype(float).to_numpy()

    @cached_property
    def named_columns(self) -> None:
        for name in (*self.columns.ignore, *self.columns.keep):
            if key(name) not in (*self.nodes.keys, *self.edges.keys):
                headings = {*self.nodes.header, *self.edges.header}
                raise unknown("column", name, headings, f" beside {self.nodes.path}")
        self.notes += named("left out as asked", self.columns.ignore)

    @cached_property
    def _label_columns(self) -> list[int]:
        """List the label columns that the file has."""
        if (position := self.nodes.find(self.columns.headings("label"))) is not None:
            return [position]
        found = [self.nodes.find([name]) for name in (self.columns.label or "").split(",") if name]
        return [] if None in found else [position for position in found if position is not None]

    @cached_property
    def labels(self) -> tuple[np.ndarray, Target]:
        """Return the labels in the order of the file's rows, and their target."""
        sheet = self.nodes
        used = self._label_columns or [
            sheet.require(self.columns.headings("label"), NAME_THE_LABEL)
        ]
        texts = pd.DataFrame({sheet.header[position]: sheet.text(position) for position in used})
        self.notes += named("labels from", list(texts.columns))

        def as_numbers() -> np.ndarray:
            return np.column_stack(list(read_numbers(sheet, used).values.values()))

        first = texts.iloc[:, 0]
        if not self.columns.task and _holds_names(sheet, used[0]):
            raise InputError(
                f"{sheet.path}: the column {first.name!r} gives nearly every node its own label, "
                f"such as {first.iloc[0][:40]!r}; {NAME_THE_LABEL}, from "
                f"{', '.join(sheet.header[k] for k in self._others[:12])}, or give its --task"
            )
        is_held = None
        with suppress(InputError):  # which the splits report themselves
            if (by_node := in_a_split(self.splits[0].values(), len(first))) is not None:
                is_held = by_node[self.order.argsort()]
        return read_labels(texts, as_numbers, str(sheet.path), self.columns, self.notes, is_held)

    @cached_property
    def times(self) -> Times | None:
        if not self.columns.time:
            return None
        self.notes.append(f"times from {self.columns.time}, which is no feature")
        return read_times(self.nodes, _declared(self.nodes, self.columns.time))

    @cached_property
    def _others(self) -> list[int]:
        """The columns that have no declared role."""
        sheet, columns = self.nodes, self.columns
        roles = [columns.headings("id"), [columns.time or ""], [columns.split or ""]]
        used = [sheet.find(list(filter(None, headings))) for headings in roles]
        if used[0] is None and sheet.frame[0].is_unique:  # so that only the missing name is blamed
            used[0] = 0
        ignored = [k for k, heading in enumerate(sheet.header) if columns.ignores(heading)]
        return sheet.other_columns([*used, *self._label_columns, *ignored])

    @cached_property
    def _categorical(self) -> set[int]:
        return {_declared(self.nodes, name) for name in self.columns.categorical}

    @cached_property
    def splits(self) -> tuple[dict[str, Split], list[int]]:
        """Return the splits by title, and the nodes' columns that hold them."""
        sheet, nodes = self.nodes, self.order.argsort()
        undeclared = [position for position in self._others if position not in self._categorical]
        if title := self.columns.split:
            used = [_declared(sheet, title)]
            splits = {title: declared_split(sheet, used[0], nodes, self.ids)}
        else:
            splits, used = splits_among(sheet, undeclared, nodes, self.ids)
        refuse_doubtful_splits(sheet, [position for position in undeclared if position not in used])
        self.notes += named("splits from", [sheet.header[position] for position in used])
        if splits and self.splits_sheet:
            raise InputError(
                f"{sheet.path} holds a split, and so does {self.splits_sheet.path.name}; delete "
                f"that file, or {HOW_TO_IGNORE}"
            )
        if self.splits_sheet:
            splits = read_splits(self.splits_sheet, self.ids, self.columns)
        return splits, used

    @cached_property
    def captions(self) -> list[int]:
        """Find columns of node names, which Gephi heads `Label`, and which can be no feature."""
        sheet = self.nodes
        spare = [k for k in self._others if sheet.keys[k] in USUAL_HEADINGS["label"]]
        if spare and not self.columns.label:
            raise InputError(
                f"{sheet.path}: both {sheet.header[self._label_columns[0]]!r} and "
                f"{sheet.header[spare[0]]!r} look like the label; {NAME_THE_LABEL}, and the other "
                "is a feature"
            )
        captions = [k for k in spare if k not in self._categorical and _holds_names(sheet, k)]
        self.notes += named("left out as names", [sheet.header[k] for k in captions])
        return captions

    @cached_property
    def features(self) -> Features:
        sheet, order, used = self.nodes, np.arange(len(self.nodes.frame)), list[int]()
        with suppress(InputError):  # each of these reports its own fault
            order = self.order
        if isinstance(settled := self.columns, SettledColumns):
            fix = "the model was trained with it, so add it"
            names = settled.numeric + settled.categorical
            places = every_fault_of(*(partial(sheet.require, [name], fix) for name in names))
            # Under the very headings that the model knows, whatever their letter case is here.
            known = dict(zip(places, names, strict=True))
            sheet = replace(sheet, header=[known.get(k, x) for k, x in enumerate(sheet.header)])
            return read_features(sheet, places, self._categorical, order, [], settled)
        with suppress(InputError):
            used = self.splits[1] + self.captions
        others = [position for position in self._others if position not in used]
        return read_features(sheet, others, self._categorical, order, self.notes)

    @cached_property
    def edge_ends(self) -> list[int]:
        return edge_ends(self.edges, self.columns)

    @cached_property
    def edge_list(self) -> EdgeList:
        return read_edges(
            self.edges, self.edge_ends, self.ids, self.times, self.columns, self.notes
        )


def _holds_names(sheet: Sheet, position: int) -> bool:
    text = sheet.text(position)
    is_unique = text.nunique() > max(FEW_CATEGORIES, 0.9 * len(text))
    return is_unique and read_numbers(sheet, [position]).values[position].isna().mean() > 0.5


def _declared(nodes: Sheet, name: str) -> int:
    if (position := nodes.find([name])) is None:
        raise unknown("column", name, nodes.header, f" in {nodes.path}")
    return position


def _ids(sheet: Sheet, position: int, label_columns: list[int]) -> pd.Series:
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
    # An amount is summed like any other column, and a class is not.
    has_class = any(not NUMBER.fullmatch(str(row[k])) for k in label_columns if pd.notna(row[k]))
    is_total = last.casefold().rstrip(":") in TOTAL_WORDS and not has_class
    # A remark has nothing beside it, and holds words or spaces where no id above does.
    is_alone = row.notna().sum() == 1 and sheet.frame.iloc[0].notna().sum() > 2
    is_remark = is_alone and any(
        re.search(sign, last) and not ids.iloc[:-1].str.contains(sign).any()
        for sign in (r"\s", r"[A-Za-z]{3}")
    )
    if is_total or is_remark:
        raise InputError(
            f"{sheet.at(ids.index[-1])}: {last[:40]!r} is ambiguous, as it looks like a row of "
            "totals or a remark; delete it, or move it up if it is a node"
        )
    return ids
