"""The cells that `run --from` repeated, beside the snapshot's own scores."""

from statistics import fmean

from harness.reports.table import Table, entries
from harness.results.read import CellResult
from harness.results.snapshot import Snapshot


def repeat_table(snapshot: Snapshot, cells: list[CellResult]) -> Table | None:
    table = Table("repeats", align="llrrr", groups=[[]])
    table.caption = (
        "Mean test scores of the repeated cells. They are equal on the same processor and "
        "versions; elsewhere rounding differs, which training amplifies."
    )
    table.header = entries("Dataset", "Model", "Here", "Snapshot", "Difference")
    theirs = {(each.cell.row, each.cell.dataset): each.fits for each in snapshot.cells}
    for cell in cells:
        if cell.complete and cell.origin == "repeated":
            # Either side may have further repeats.
            pairs = list(zip(cell.scores, theirs[cell.row, cell.dataset], strict=False))
            here = fmean(score for score, _ in pairs)
            there = fmean(fit.test or 0 for _, fit in pairs)
            scores = (f"{here:.2f}", f"{there:.2f}", f"{here - there:+z.2f}")
            table.groups[0].append(entries(cell.dataset, cell.row, *scores))
    return table if table.groups[0] else None
