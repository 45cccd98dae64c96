"""Compares the encodings of each backbone, and pools each encoding's gain over backbones."""

from dataclasses import dataclass
from statistics import fmean, variance

import numpy as np

from harness.reports.frames import cell_difference, scores_of
from harness.reports.statistics import (
    Difference,
    Scores,
    Variance,
    difference_variance,
    t_test,
    total,
)
from harness.results.read import CellResult, Results
from harness.results.records import Manifest

# With fewer, the graphs' own spread says next to nothing.
FEWEST_GRAPHS = 3
CellPair = tuple[CellResult, CellResult]


def grid(manifest: Manifest) -> dict[str, dict[str, str]]:
    """The rows that name an encoding, by backbone and then by encoding."""
    rows: dict[str, dict[str, str]] = {}
    for name, row in manifest.rows.items():
        if row.encoding:
            rows.setdefault(row.backbone, {})[row.encoding.name] = name
    return rows


def encodings_in(manifest: Manifest) -> list[str]:
    return list(dict.fromkeys(name for rows in grid(manifest).values() for name in rows))


def baseline(manifest: Manifest) -> str:
    """The encoding that the others are paired with: the one asked for, or else the first."""
    present = encodings_in(manifest)
    return manifest.table.against if manifest.table.against in present else present[0]


def pairs_of(results: Results, encoding: str) -> list[CellPair]:
    """Each complete cell of the encoding, with that of the same backbone under the baseline."""
    manifest, pairs = results.manifest, []
    against = baseline(manifest)
    for rows in grid(manifest).values():
        if encoding in rows and against in rows:
            for dataset in manifest.datasets:
                pair = results.cells[rows[encoding], dataset], results.cells[rows[against], dataset]
                if all(cell.complete for cell in pair):
                    pairs.append(pair)
    return pairs


@dataclass(frozen=True)
class Gain:
    """`helps` and `hurts` are the pairs whose own interval excludes 0."""

    pooled: Difference
    pairs: list[CellPair]
    helps: list[CellPair]
    hurts: list[CellPair]

    @property
    def graphs(self) -> int:
        return len({cell.dataset for cell, _ in self.pairs})

    @property
    def backbones(self) -> int:
        return len({cell.row for cell, _ in self.pairs})

    @property
    def searched_once(self) -> bool:
        return any(cell.searched_once for pair in self.pairs for cell in pair)


def gains(results: Results) -> dict[str, Gain]:
    found, manifest = {}, results.manifest
    for encoding in encodings_in(manifest):
        pairs = [
            pair
            for pair in pairs_of(results, encoding)
            if not manifest.datasets[pair[0].dataset].variant
        ]
        if pairs and encoding != baseline(manifest):
            differences = [cell_difference(results, *pair) for pair in pairs]
            judged = list(zip(pairs, differences, strict=True))
            helps = [pair for pair, difference in judged if difference.low > 0]
            hurts = [pair for pair, difference in judged if difference.high < 0]
            reason = next((each.why_no_verdict for each in differences if not each.has_verdict), "")
            found[encoding] = Gain(_pooled(results, pairs, reason), pairs, helps, hurts)
    return found


def _pooled(results: Results, pairs: list[CellPair], why_no_verdict: str) -> Difference:
    """Every graph weighs the same. Its backbones share its splits, so they are averaged first.

    The variance is that within the graphs, or that between them if it is larger.
    """
    sides = {}
    for dataset in dict.fromkeys(cell.dataset for cell, _ in pairs):
        here = [pair for pair in pairs if pair[0].dataset == dataset]
        sides[dataset] = [_averaged(list(cells)) for cells in zip(*here, strict=True)]
    means = [first.mean - second.mean for first, second in sides.values()]
    if why_no_verdict:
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
