"""Each row's paired difference from the suite's reference row."""

from harness.reports.frames import cell_difference
from harness.reports.table import Entry, Table
from harness.reports.tables import labels
from harness.reports.tables.search_notes import search_marks
from harness.results.read import Results

FOR_THE_SETTINGS_FOUND = (
    "A side was searched once, so this holds only for the settings found. The same run command "
    "with --repeats 3 would confirm it."
)


def paired_table(results: Results) -> Table | None:
    manifest, reference = results.manifest, results.manifest.reference
    if reference not in manifest.rows or len(manifest.rows) < 2:
        return None
    table = Table("paired", align="l" + "r" * len(manifest.datasets))
    table.caption = (
        f"Test {labels.metric(manifest)} minus that of {reference}, in points, paired by split, "
        "with a 95% interval corrected for overlapping splits (Nadeau and Bengio 2003). Intervals "
        "that exclude 0 are in bold, with no adjustment for their number. "
        + labels.protocol(results)
    )
    table.header = [Entry("Model")]
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    table.groups = [[]]
    for row in manifest.rows:
        if row != reference:
            differences = [
                difference(table, results, row, reference, name) for name in manifest.datasets
            ]
            table.groups[0].append([Entry(row), *differences])
    return table


def difference(table: Table, results: Results, row: str, against: str, dataset: str) -> Entry:
    cell, baseline = results.cells[row, dataset], results.cells[against, dataset]
    if not cell.complete:
        return labels.missing(table, cell)
    if not baseline.complete:
        return Entry("no reference")
    found = cell_difference(results, cell, baseline)
    marks = labels.approximations(table, cell) + search_marks(table, results, cell)
    if found.excludes_zero and (cell.searched_once or baseline.searched_once):
        marks += table.mark(FOR_THE_SETTINGS_FOUND)
    interval = f" [{found.low:+z.1f}, {found.high:+z.1f}]" if found.has_verdict else ""
    return Entry(f"{found.mean:+z.1f}{interval}", found.excludes_zero, marks)
