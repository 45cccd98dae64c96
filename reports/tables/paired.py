"""The subject's gain over each rival, and each row's lead over the suite's reference."""

from collections import Counter
from itertools import product

from harness.reports.comparisons import (
    Claim,
    Judged,
    by_first_cell,
    claims,
    judged,
    margin_of,
    poolable,
    subject_of,
)
from harness.reports.names import display_names
from harness.reports.statistics import Difference
from harness.reports.table import Entry, Line, Table, entries
from harness.reports.tables import labels
from harness.results.read import CellResult, Results

BOLD = "A gain is in bold if it holds at 5% among all those in the table (Holm 1979)."
LOST_STAR = (
    "Its own interval excludes zero, but among this many comparisons that can be chance. A rival "
    "that is declared beforehand is judged apart from the rest."
)
DECLARED = "The main rival, declared with the run. Its comparisons are judged apart from the rest."
OUTCOMES = ("win", "loss", "equal", "undecided")


def claims_table(results: Results) -> Table | None:
    manifest, subject = results.manifest, subject_of(results.manifest)
    if subject is None or not (found := claims(results, subject)):
        return None
    table, graphs = Table("claims", groups=[[]]), poolable(manifest, manifest.datasets)
    pooled = f" All is the mean {labels.pooled_over(results, graphs)}." if len(graphs) > 1 else ""
    table.caption = (
        f"The gain of {display_names(manifest)[subject]} over each rival in test "
        f"{labels.metric(manifest)}, with its 95% interval.{pooled} W/L/E/U counts wins, losses, "
        f"practically equal and undecided gaps. {labels.margin(manifest)} {BOLD} "
        f"{labels.interval_method(results)}"
    )
    headings = [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    table.header = [Entry("Model"), *headings, *entries("All", "W/L/E/U")[not pooled :]]
    table.align = "l" + "r" * (len(table.header) - 1)
    for rival, claim in found.items():
        line: Line = [Entry(rival, marks=table.mark(DECLARED) if rival == manifest.rival else ())]
        for name in manifest.datasets:
            pair = results.cells[subject, name], results.cells[rival, name]
            cell = pair[pair[0].complete]  # the rival's, unless the subject's is missing
            line.append(lead(table, results, cell, claim.by_dataset.get(name)))
        if pooled:
            line.append(
                gain(table, claim.overall, claim.is_clear, 1) if claim.overall else Entry("")
            )
        counts = outcomes(results, claim)
        table.groups[0].append([*line, Entry("/".join(str(counts[each]) for each in OUTCOMES))])
    return table


def outcomes(results: Results, claim: Claim) -> Counter[str]:
    datasets = results.manifest.datasets
    return Counter(
        each.difference.outcome(margin_of(results.manifest, datasets[name]))
        for name, each in claim.by_dataset.items()
        if not datasets[name].variant
    )


def paired_table(results: Results) -> Table | None:
    manifest, reference = results.manifest, results.manifest.reference
    if reference is None or len(manifest.rows) < 2:
        return None
    table = Table("paired", align="l" + "r" * len(manifest.datasets))
    table.caption = (
        f"The lead over {display_names(manifest)[reference]} in test {labels.metric(manifest)}, "
        f"with its 95% interval. {BOLD} {labels.interval_method(results)}"
        f"{labels.subset(results)}"
    )
    table.protocol = labels.protocol(results)
    table.header = [Entry("Model")]
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    rows, cells = [row for row in manifest.rows if row != reference], results.cells
    pairs = [(cells[row, x], cells[reference, x]) for row, x in product(rows, manifest.datasets)]
    found = by_first_cell(judged(results, pairs))
    table.groups = [
        [
            [
                Entry(row),
                *(
                    lead(table, results, cells[row, x], found.get((row, x)))
                    for x in manifest.datasets
                ),
            ]
            for row in rows
        ]
    ]
    return table


def lead(table: Table, results: Results, cell: CellResult, found: Judged | None) -> Entry:
    if found is None:
        return Entry("no reference") if cell.complete else labels.missing(table, cell)
    marks = labels.approximations(table, cell) + labels.search_marks(table, results, cell)
    if found.difference.excludes_zero and any(side.searched_once for side in found.pair):
        marks += table.mark(labels.SEARCHED_ONCE)
    digits = results.manifest.datasets[cell.dataset].decimals(1)
    return gain(table, found.difference, found.is_clear, digits, marks)


def gain(
    table: Table, difference: Difference, is_clear: bool, digits: int, marks: tuple[str, ...] = ()
) -> Entry:
    spread = f" {labels.interval(difference, digits)}" if difference.has_verdict else ""
    marks += table.mark(LOST_STAR) if difference.excludes_zero and not is_clear else ()
    return Entry(f"{difference.mean:+z.{digits}f}{spread}", is_clear, marks)
