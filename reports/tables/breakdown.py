"""Where two models differ: by degree, by local homophily and by class, from stored predictions."""

import numpy as np
import pandas as pd

from harness.reports.table import Entry, Table, entries
from harness.results.nodes import PARTS, Nodes
from harness.results.predictions import final_fits, load_predictions, load_target
from harness.results.read import CellResult, Results

DEGREES = {
    "0": 0,
    "1": 1,
    "2 to 3": 3,
    "4 to 7": 7,
    "8 to 15": 15,
    "16 to 63": 63,
    "64 or more": np.inf,
}
HOMOPHILY = {
    "0 to 0.2": 0.2,
    "0.2 to 0.4": 0.4,
    "0.4 to 0.6": 0.6,
    "0.6 to 0.8": 0.8,
    "0.8 to 1": 1,
}


def breakdown_table(results: Results, first: str, second: str, dataset: str, nodes: Nodes) -> Table:
    cells = [results.cells[row, dataset] for row in (first, second)]
    target = load_target(results, dataset)
    right = [_summed_scores(results, cell, nodes) for cell in cells]
    tested = (
        sum(nodes.parts[fit.split] == PARTS.index("test") for fit in cells[0].fits)
        / cells[0].repeats
    )
    counts = pd.DataFrame({"tested": tested, "first": right[0], "second": right[1], "nodes": 1})
    digits = max(2 - int(np.log10(max(right[0].sum() / np.sum(tested), 1e-9))), 1)
    table = Table("breakdown", align="llrrrr")
    table.caption = (
        f"{target.node_score} on {dataset}, over every final fit's test nodes. Nodes counts each "
        "once. Degrees are undirected, and local homophily is the share of a node's labelled "
        f"neighbours that have its {target.stratum}. No difference here is tested."
    )
    table.header = entries("By", "Group", "Nodes", first, second, "Difference")
    groupings = {
        "degree": _binned(nodes.degrees, DEGREES),
        "local homophily": _binned(nodes.homophily.astype(float).round(6), HOMOPHILY),
        target.stratum: pd.Categorical.from_codes(target.strata(nodes.labels), target.strata_names),
    }
    for by, groups in groupings.items():
        totals = counts[counts.tested > 0].groupby(pd.Series(groups), observed=True).sum()
        lines = []
        for group, (times, *rights, size) in totals.iterrows():
            a, b = (each / times for each in rights)
            lines.append(
                [
                    *entries(by, str(group), f"{size:.0f}", f"{a:.{digits}f}", f"{b:.{digits}f}"),
                    Entry(f"{a - b:+z.{digits}f}"),
                ]
            )
        table.groups.append(lines)
    return table


def _summed_scores(results: Results, cell: CellResult, nodes: Nodes) -> np.ndarray:
    """Sum each node's score over the splits that test it, as a mean over repeats."""
    total, target = np.zeros(len(nodes.labels)), load_target(results, cell.dataset)
    for key, fit in final_fits(results, cell, None).items():
        test = nodes.parts[fit.split] == PARTS.index("test")
        total[test] += target.node_scores(load_predictions(results, key)[test], nodes.labels[test])
    return total / cell.repeats


def _binned(values: np.ndarray, upper_bounds: dict[str, float]) -> pd.Categorical:
    binned = pd.cut(values, [-1, *upper_bounds.values()], labels=list(upper_bounds))
    return binned.add_categories("undefined").fillna("undefined")
