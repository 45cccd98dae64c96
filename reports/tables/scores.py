"""Lines of test scores, with their emphasis and as few marks as can say what is needed."""

from dataclasses import replace
from typing import NamedTuple

from harness.reports.comparisons import column_contenders
from harness.reports.table import Entry, Line, Table
from harness.reports.tables import labels
from harness.results.read import CellResult, Results

TIE = "No rival {among} is shown to be better, by their paired 95% interval."
LOSS = "A rival {among} is shown to be better, by their paired 95% interval. For the rest, none is."
ALL_TIE = "No model is shown to be better than another {among}."
Key = tuple[str, str]


class ScoreLine(NamedTuple):
    marks: tuple[str, ...]  # those of all its scores, which go on the row's name
    scores: Line


def score_lines(table: Table, parts: list[Results], among: str) -> list[dict[str, ScoreLine]]:
    """Return each part's lines, by row. A row is compared only with those of its own part."""
    places = {key: place for part in parts for key, place in _places(table, part).items()}
    ties, losses = set[Key](), set[Key]()
    for part in parts:
        for name in part.manifest.datasets:
            if not (verdict := column_contenders(part, name)).why_no_verdict:
                behind = {(row, name) for row in part.manifest.rows if places.get((row, name))}
                ties |= {key for key in behind if key[0] in verdict.unbeaten}
                losses |= behind - ties
    # Ties and losses say the same, so the mark goes on whichever are fewer.
    marked, note = (ties, TIE) if len(ties) <= len(losses) else (losses, LOSS)
    note = f"{note.format(among=among)} {labels.interval_method(parts[0])}"
    if any(cell.searched_once for part in parts for cell in part.complete()):
        note += f" {labels.SEARCHED_ONCE}"
    if ties and not losses and "ties" in table.options.footnotes:
        table.remark = ALL_TIE.format(among=among)

    def line(part: Results, row: str) -> ScoreLine:
        cells = [part.cells[row, name] for name in part.manifest.datasets]
        marks = {x.dataset: _marks(table, part, x) for x in cells if x.complete}
        common = set.intersection(*marks.values()) if marks else set()
        scores = []
        for cell in cells:
            if not cell.complete:
                scores.append(labels.missing(table, cell))
                continue
            own, place = marks[cell.dataset] - common, places[row, cell.dataset]
            own |= set(table.mark(note, kind="ties") if (row, cell.dataset) in marked else ())
            entry = Entry(labels.score(part.manifest, cell, table.options.decimals), place == 0)
            scores.append(replace(entry, underlined=place == 1, marks=tuple(sorted(own))))
        return ScoreLine(tuple(sorted(common)), scores)

    return [{row: line(part, row) for row in part.manifest.rows} for part in parts]


def _places(table: Table, results: Results) -> dict[Key, int]:
    """Rank the scores as printed, so that a hidden digit never parts two equal numbers."""
    places: dict[Key, int] = {}
    for name, data in results.manifest.datasets.items():
        digits = data.decimals(table.options.decimals)
        shown = {x.row: round(x.merit, digits) for x in results.column(name) if x.complete}
        order = sorted(set(shown.values()), reverse=True)
        places |= {(row, name): order.index(score) for row, score in shown.items()}
    return places


def _marks(table: Table, results: Results, cell: CellResult) -> set[str]:
    marks = labels.approximations(table, cell) + labels.edge_weights(table, cell)
    return {*marks, *labels.search_marks(table, results, cell), *labels.origin(table, cell)}
