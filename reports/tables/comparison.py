"""Two models, dataset by dataset, with a verdict in words."""

from harness.reports.frames import cell_difference
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.results.read import Results


def comparison_table(results: Results, first: str, second: str) -> Table:
    manifest = results.manifest
    table = Table("comparison", align="lrrrl")
    table.caption = (
        f"Test {labels.metric(manifest)} of {first} minus that of {second}, in points, by a paired "
        "t-test corrected for overlapping splits (Nadeau and Bengio 2003). Each dataset is judged "
        f"alone. {labels.protocol(manifest)}"
    )
    table.header = entries("Dataset", "Difference", "95% interval", "p", "Verdict")
    table.groups = [
        [
            [labels.dataset_heading(table, manifest, name), *_verdict(results, first, second, name)]
            for name in manifest.datasets
        ]
    ]
    return table


def _verdict(results: Results, first: str, second: str, dataset: str) -> Line:
    cells = results.cells[first, dataset], results.cells[second, dataset]
    for cell in cells:
        if not cell.complete:
            return entries("", "", "", f"no verdict: {cell.row} is {cell.state}")
    found = cell_difference(results, *cells)
    if not found.has_verdict:
        cause = (
            "one split" if cells[0].replicates.shape[1] < 2 else "a difference that never varies"
        )
        return entries(f"{found.mean:+z.2f}", "", "", f"no verdict from {cause}")
    better = f"{first if found.mean > 0 else second} is better"
    return [
        *entries(f"{found.mean:+z.2f}", f"[{found.low:+z.2f}, {found.high:+z.2f}]"),
        Entry(f"{found.p:.2g}"),
        Entry(better if found.excludes_zero else "cannot be told apart"),
    ]
