"""Two models, dataset by dataset, with a verdict in words."""

from harness.reports.statistics import paired_difference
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
    ratio = results.manifest.datasets[dataset].test_to_train
    found = paired_difference(cells[0].scores, cells[1].scores, ratio)
    if len(cells[0].scores) < 2:
        return entries(f"{found.mean:+z.2f}", "", "", "no verdict from one split")
    better = f"{first if found.mean > 0 else second} is better"
    return [
        *entries(f"{found.mean:+z.2f}", f"[{found.low:+z.2f}, {found.high:+z.2f}]"),
        Entry(f"{found.p:.2g}"),
        Entry(better if found.excludes_zero else "cannot be told apart"),
    ]
