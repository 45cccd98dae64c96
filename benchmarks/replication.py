"""How often a model is called different from itself, in results that were run with --repeats.

Each cell's repeats are divided into two groups in every possible way, and the groups are compared
as two models would be.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import ResultsError
from harness.reports.statistics import Scores, paired_difference
from harness.results.snapshot import open_results


def false_alarms(replicates: np.ndarray, size: int, test_to_train: float) -> list[bool]:
    """For each pair of disjoint groups of `size` repeats, whether they were told apart."""
    groups = combinations(range(len(replicates)), size)
    return [
        paired_difference(
            Scores(replicates[[*a]]), Scores(replicates[[*b]]), test_to_train
        ).excludes_zero
        for a, b in combinations(groups, 2)
        if not set(a) & set(b)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replication", description=__doc__)
    parser.add_argument("folder", type=Path)
    try:
        results = open_results(parser.parse_args().folder)
    except ResultsError as error:
        parser.exit(2, f"error: {error}\n")
    sizes, rows = range(1, min(results.manifest.protocol.repeats // 2, 3) + 1), []
    for cell in results.complete():
        ratio = results.manifest.datasets[cell.dataset].test_to_train
        row = {"model": cell.row, "dataset": cell.dataset}
        row["range of the mean"] = f"{np.ptp(cell.replicates.mean(axis=1)):.1f}"
        for size in sizes:
            alarms = false_alarms(cell.replicates, size, ratio)
            row[f"alarms with {size}"] = f"{sum(alarms)} of {len(alarms)}"
        rows.append(row)
    print(pd.DataFrame(rows).to_string(index=False))


if __name__ == "__main__":
    main()
