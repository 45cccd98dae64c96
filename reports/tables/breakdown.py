"""Where two models differ: by degree, by local homophily and by class, from stored predictions."""

import numpy as np
import pandas as pd

from harness.reports.table import Entry, Table, entries
from harness.results.nodes import PARTS, Nodes
from harness.results.predictions import load_names, load_probabilities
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
    right = [_times_right(results, cell, nodes) for cell in cells]
    tested = sum(nodes.parts[fit.split] == PARTS.index("test") for fit in cells[0].fits)
    counts = pd.DataFrame({"tested": tested, "first": right[0], "second": right[1], "nodes": 1})
    table = Table("breakdown", align="llrrrr")
    table.caption = (
        f"Accuracy in percent on {dataset}, over every final fit's test nodes. Nodes counts each "
        "once. Degrees are undirected, and local homophily is the share of a node's labelled "
        "neighbours that have its label. No difference here is tested."
    )
    table.header = entries("By", "Group", "Nodes", first, second, "Difference")
    groupings = {
        "degree": _binned(nodes.degrees, DEGREES),
        "local homophily": _binned(nodes.homophily.astype(float).round(6), HOMOPHILY),
        "class": pd.Categorical.from_codes(nodes.labels, load_names(results, dataset).classes),
    }
    for by, groups in groupings.items():
        totals = counts[counts.tested > 0].groupby(pd.Series(groups), observed=True).sum()
        lines = []
        for group, (times, *rights, size) in totals.iterrows():
            a, b = (100 * each / times for each in rights)
            lines.append(
                [
                    *entries(by, str(group), str(size), f"{a:.1f}", f"{b:.1f}"),
                    Entry(f"{a - b:+z.1f}"),
                ]
            )
        table.groups.append(lines)
    return table


def _times_right(results: Results, cell: CellResult, nodes: Nodes) -> np.ndarray:
    right = np.zeros(len(nodes.labels), int)
    for probabilities, fit in zip(load_probabilities(results, cell, None), cell.fits, strict=True):
        in_test = nodes.parts[fit.split] == PARTS.index("test")
        right += in_test & (probabilities.argmax(axis=1) == nodes.labels)
    return right


def _binned(values: np.ndarray, upper_bounds: dict[str, float]) -> pd.Categorical:
    binned = pd.cut(values, [-1, *upper_bounds.values()], labels=list(upper_bounds))
    return binned.add_categories("undefined").fillna("undefined")
