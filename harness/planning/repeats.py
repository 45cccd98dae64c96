"""Decides how often each search is repeated."""

from harness.planning.resolve import Resolved
from harness.planning.rows import RowPlan
from harness.results.layout import Layout, read_record
from harness.results.records import Cell
from harness.study.request import Request


def cell_repeats(request: Request, resolved: Resolved, row: RowPlan, dataset: str) -> int:
    """The option goes first. Then a cell keeps its repeats, unless a suite's outrank a folder's."""
    if "repeats" in request.study.named:
        return request.study.repeats
    in_folder = read_record(Cell, Layout(resolved.folder).cell(row.name, dataset), [])
    if in_folder and "repeats" not in resolved.suite.study.named:
        return in_folder.repeats
    if resolved.snapshot and (shared := resolved.snapshot.cell(row.name, dataset)):
        return shared.cell.repeats
    return resolved.study.row(row.key_in_suite).repeats or resolved.study.repeats


def table_repeats(request: Request, resolved: Resolved) -> int:
    """Return what the table records as usual. More repeats for some rows leave the others be."""
    table = resolved.earlier or (resolved.snapshot.manifest if resolved.snapshot else None)
    is_a_part = {"models", "encodings"} & request.objects.keys()
    return table.study.repeats if table and is_a_part else resolved.study.repeats
