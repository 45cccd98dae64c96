"""The main table: each model's test score on each dataset."""

from statistics import fmean

from harness.reports.frames import column_contenders, comparable_means
from harness.reports.statistics import Contenders, friedman
from harness.reports.table import Entry, Line, Table, mean_and_std
from harness.reports.tables import labels
from harness.results.read import Results

FAMILIES = ["Simple methods", "Classic", "Other GNNs", "Graph transformers", "MPformer"]
TIE = (
    "Could be the best in its column, by multiple comparisons with the best at 5% (Hsu 1984), "
    "corrected for overlapping splits (Nadeau and Bengio 2003)."
)
DETECTABLE = "The smallest gap to the best, in points, that could have ruled a model out."
NO_VERDICT = "No verdict: that takes two models, two splits and scores that vary."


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
    verdicts = {name: column_contenders(results, name) for name in manifest.datasets}
    columns = [_column(table, results, name, row_marks, verdicts[name]) for name in verdicts]
    if ranks := _ranks(table, results):
        columns.append(ranks)
    groups: dict[str, list[Line]] = {family: [] for family in FAMILIES}
    for (row, info), *line in zip(manifest.rows.items(), *columns, strict=True):
        marks = row_marks[row] + labels.row_notes(table, manifest, row)
        groups.setdefault(info.family, []).append([Entry(row, marks=marks), *line])
    table.groups = [group for group in groups.values() if group]
    if len(manifest.rows) > 1:
        gaps = [_detectable(table, verdict) for verdict in verdicts.values()]
        heading = Entry("Detectable", marks=table.mark(DETECTABLE))
        table.groups.append([[heading, *gaps, *[Entry("")] * bool(ranks)]])
    table.align = "l" + "r" * len(columns)
    return table


def _detectable(table: Table, verdict: Contenders | None) -> Entry:
    if verdict is None:
        return Entry("none", marks=table.mark(NO_VERDICT))
    return Entry(f"{verdict.detectable:.1f}")


def _column(
    table: Table,
    results: Results,
    dataset: str,
    row_marks: dict[str, tuple[str, ...]],
    verdict: Contenders | None,
) -> list[Entry]:
    scores = {cell.row: cell.scores for cell in results.column(dataset) if cell.complete}
    # Compared as printed, so that two equal numbers are never told apart by a hidden digit.
    shown = {row: round(fmean(values), 2) for row, values in scores.items()}
    places = sorted(set(shown.values()), reverse=True)
    ties = verdict.models if verdict else set()
    column = []
    for cell in results.column(dataset):
        if not cell.complete:
            column.append(labels.missing(table, cell))
            continue
        summary = cell.summary()
        place = places.index(shown[cell.row])
        marks = labels.approximations(table, cell) + labels.edge_weights(table, cell)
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
