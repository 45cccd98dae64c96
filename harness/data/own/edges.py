"""Turns a user's edges into links and, where they can be used, weights."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from harness.data.own.checks import named
from harness.data.own.columns import Columns, key
from harness.data.own.numbers import as_numbers
from harness.data.own.sheet import Sheet
from harness.errors import InputError
from harness.escape import spreadsheet
from harness.ops.links import binary_links

# The links, and their weights if they have any.
Edges = tuple[sparse.csr_array, sparse.csr_array | None]
NAME_THE_ENDS = (
    "add them as the first row, with commas, semicolons or tabs between the columns, or name yours "
    "with --source-column and --target-column"
)


def read_edges(sheet: Sheet, ids: pd.Index, columns: Columns, notes: list[str]) -> Edges:
    used = [sheet.require(columns.headings(end), NAME_THE_ENDS) for end in ("source", "target")]
    pairs = np.stack([node_numbers(sheet, position, ids) for position in used], axis=1)
    notes.append(f"edges from {sheet.header[used[0]]} to {sheet.header[used[1]]}")
    ignored, weights = set(map(key, columns.ignore)), None
    if columns.weight:
        sheet.require(columns.headings("weight"), "check --weight-column")
    position = sheet.find([name for name in columns.headings("weight") if name not in ignored])
    if position is not None:
        weights = as_numbers(sheet, [position])[position].to_numpy()
        used.append(position)
        notes.append(f"edge weights from {sheet.header[position]}")
    both_ways = np.zeros(len(pairs), bool)
    if (position := sheet.find(["type"])) is not None:  # as Gephi writes it
        kinds = sheet.text(position).str.lower()
        both_ways = (kinds == "undirected").to_numpy()
        if both_ways.any():
            notes.append(f"{both_ways.sum()} edges are marked as undirected")
        if kinds.isin(["directed", "undirected"]).any():
            used.append(position)
    unused = [name for position, name in enumerate(sheet.header) if position not in used and name]
    notes += named("edge columns not used", unused)
    return links_and_weights(pairs, weights, len(ids), notes, both_ways)


def links_and_weights(
    pairs: np.ndarray,
    weights: np.ndarray | None,
    nodes: int,
    notes: list[str],
    both_ways: np.ndarray | None = None,
) -> Edges:
    """The weights of a repeated edge add up."""
    both_ways = np.zeros(len(pairs), bool) if both_ways is None else both_ways
    sources, targets = np.vstack([pairs, pairs[both_ways, ::-1]]).T
    links = binary_links(sources, targets, nodes)
    if weights is None:
        return links, None
    if not np.all((weights > 1e-30) & (weights < 1e30)):
        notes.append("edge weights are not used, as some are missing or not positive numbers")
        return links, None

    def summed(kept: np.ndarray) -> sparse.csr_array:
        kept = kept & (pairs[:, 0] != pairs[:, 1])
        return sparse.csr_array((weights[kept], tuple(pairs[kept].T)), (nodes, nodes), np.float32)

    weighted = summed(np.ones_like(both_ways)).maximum(summed(both_ways).T).tocsr()
    if np.all(weighted.data == weighted.data[:1]):
        notes.append("edge weights are not used, as all are equal")
        return links, None
    return links, weighted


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
