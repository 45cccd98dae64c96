"""The main table: each model's test score on each dataset."""

from statistics import fmean

from harness.reports.frames import comparable_means
from harness.reports.statistics import friedman, tied_with_best
from harness.reports.table import Entry, Line, Table, mean_and_std
from harness.reports.tables import labels
from harness.results.read import Results

FAMILIES = ["Classic", "Other GNNs", "Graph transformers", "MPformer"]
TIE = (
    "Cannot be told apart from the best in its column, by a paired t-test at 5% corrected for "
    "overlapping splits (Nadeau and Bengio 2003), with Holm's adjustment over all pairs."
)


def accuracy_table(results: Results) -> Table:
    manifest = results.manifest
    unfinished = any(cell.state == "incomplete" for cell in results.cells.values())
    table = Table("accuracy", header=[Entry("Model")])
    table.caption = (
        f"{'Partial results. ' if unfinished else ''}Test {labels.metric(manifest)} in percent: "
        "mean ± sample standard deviation, best in bold, second underlined. "
        + labels.protocol(manifest)
    )
    table.header += [labels.dataset_heading(table, manifest, name) for name in manifest.datasets]
    row_marks = {
        row: labels.origin(table, *(results.cells[row, name] for name in manifest.datasets))
        for row in manifest.rows
    }
    columns = [_column(table, results, name, row_marks) for name in manifest.datasets]
    if ranks := _ranks(table, results):
        columns.append(ranks)
    groups: dict[str, list[Line]] = {family: [] for family in FAMILIES}
    for (row, info), *line in zip(manifest.rows.items(), *columns, strict=True):
        groups.setdefault(info.family, []).append([Entry(row, marks=row_marks[row]), *line])
    table.groups = [group for group in groups.values() if group]
    table.align = "l" + "r" * len(columns)
    return table


def _column(
    table: Table, results: Results, dataset: str, row_marks: dict[str, tuple[str, ...]]
) -> list[Entry]:
    scores = {cell.row: cell.scores for cell in results.column(dataset) if cell.complete}
    # Compared as printed, so that two equal numbers are never told apart by a hidden digit.
    shown = {row: round(fmean(values), 2) for row, values in scores.items()}
    places = sorted(set(shown.values()), reverse=True)
    ratio = results.manifest.datasets[dataset].test_to_train
    ties = tied_with_best(scores, ratio) if scores else set()
    column = []
    for cell in results.column(dataset):
        if not cell.complete:
            column.append(labels.missing(table, cell))
            continue
        summary = cell.summary()
        place = places.index(shown[cell.row])
        marks = labels.approximations(table, cell)
        marks += () if row_marks[cell.row] else labels.origin(table, cell)
        marks += table.mark(TIE) if place and cell.row in ties else ()
        text = mean_and_std(summary["test_mean"], summary.get("test_std"))
        column.append(
            Entry(text, bold=place == 0, underlined=place == 1, marks=tuple(sorted(marks)))
        )
    return column


def _ranks(table: Table, results: Results) -> list[Entry]:
    means = comparable_means(results)
    if min(means.shape) < 2:
        return []
    found = friedman(means.to_numpy())
    note = (
        f"Mean rank among the models with every cell complete. Friedman test: p = {found.p:.2g}; "
        f"Nemenyi's critical difference at 5%: {found.critical_difference:.2f}."
    )
    table.header.append(Entry("Rank", marks=table.mark(note)))
    ranks = {row: f"{rank:.2f}" for row, rank in zip(means.index, found.ranks, strict=True)}
    return [Entry(ranks.get(row, "")) for row in results.manifest.rows]
