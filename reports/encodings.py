"""Compares the encodings of each backbone, and pools each encoding's gain over backbones."""

from dataclasses import dataclass
from statistics import fmean, variance

import numpy as np

from harness.reports.frames import CellPair, Judged, column_contenders, judged, scores_of
from harness.reports.statistics import (
    Difference,
    Scores,
    Variance,
    clear_among,
    difference_variance,
    t_test,
    total,
)
from harness.results.read import CellResult, Results
from harness.results.records import Manifest
from harness.study.study import OWN_ENCODING

# With fewer, the graphs' own spread says next to nothing.
FEWEST_GRAPHS = 3


def grid(manifest: Manifest) -> dict[str, dict[str, str]]:
    """The rows of the backbones that were given any encoding, by backbone and then by encoding."""
    backbones = {row.backbone for row in manifest.rows.values() if row.encoding}
    rows: dict[str, dict[str, str]] = {}
    for name in manifest.rows:
        backbone, encoding = manifest.model_and_encoding(name)
        if backbone in backbones:
            rows.setdefault(backbone, {})[encoding or OWN_ENCODING] = name
    return rows


def encodings_in(manifest: Manifest) -> list[str]:
    return list(dict.fromkeys(name for rows in grid(manifest).values() for name in rows))


def baseline(manifest: Manifest) -> str:
    """What the others are paired with: the one asked for, or else the own one or the first."""
    present = encodings_in(manifest)
    return next(x for x in (manifest.study.table.against, OWN_ENCODING, *present) if x in present)


def leads(results: Results) -> dict[tuple[str, str], Judged]:
    """Of each cell over its backbone's with the baseline. None says more than the tie marks do."""
    manifest, cells, pairs = results.manifest, results.cells, list[CellPair]()
    contenders: dict[tuple[str, str], bool] = {}
    for rows in grid(manifest).values():
        if (against := rows.get(baseline(manifest))) is None:
            continue
        for name in manifest.datasets:
            pairs += [
                (cells[row, name], cells[against, name]) for row in rows.values() if row != against
            ]
            found = column_contenders(results.only(list(rows.values()), [name]), name).models
            contenders |= {(row, name): row in found for row in rows.values()}

    def cautious(each: Judged) -> Judged:
        loser = each.pair[each.difference.mean > 0]
        return each._replace(is_clear=each.is_clear and not contenders[loser.row, loser.dataset])

    return {key: cautious(each) for key, each in judged(results, pairs).items()}


@dataclass(frozen=True)
class Gain:
    """An encoding's. `is_clear` allows for the number of encodings."""

    pooled: Difference
    is_clear: bool
    cells: list[Judged]
    by_backbone: dict[str, float]
    decimals: int

    @property
    def helps(self) -> list[CellPair]:
        return [each.pair for each in self.cells if each.is_clear and each.difference.mean > 0]

    @property
    def hurts(self) -> list[CellPair]:
        return [each.pair for each in self.cells if each.is_clear and each.difference.mean < 0]

    @property
    def graphs(self) -> int:
        return len({each.pair[0].dataset for each in self.cells})

    @property
    def searched_once(self) -> bool:
        return any(cell.searched_once for each in self.cells for cell in each.pair)


def gains(results: Results) -> dict[str, Gain]:
    """Scores in their graphs' own units cannot be pooled, and count only for a single graph."""
    manifest, by_encoding = results.manifest, dict[str, list[Judged]]()
    graphs = {name: data for name, data in manifest.datasets.items() if not data.variant}
    graphs = {name: data for name, data in graphs.items() if data.in_percent or len(graphs) == 1}
    for (row, dataset), each in leads(results).items():
        if dataset in graphs:
            by_encoding.setdefault(manifest.model_and_encoding(row)[1] or OWN_ENCODING, []).append(
                each
            )
    pooled = [_pooled(results, cells) for cells in by_encoding.values()]
    found = {}
    for name, difference, is_clear in zip(by_encoding, pooled, clear_among(pooled), strict=True):
        by_backbone: dict[str, list[float]] = {}
        for each in by_encoding[name]:
            backbone = manifest.model_and_encoding(each.pair[0].row)[0]
            by_backbone.setdefault(backbone, []).append(each.difference.mean)
        means = {backbone: fmean(each) for backbone, each in by_backbone.items()}
        decimals = next(iter(graphs.values())).decimals(1)
        found[name] = Gain(difference, is_clear, by_encoding[name], means, decimals)
    return found


def _pooled(results: Results, cells: list[Judged]) -> Difference:
    """Every graph weighs the same. Its backbones share its splits, so they are averaged first.

    The variance is that within the graphs, or that between them if it is larger.
    """
    sides, pairs = {}, [each.pair for each in cells]
    for dataset in dict.fromkeys(cell.dataset for cell, _ in pairs):
        here = [pair for pair in pairs if pair[0].dataset == dataset]
        sides[dataset] = [_averaged(list(side)) for side in zip(*here, strict=True)]
    means = [first.mean - second.mean for first, second in sides.values()]
    if why_no_verdict := max(each.difference.why_no_verdict for each in cells):
        return Difference(fmean(means), why_no_verdict=why_no_verdict)
    graphs, datasets = len(means), results.manifest.datasets
    parts = [
        difference_variance(a, b, datasets[name].test_to_train) for name, (a, b) in sides.items()
    ]
    summed = total(*parts)
    within = Variance(summed.value / graphs**2, summed.freedom)
    if graphs >= FEWEST_GRAPHS and variance(means) / graphs > within.value:
        return t_test(fmean(means), Variance(variance(means) / graphs, graphs - 1))
    return t_test(fmean(means), within)


def _averaged(cells: list[CellResult]) -> Scores:
    scores = list(map(scores_of, cells))
    repeats = min(each.repeats for each in scores)
    replicates = np.mean([each.replicates[:repeats] for each in scores], axis=0)
    blocks = [each.without_block for each in scores]
    return Scores(replicates, np.mean(blocks, axis=0) if all(map(len, blocks)) else ())
