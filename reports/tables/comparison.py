"""Two models, dataset by dataset, with a verdict in words."""

from harness.reports.frames import cell_difference, column_contenders
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.results.read import CellResult, Results

AMONG_MANY = "Among all the table's models, a gap of this size can arise by chance."


def comparison_table(results: Results, first: str, second: str) -> Table:
    manifest = results.manifest
    table = Table("comparison", align="lrrrl")
    table.caption = (
        f"The lead of {first} over {second} in test {labels.metric(manifest)}, by a paired "
        "t-test corrected for overlapping splits (Nadeau and Bengio 2003). Each dataset is judged "
        f"alone. {labels.protocol(results)}"
    )
    table.header = entries("Dataset", "Difference", "95% interval", "p", "Verdict")
    table.groups = [[]]
    for name in manifest.datasets:
        heading = labels.dataset_heading(table, manifest, name)
        cells = results.cells[first, name], results.cells[second, name]
        table.groups[0].append([heading, *_line(table, results, *cells)])
    return table


def _line(table: Table, results: Results, first: CellResult, second: CellResult) -> Line:
    for cell in (first, second):
        if not cell.complete:
            return entries("", "", "", f"no verdict: {cell.row} is {cell.state}")
    found = cell_difference(results, first, second)
    digits = results.manifest.datasets[first.dataset].decimals(2)
    mean = f"{found.mean:+z.{digits}f}"
    if not found.has_verdict:
        return entries(mean, "", "", f"no verdict: {found.why_no_verdict}")
    figures = entries(mean, labels.interval(found, digits), f"{found.p:.2g}")
    if not found.excludes_zero:
        return [*figures, Entry("cannot be told apart")]
    ahead, behind = (first, second) if found.mean > 0 else (second, first)
    return [*figures, _lead(table, results, ahead, behind)]


def _lead(table: Table, results: Results, ahead: CellResult, behind: CellResult) -> Entry:
    """It never says more than the main table's tie mark does."""
    if behind.row in column_contenders(results, behind.dataset).models:
        return Entry(
            f"{ahead.row} leads, but {behind.row} could still be the best",
            marks=table.mark(AMONG_MANY),
        )
    if ahead.searched_once or behind.searched_once:
        note = f"{labels.SEARCHED_ONCE} Run with --repeats 3 to confirm it."
        return Entry(f"{ahead.row} is better with the settings found", marks=table.mark(note))
    return Entry(f"{ahead.row} is better")
