"""Reads a user's table of edges: their ends, and their weights and times if they have any."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.edge_list import EdgeList
from harness.data.own.assembly import TIME_HEADINGS, usable_weights
from harness.data.own.dates import Times, read_dates, read_times
from harness.data.own.numbers import read_numbers
from harness.data.own.sheet import Sheet
from harness.data.reading import SettledColumns
from harness.errors import InputError, every_fault_of
from harness.escape import spreadsheet
from harness.study.columns import HOW_TO_IGNORE, Columns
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
    pairs = np.stack([node_numbers(sheet, position, ids) for position in ends], axis=1)
    notes.append(f"edges from {sheet.header[ends[0]]} to {sheet.header[ends[1]]}")
    unused = [k for k, name in enumerate(sheet.header) if name and k not in ends]
    unused = [position for position in unused if not columns.ignores(sheet.header[position])]
    is_settled, weights, times = isinstance(columns, SettledColumns), None, None
    if columns.weight and not is_settled:
        sheet.require(columns.headings("weight"), "check --weight-column")
    position = sheet.find(
        [name for name in columns.headings("weight") if not columns.ignores(name)]
    )
    if position is not None and getattr(columns, "is_weighted", True):
        weights = read_numbers(sheet, [position]).values[position].to_numpy()
        unused.remove(position)
        notes.append(f"edge weights from {sheet.header[position]}")
    both_ways = np.zeros(len(pairs), bool)
    if (position := sheet.find(["type"])) is not None and position in unused:  # as Gephi writes it
        kinds = sheet.text(position).str.lower()
        if (both_ways := (kinds == "undirected").to_numpy()).any():
            notes.append(f"{both_ways.sum()} edges are marked as undirected")
        if kinds.isin(["directed", "undirected"]).any():
            unused.remove(position)
    if not is_settled and (position := _time_column(sheet, unused, columns)) is not None:
        times, are_dates = read_times(sheet, position)
        if node_times and len(times) and node_times.are_dates != are_dates:
            raise InputError(
                f"{sheet.path}: of {sheet.header[position]!r} and the nodes' times, only one holds "
                f"dates; write both alike, or {HOW_TO_IGNORE}"
            )
        unused = [other for other in unused if other != position]
        notes.append(f"edge times from {sheet.header[position]}")
    notes += named("edge columns not used", [sheet.header[position] for position in unused])
    edges = EdgeList(pairs, both_ways, weights, times)
    return usable_weights(edges, lambda edge: sheet.at(sheet.frame.index[edge]), notes)


def _time_column(sheet: Sheet, unused: list[int], columns: Columns) -> int | None:
    if columns.edge_time:
        return sheet.require([columns.edge_time], "check --edge-time-column")
    found = [
        k for k in unused if re.fullmatch(TIME_HEADINGS, sheet.keys[k]) or read_dates(sheet, k)
    ]
    if len(found) > 1:
        raise InputError(
            f"{sheet.path}: both {sheet.header[found[0]]!r} and {sheet.header[found[1]]!r} look "
            "like times; name the one at which an edge began with --edge-time-column"
        )
    return found[0] if found else None


def node_numbers(sheet: Sheet, position: int, ids: pd.Index) -> np.ndarray:
    names = sheet.text(position)
    numbers = _positions(names, ids)
    if (unknown := numbers < 0).any():  # `splits_csv` writes some ids with a guard before them
        numbers[unknown] = _positions(names[unknown], ids.map(spreadsheet))
    if (unknown := numbers < 0).any():
        first = unknown.argmax()
        raise _unknown_node(names.iloc[first], ids, sheet.at(sheet.frame.index[first]))
    return numbers


def _positions(names: pd.Series, ids: pd.Index) -> np.ndarray:
    """-1 for a name that is no id. Arrow does this in under half the time that pandas takes."""
    wanted, known = (pa.array(each, pa.large_string()) for each in (names, ids))
    return np.array(pc.index_in(wanted, value_set=known).fill_null(-1), np.int64)


def _unknown_node(name: str, ids: pd.Index, where: str) -> InputError:
    if not name:
        return InputError(f"{where} lacks a node id; fill it in, or delete the row")
    alike = next((known for known in ids if _loosely(known) == _loosely(name)), None)
    fix = f"if it is {alike!r}, spell it alike in both" if alike else "add it, or delete this row"
    return InputError(f"{where}: the node {name[:60]!r} is not in nodes.csv; {fix}")


def _loosely(node: str) -> str:
    """An id after what a spreadsheet may have done to it."""
    return node.casefold().removesuffix(".0").lstrip("0")
