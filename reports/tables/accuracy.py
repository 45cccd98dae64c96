"""The main table: each model's test score on each dataset."""

from collections.abc import Collection

from harness.reports.comparisons import column_contenders, standings
from harness.reports.statistics import Contenders
from harness.reports.table import Entry, Table
from harness.reports.tables import labels
from harness.results.read import Results
from harness.results.records import Manifest

FAMILIES = ["Simple methods", "Classic", "Other GNNs", "Graph transformers", "MPformer"]
TIE = "No rival {among} is shown to be better, by their paired 95% interval."


def accuracy_table(results: Results) -> Table:
    options = results.manifest.study.table
    results = results.only(
        *(
            _ordered(names, options.order)
            for names in (results.manifest.rows, results.manifest.datasets)
        )
    )
    manifest = results.manifest
    table = Table("accuracy", options=options)
    unfinished = any(cell.state == "incomplete" for cell in results.cells.values())
    usual = (
        f"Test {labels.metric(manifest)}: mean ± sample standard deviation, best in "
        f"bold, second underlined. {labels.protocol(results)}"
    )
    table.caption = options.caption or usual
    if unfinished:
        table.caption = f"Partial results. {table.caption}"
    replaced = options.caption or options.caption_latex
    notes = [usual] if replaced else []
    table.header = [Entry("Model", marks=table.mark(*notes, kind="protocol"))]
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    row_marks = {
        row: labels.origin(table, *(results.cells[row, name] for name in manifest.datasets))
        for row in manifest.rows
    }
    verdicts = {name: column_contenders(results, name) for name in manifest.datasets}
    columns = [score_column(table, results, name, row_marks, verdicts[name]) for name in verdicts]
    if gaps := _gaps(table, results):
        columns.append(gaps)
    lines = {
        row: [Entry(row, marks=row_marks[row] + labels.row_notes(table, manifest, row)), *line]
        for row, *line in zip(manifest.rows, *columns, strict=True)
    }
    groups = _groups(manifest)
    table.groups = [[lines[row] for row in rows] for rows in groups.values()]
    table.headings = list(groups) if options.headings or options.groups else []
    if guesses := labels.constant_guess(table, manifest):
        table.groups.append([[Entry("Constant guess"), *guesses, *[Entry("")] * bool(gaps)]])
    table.align = "l" + "r" * len(columns)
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


def score_column(
    table: Table,
    results: Results,
    dataset: str,
    row_marks: dict[str, tuple[str, ...]],
    verdict: Contenders,
    among: str = "in its column",
) -> list[Entry]:
    digits = results.manifest.datasets[dataset].decimals(table.options.decimals)
    # Compared as printed, so that two equal numbers are never told apart by a hidden digit.
    shown = {x.row: round(x.merit, digits) for x in results.column(dataset) if x.complete}
    places = sorted(set(shown.values()), reverse=True)
    ties = set() if verdict.why_no_verdict else verdict.unbeaten
    tie = f"{TIE.format(among=among)} {labels.interval_method(results)}"
    if any(cell.searched_once for cell in results.complete()):
        tie += f" {labels.SEARCHED_ONCE}"
    column = []
    for cell in results.column(dataset):
        if not cell.complete:
            column.append(labels.missing(table, cell))
            continue
        place = places.index(shown[cell.row])
        marks = labels.approximations(table, cell) + labels.edge_weights(table, cell)
        marks += labels.search_marks(table, results, cell)
        marks += () if row_marks.get(cell.row) else labels.origin(table, cell)
        marks += table.mark(tie, kind="ties") if place and cell.row in ties else ()
        text = labels.score(results.manifest, cell, table.options.decimals)
        column.append(
            Entry(text, bold=place == 0, underlined=place == 1, marks=tuple(sorted(marks)))
        )
    return column


def _gaps(table: Table, results: Results) -> list[Entry]:
    if (found := standings(results)) is None:
        return []
    note = f"The mean gap to the best on each graph, {labels.pooled_over(results, found.graphs)}."
    table.header.append(Entry("Gap", marks=table.mark(note)))
    gaps = {row: f"{gap.mean:.1f}" for row, gap in found.gaps.items()}
    return [Entry(gaps.get(row, "")) for row in results.manifest.rows]
