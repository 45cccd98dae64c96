"""Each row's paired lead over the suite's reference row."""

from itertools import product

from harness.reports.frames import Judged, judged
from harness.reports.names import display_names
from harness.reports.table import Entry, Table
from harness.reports.tables import labels
from harness.results.read import CellResult, Results

METHOD = (
    "paired by split, with a 95% interval corrected for overlapping splits (Nadeau and Bengio "
    "2003). A lead is in bold if it holds at 5% among all those in the table (Holm 1979)."
)


def paired_table(results: Results) -> Table | None:
    manifest, reference = results.manifest, results.manifest.study.reference
    if reference not in manifest.rows or len(manifest.rows) < 2:
        return None
    table = Table("paired", align="l" + "r" * len(manifest.datasets))
    table.caption = (
        f"The lead over {display_names(manifest)[reference]} in test {labels.metric(manifest)}, "
        f"{METHOD} {labels.protocol(results)}"
    )
    table.header = [Entry("Model")]
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    rows = [row for row in manifest.rows if row != reference]
    cells = results.cells
    found = judged(
        results, [(cells[r, d], cells[reference, d]) for r, d in product(rows, manifest.datasets)]
    )
    table.groups = [
        [
            [Entry(row), *(lead(table, results, cells[row, d], found) for d in manifest.datasets)]
            for row in rows
        ]
    ]
    return table


def lead(
    table: Table, results: Results, cell: CellResult, found: dict[tuple[str, str], Judged]
) -> Entry:
    if (each := found.get((cell.row, cell.dataset))) is None:
        return Entry("no reference") if cell.complete else labels.missing(table, cell)
    marks = labels.approximations(table, cell) + labels.search_marks(table, results, cell)
    if each.is_clear and any(side.searched_once for side in each.pair):
        marks += table.mark(labels.SEARCHED_ONCE)
    difference, digits = each.difference, results.manifest.datasets[cell.dataset].decimals(1)
    spread = f" {labels.interval(difference, digits)}" if difference.has_verdict else ""
    return Entry(f"{difference.mean:+z.{digits}f}{spread}", each.is_clear, marks)
