"""Differences between rows, on each graph and pooled. Every mark and sentence comes from here."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from harness.limits import MOST_SPLITS
from harness.reports.statistics import (
    Contenders,
    Difference,
    Scores,
    clear_among,
    contenders,
    paired_difference,
    pooled,
)
from harness.results.read import CellResult, Results
from harness.results.records import DatasetInfo, Manifest

CellPair = tuple[CellResult, CellResult]


def scores_of(cell: CellResult) -> Scores:
    replicates, effects = cell.replicates, [fit.block_effects for fit in cell.fits]
    by_split = np.reshape(effects, (*replicates.shape, -1)).mean(axis=0) if all(effects) else ()
    older = [fit.test_without_block for fit in cell.fits]
    return Scores(replicates, by_split, np.mean(older, axis=0) if all(older) else ())


def column_contenders(results: Results, dataset: str) -> Contenders:
    scores = {cell.row: scores_of(cell) for cell in results.column(dataset) if cell.complete}
    return contenders(scores, results.manifest.datasets[dataset].test_to_train)


def cell_difference(results: Results, first: CellResult, second: CellResult) -> Difference:
    ratio = results.manifest.datasets[first.dataset].test_to_train
    return paired_difference(scores_of(first), scores_of(second), ratio)


def differences(results: Results, first: str, second: str) -> dict[str, Difference]:
    """Return `first - second` on each dataset where both are complete."""
    pairs = {
        x: (results.cells[first, x], results.cells[second, x]) for x in results.manifest.datasets
    }
    return {
        name: cell_difference(results, *pair)
        for name, pair in pairs.items()
        if all(cell.complete for cell in pair)
    }


def poolable(manifest: Manifest, datasets: Iterable[str]) -> list[str]:
    """Return the most of these graphs whose scores can be averaged.

    Those have one task, and scores in percent. A graph with fewer labels or the like stays out.
    """
    groups: dict[str, list[str]] = {}
    for name in datasets:
        if not (data := manifest.datasets[name]).variant:
            groups.setdefault(data.task if data.in_percent else f"only {name}", []).append(name)
    return max(groups.values(), key=len, default=[])


def pooled_over(manifest: Manifest, by_dataset: dict[str, Difference]) -> Difference | None:
    """Return None unless there are several graphs, and all of them can be pooled."""
    graphs = [name for name in by_dataset if not manifest.datasets[name].variant]
    can_pool = len(graphs) > 1 and poolable(manifest, graphs) == graphs
    return pooled([by_dataset[name] for name in graphs]) if can_pool else None


def margin_of(manifest: Manifest, data: DatasetInfo) -> float:
    """Return the margin.

    In the labels' units a point is a hundredth of a constant guess's score.
    """
    return manifest.study.table.margin * (
        1 if data.in_percent else abs(data.constant_score or 0) / 100
    )


def further_splits(manifest: Manifest, dataset: str, difference: Difference) -> int | None:
    """Return how many more splits would probably settle it, or None if none would."""
    data = manifest.datasets[dataset]
    needed = difference.splits_to_settle(data.splits, margin_of(manifest, data), MOST_SPLITS)
    return needed and needed - data.splits


def subject_of(manifest: Manifest) -> str | None:
    """Return the row that the author asks about: the one named, the reference, or their own."""
    own = (name for name, row in manifest.rows.items() if not row.built_in)
    named = (manifest.study.table.subject, manifest.reference)
    return next((row for row in (*named, *own) if row in manifest.rows), None)


class Judged(NamedTuple):
    pair: CellPair
    difference: Difference
    is_clear: bool  # whether it holds among all comparisons of its family


def judged(results: Results, pairs: Collection[CellPair]) -> list[Judged]:
    """Judge the complete pairs. Those with the declared rival are a family of their own."""
    rival, found = results.manifest.rival, list[Judged]()
    complete = [pair for pair in pairs if all(cell.complete for cell in pair)]
    for is_declared in (True, False):
        family = [pair for pair in complete if (rival in (pair[0].row, pair[1].row)) == is_declared]
        gaps = [cell_difference(results, *pair) for pair in family]
        found += map(Judged, family, gaps, clear_among(gaps))
    return found


def by_first_cell(found: Iterable[Judged]) -> dict[tuple[str, str], Judged]:
    return {(each.pair[0].row, each.pair[0].dataset): each for each in found}


class Claim(NamedTuple):
    """The subject against one rival."""

    by_dataset: dict[str, Judged]
    overall: Difference | None
    is_clear: bool

    def summary(self, graphs: list[str]) -> tuple[Difference, bool] | None:
        """Return the pooled gain or the one graph's, and whether it is clear. All must be there."""
        if not graphs or not self.by_dataset.keys() >= set(graphs):
            return None
        only = self.by_dataset[graphs[0]]
        return (self.overall, self.is_clear) if self.overall else (only.difference, only.is_clear)


def claims(results: Results, subject: str) -> dict[str, Claim]:
    """Compare the subject with each rival, the declared one first."""
    manifest, cells = results.manifest, results.cells
    rivals = sorted((x for x in manifest.rows if x != subject), key=lambda x: x != manifest.rival)
    pairs = [(cells[subject, x], cells[row, x]) for row in rivals for x in manifest.datasets]
    by_rival: dict[str, dict[str, Judged]] = {row: {} for row in rivals}
    for each in judged(results, pairs):
        by_rival[each.pair[1].row][each.pair[1].dataset] = each
    overall = {}
    for row, found in by_rival.items():
        if len(graphs := poolable(manifest, found)) > 1:
            overall[row] = pooled([found[name].difference for name in graphs])
    clear: dict[str, bool] = {}
    for family in (
        [x for x in overall if (x == manifest.rival) == alone] for alone in (True, False)
    ):
        clear |= dict(zip(family, clear_among([overall[x] for x in family]), strict=True))
    return {row: Claim(by_rival[row], overall.get(row), clear.get(row, False)) for row in rivals}


class Standings(NamedTuple):
    """Each model's mean gap to the best of each graph, smallest first."""

    graphs: list[str]
    gaps: dict[str, Difference]


def standings(results: Results) -> Standings | None:
    """Rank the models that are complete on all graphs that can be pooled."""
    manifest, cells = results.manifest, results.cells
    graphs = poolable(manifest, manifest.datasets)
    rows = [row for row in manifest.rows if all(cells[row, name].complete for name in graphs)]
    if min(len(graphs), len(rows)) < 2:
        return None
    best = [max((cells[row, name] for row in rows), key=lambda x: x.merit) for name in graphs]
    gaps = {
        row: pooled([cell_difference(results, top, cells[row, top.dataset]) for top in best])
        for row in rows
    }
    return Standings(graphs, dict(sorted(gaps.items(), key=lambda pair: pair[1].mean)))
