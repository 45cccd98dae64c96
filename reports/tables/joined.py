"""The cells that `run --from` ran itself, which are easy to miss among those that it copied."""

from statistics import fmean

from harness.reports.table import Table, entries
from harness.reports.tables import labels
from harness.results.read import CellResult, Results
from harness.results.snapshot import Snapshot


def joined_tables(snapshot: Snapshot, results: Results, cells: list[CellResult]) -> list[Table]:
    complete = [cell for cell in cells if cell.complete]
    tables = [_repeated(snapshot, complete), _new(results, complete)]
    return [table for table in tables if table.groups[0]]


def _repeated(snapshot: Snapshot, cells: list[CellResult]) -> Table:
    table = Table("repeats", align="llrrr", groups=[[]])
    table.caption = (
        "Mean test scores of the repeated cells. They are equal on the same processor and "
        "versions; elsewhere rounding differs, which training amplifies."
    )
    table.header = entries("Dataset", "Model", "Here", "Snapshot", "Difference")
    theirs = {(each.cell.row, each.cell.dataset): each.fits for each in snapshot.cells}
    for cell in cells:
        if cell.origin == "repeated":
            # Either side may have further repeats.
            pairs = list(zip(cell.scores, theirs[cell.row, cell.dataset], strict=False))
            here = fmean(score for score, _ in pairs)
            there = cell.sign * fmean(fit.test or 0 for _, fit in pairs)
            digits = snapshot.manifest.datasets[cell.dataset].decimals(2)
            scores = (f"{here:.{digits}f}", f"{there:.{digits}f}", f"{here - there:+z.{digits}f}")
            table.groups[0].append(entries(cell.dataset, cell.row, *scores))
    return table


def _new(results: Results, cells: list[CellResult]) -> Table:
    table = Table("new", align="llr", groups=[[]])
    table.caption = "The cells that you added. The tables above set them beside the snapshot's."
    table.header = entries("Dataset", "Model", "Test")
    for cell in cells:
        if not cell.origin:
            table.groups[0].append(
                entries(cell.dataset, cell.row, labels.score(results.manifest, cell))
            )
    return table
