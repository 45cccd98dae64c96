"""Reads a user's table of edges: their ends, and their weights and times if they have any."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.edge_list import EdgeList
from harness.data.own.assembly import TIME_HEADINGS, less_zero_weights, require_weights
from harness.data.own.dates import Times, read_dates, read_times
from harness.data.own.numbers import WHOLE_FLOAT, read_numbers
from harness.data.own.sheet import Sheet
from harness.data.reading import SettledColumns
from harness.errors import InputError, every_fault_of
from harness.escape import spreadsheet
from harness.study.columns import HOW_TO_IGNORE, Columns, key
from harness.words import named


def edge_ends(sheet: Sheet, columns: Columns) -> list[int]:
    fix = "add it to the first row, or name yours with --{}-column"
    ends = ("source", "target")
    return every_fault_of(
        *(partial(sheet.require, columns.headings(x), fix.format(x)) for x in ends)
    )


def read_edges(
    sheet: Sheet,
    ends: list[int],
    ids: pd.Index,
    node_times: Times | None,
    columns: Columns,
    notes: list[str],
) -> EdgeList:
    pairs = np.stack([_numbers(sheet.text(position), ids) for position in ends], axis=1)
    notes.append(f"edges from {sheet.header[ends[0]]} to {sheet.header[ends[1]]}")
    is_listed, unused = pairs.min(axis=1) >= 0, _further_columns(sheet, ends, columns)

    def require_listed_nodes() -> None:
        if columns.drop_unlisted and is_listed.any() and not is_listed.all():
            notes.append(f"edges left out for a node that is not listed: {(~is_listed).sum()}")
        elif not is_listed.all():
            names = pd.concat(sheet.text(k)[pairs[:, end] < 0] for end, k in enumerate(ends))
            raise _unknown_nodes(sheet, names.sort_index(), ids, "drop them with --drop-unlisted")

    def weights() -> np.ndarray | None:
        if columns.weight and not isinstance(columns, SettledColumns):
            sheet.require(columns.headings("weight"), "check --weight-column")
        position = sheet.find([x for x in columns.headings("weight") if not columns.ignores(x)])
        if position is None or not getattr(columns, "is_weighted", True):
            return None
        unused.remove(position)
        notes.append(f"edge weights from {sheet.header[position]}")
        values = read_numbers(sheet, [position]).values[position].to_numpy()
        require_weights(values, lambda edge: sheet.at(sheet.frame.index[edge]))
        return values

    def both_ways() -> np.ndarray:
        """Say which edges are marked as undirected, in the way that Gephi writes it."""
        if (position := sheet.find(["type"])) is None or position not in unused:
            return np.zeros(len(pairs), bool)
        kinds = sheet.text(position).str.lower()
        if (are_undirected := (kinds == "undirected").to_numpy()).any():
            notes.append(f"{are_undirected.sum()} edges are marked as undirected")
        if kinds.isin(["directed", "undirected"]).any():
            unused.remove(position)
        return are_undirected

    def times() -> np.ndarray | None:
        position = (
            None if isinstance(columns, SettledColumns) else time_column(sheet, ends, columns)
        )
        if position is None:
            return None
        values, are_dates = read_times(sheet, position, may_be_empty=True)
        if node_times and len(values) and node_times.are_dates != are_dates:
            raise InputError(
                f"{sheet.path}: of {sheet.header[position]!r} and the nodes' times, only one holds "
                f"dates; write both alike, or {HOW_TO_IGNORE}"
            )
        unused[:] = [other for other in unused if other != position]
        notes.append(f"edge times from {sheet.header[position]}")
        return values

    _, *parts = every_fault_of(require_listed_nodes, both_ways, weights, times)
    notes += named("edge columns not used", [sheet.header[position] for position in unused])
    return less_zero_weights(EdgeList(pairs, *parts).where(is_listed), notes)


def _further_columns(sheet: Sheet, ends: list[int], columns: Columns) -> list[int]:
    named_ones = [k for k, name in enumerate(sheet.header) if name and k not in ends]
    return [position for position in named_ones if not columns.ignores(sheet.header[position])]


def time_column(sheet: Sheet, ends: list[int], columns: Columns) -> int | None:
    if columns.edge_time:
        return sheet.require([columns.edge_time], "check --edge-time-column")

    def is_time(position: int) -> bool:
        """The heading `candidate` only happens to end like a date's."""
        if read_dates(sheet, position):
            return True
        last_word = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|^", sheet.header[position])[-1]
        if not re.fullmatch(TIME_HEADINGS, sheet.keys[position]):
            return False
        is_plain = not re.fullmatch(".+date", last_word.lower())
        return is_plain or read_numbers(sheet, [position]).values[position].nunique() > 2

    weights = set(map(key, columns.headings("weight")))
    further = [k for k in _further_columns(sheet, ends, columns) if sheet.keys[k] not in weights]
    if len(found := list(filter(is_time, further))) > 1:
        raise InputError(
            f"{sheet.path}: both {sheet.header[found[0]]!r} and {sheet.header[found[1]]!r} look "
            "like times; name the one at which an edge began with --edge-time-column"
        )
    return found[0] if found else None


def node_numbers(sheet: Sheet, position: int, ids: pd.Index) -> np.ndarray:
    numbers = _numbers(names := sheet.text(position), ids)
    if (numbers < 0).any():
        raise _unknown_nodes(sheet, names[numbers < 0], ids, "delete those rows")
    return numbers


def _numbers(names: pd.Series, ids: pd.Index) -> np.ndarray:
    """Return each name's node, or -1."""
    numbers = _positions(names, ids)
    if (unknown := numbers < 0).any():  # `splits_csv` writes some ids with a guard before them
        numbers[unknown] = _positions(names[unknown], ids.map(spreadsheet))
    if (unknown := numbers < 0).any():  # a gap in its column has turned 51 into 51.0
        whole = (x.str.replace(WHOLE_FLOAT, r"\1", regex=True) for x in (names[unknown], ids))
        numbers[unknown] = _positions(*whole)
    return numbers


def _positions(names: pd.Series, ids: pd.Index) -> np.ndarray:
    """Return each name's place among the ids, or -1. Arrow takes under half of pandas's time."""
    wanted, known = (pa.array(each, pa.large_string()) for each in (names, ids))
    return np.array(pc.index_in(wanted, value_set=known).fill_null(-1), np.int64)


def _unknown_nodes(sheet: Sheet, names: pd.Series, ids: pd.Index, way_out: str) -> InputError:
    """Describe the edges to unknown nodes. `names` are indexed by their row's number."""
    first, where, rows = names.iloc[0], sheet.at(names.index[0]), names.index.nunique()
    if not first:
        fault, fix = f"{where} lacks a node id", "fill it in"
    else:
        alike = next((known for known in ids if _loosely(known) == _loosely(first)), None)
        fault = f"{where}: the node {first[:60]!r} is not in nodes.csv"
        fix = f"if it is {alike!r}, spell it alike in both" if alike else "add it"
    if rows > 1:
        (listing,) = named("unlisted node", [repr(name[:60]) for name in names.unique()])
        fault += f", and in all {rows} rows have an {listing}"
    return InputError(f"{fault}; {fix}, or {way_out}")


def _loosely(node: str) -> str:
    """Normalise an id, allowing for what a spreadsheet may have done to it."""
    return node.casefold().removesuffix(".0").lstrip("0")
