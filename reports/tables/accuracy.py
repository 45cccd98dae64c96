"""The main table: each model's test score on each dataset."""

from collections.abc import Collection

from harness.reports.comparisons import standings
from harness.reports.table import Entry, Table
from harness.reports.tables import labels
from harness.reports.tables.scores import score_lines
from harness.results.read import Results
from harness.results.records import Manifest

FAMILIES = ["Simple methods", "Classic", "Other GNNs", "Graph transformers", "MPformer"]


def accuracy_table(results: Results) -> Table:
    options = results.manifest.study.table
    rows, datasets = results.manifest.rows, results.manifest.datasets
    results = results.only(_ordered(rows, options.order), _ordered(datasets, options.order))
    manifest = results.manifest
    table = Table("accuracy", options=options)
    unfinished = any(cell.state == "incomplete" for cell in results.cells.values())
    usual = (
        f"Test {labels.metric(manifest)}: {labels.mean_over(manifest)}, best in bold, second "
        f"underlined.{labels.subset(results)}"
    )
    table.caption, table.protocol = options.caption or usual, labels.protocol(results)
    if unfinished:
        table.caption = f"Partial results. {table.caption}"
    replaced = options.caption or options.caption_latex
    notes = [usual] if replaced else []
    table.header = [Entry("Model", marks=table.mark(*notes, kind="protocol"))]
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    (scores,) = score_lines(table, [results], "in its column")
    gaps, lines = _gaps(table, results), {}
    for number, (row, (marks, line)) in enumerate(scores.items()):
        name = Entry(row, marks=marks + labels.row_notes(table, manifest, row))
        lines[row] = [name, *line, *gaps[number : number + 1]]
    groups = _groups(manifest)
    table.groups = [[lines[row] for row in group] for group in groups.values()]
    table.headings = list(groups) if options.headings or options.groups else []
    if guesses := labels.constant_guess(table, manifest):
        table.groups.append([[Entry("Constant guess"), *guesses, *[Entry("")] * bool(gaps)]])
    table.align = "l" + "r" * (len(table.header) - 1)
    return table


def _ordered(names: Collection[str], first: list[str]) -> list[str]:
    return list(dict.fromkeys([*(name for name in first if name in names), *names]))


def _groups(manifest: Manifest) -> dict[str, list[str]]:
    """The user's own groups, and then the families. An order of rows holds across families."""
    options = manifest.study.table
    own = {row: heading for heading, rows in options.groups.items() for row in rows}
    ordered = bool(manifest.rows.keys() & options.order)
    if ordered and not (options.headings or own):
        return {"": list(manifest.rows)}
    headings = list(options.groups) if ordered else [*options.groups, *FAMILIES]
    groups: dict[str, list[str]] = {name: [] for name in headings}
    for row, info in manifest.rows.items():
        groups.setdefault(own.get(row, info.family), []).append(row)
    return {heading: rows for heading, rows in groups.items() if rows}


def _gaps(table: Table, results: Results) -> list[Entry]:
    if (found := standings(results)) is None:
        return []
    note = f"The mean gap to the best on each graph, {labels.pooled_over(results, found.graphs)}."
    table.header.append(Entry("Gap", marks=table.mark(note)))
    gaps = {row: f"{gap.mean:.1f}" for row, gap in found.gaps.items()}
    return [Entry(gaps.get(row, "")) for row in results.manifest.rows]
