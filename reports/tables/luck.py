"""How much of a score is the luck of the split, and how much that of the search."""

import math

import numpy as np

from harness.reports.statistics import luck
from harness.reports.table import Table, entries
from harness.reports.tables import labels
from harness.results.read import Results


def luck_table(results: Results) -> Table | None:
    manifest = results.manifest
    table = Table("luck", align="llrrrr")
    table.caption = (
        "The standard deviation of a test score, in points, by its cause: the split, the settings "
        "that a shared search chose, and the fit's own seed, with any search of its own. Range "
        "is that of the repeats' means. " + labels.protocol(results)
    )
    table.header = entries("Dataset", "Model", "Split", "Search", "Fit", "Range")
    for name in manifest.datasets:
        lines = [
            entries(
                name,
                cell.row,
                *(f"{math.sqrt(variance):.2f}" for variance in luck(cell.replicates)),
                f"{np.ptp(cell.replicates.mean(axis=1)):.2f}",
            )
            for cell in results.column(name)
            if cell.complete and cell.repeats > 1
        ]
        table.groups += [lines] if lines else []
    return table if table.groups else None
