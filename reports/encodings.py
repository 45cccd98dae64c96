"""Compares the encodings of each backbone, and pools each encoding's gain over backbones."""

from dataclasses import dataclass
from statistics import fmean

from harness.reports.comparisons import CellPair, Judged, by_first_cell, judged, poolable, scores_of
from harness.reports.statistics import Difference, Scores, clear_among, paired_difference, pooled
from harness.results.read import Results
from harness.results.records import Manifest
from harness.study.study import OWN_ENCODING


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
    """Return each cell's lead over its backbone's with the baseline encoding."""
    manifest, cells, pairs = results.manifest, results.cells, list[CellPair]()
    for rows in grid(manifest).values():
        if against := rows.get(baseline(manifest)):
            others = [row for row in rows.values() if row != against]
            pairs += [
                (cells[row, x], cells[against, x]) for x in manifest.datasets for row in others
            ]
    return by_first_cell(judged(results, pairs))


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
    def graphs(self) -> list[str]:
        return list(dict.fromkeys(each.pair[0].dataset for each in self.cells))

    @property
    def searched_once(self) -> bool:
        return any(cell.searched_once for each in self.cells for cell in each.pair)


def gains(results: Results) -> dict[str, Gain]:
    """Return each encoding's gain over the graphs that can be pooled."""
    manifest, by_encoding = results.manifest, dict[str, list[Judged]]()
    graphs = poolable(manifest, manifest.datasets)
    for (row, dataset), each in leads(results).items():
        if dataset in graphs:
            by_encoding.setdefault(manifest.model_and_encoding(row)[1] or OWN_ENCODING, []).append(
                each
            )
    overall = [_pooled(results, cells) for cells in by_encoding.values()]
    found = {}
    for name, difference, is_clear in zip(by_encoding, overall, clear_among(overall), strict=True):
        by_backbone: dict[str, list[float]] = {}
        for each in by_encoding[name]:
            backbone = manifest.model_and_encoding(each.pair[0].row)[0]
            by_backbone.setdefault(backbone, []).append(each.difference.mean)
        means = {backbone: fmean(each) for backbone, each in by_backbone.items()}
        decimals = manifest.datasets[graphs[0]].decimals(1)
        found[name] = Gain(difference, is_clear, by_encoding[name], means, decimals)
    return found


def _pooled(results: Results, cells: list[Judged]) -> Difference:
    """Pool over graphs, equally.

    A graph's backbones share its splits, so they are averaged first.
    """
    differences, pairs = [], [each.pair for each in cells]
    for dataset in dict.fromkeys(cell.dataset for cell, _ in pairs):
        sides = zip(*(pair for pair in pairs if pair[0].dataset == dataset), strict=True)
        first, second = (Scores.averaged(list(map(scores_of, side))) for side in sides)
        ratio = results.manifest.datasets[dataset].test_to_train
        differences.append(paired_difference(first, second, ratio))
    return pooled(differences)
