"""The records as data: a row for each final fit, and the chosen settings."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness import escape
from harness.reports.statistics import (
    Contenders,
    Difference,
    Scores,
    clear_among,
    contenders,
    paired_difference,
)
from harness.results.read import CellResult, Results
from harness.results.records import FORMAT

FIT_COLUMNS = ["val", "test", "epochs", "seconds", "best_epoch", "parameters", "seed"]
COLUMNS = [
    *("model", "dataset", "split", "metric", *FIT_COLUMNS),
    *("approximation", "state", "origin", "repeat", "encoding"),
]


def fits_frame(results: Results) -> pd.DataFrame:
    """`state` is that of the whole cell: average only the rows where it is "complete"."""
    rows = []
    for cell in results.cells.values():
        model, encoding = results.manifest.model_and_encoding(cell.row)
        metric = results.manifest.datasets[cell.dataset].metric
        of_cell = {"model": model, "encoding": encoding, "dataset": cell.dataset, "metric": metric}
        of_cell |= {"state": cell.state, "origin": cell.origin}
        for fit in cell.fits:
            of_fit = fit.model_dump(include={"split", "repeat", *FIT_COLUMNS})
            of_fit |= {part: cell.sign * of_fit[part] for part in ("val", "test")}
            rows.append(of_cell | of_fit | {"approximation": fit.approximation or ""})
    return pd.DataFrame(rows, columns=COLUMNS)


def comparable_means(results: Results) -> pd.DataFrame:
    """Merits as printed, [models, datasets], of the models that are complete on every dataset."""
    datasets = {name: data for name, data in results.manifest.datasets.items() if not data.variant}
    means = {
        row: [round(results.cells[row, x].merit, data.decimals(2)) for x, data in datasets.items()]
        for row in results.manifest.rows
        if all(results.cells[row, name].complete for name in datasets)
    }
    return pd.DataFrame.from_dict(means, orient="index", columns=list(datasets))


def scores_of(cell: CellResult) -> Scores:
    blocks = [fit.test_without_block for fit in cell.fits]
    return Scores(cell.replicates, np.mean(blocks, axis=0) if all(blocks) else ())


def column_contenders(results: Results, dataset: str) -> Contenders:
    scores = {cell.row: scores_of(cell) for cell in results.column(dataset) if cell.complete}
    return contenders(scores, results.manifest.datasets[dataset].test_to_train)


def cell_difference(results: Results, first: CellResult, second: CellResult) -> Difference:
    ratio = results.manifest.datasets[first.dataset].test_to_train
    return paired_difference(scores_of(first), scores_of(second), ratio)


CellPair = tuple[CellResult, CellResult]


class Judged(NamedTuple):
    pair: CellPair
    difference: Difference
    is_clear: bool


def judged(results: Results, pairs: list[CellPair]) -> dict[tuple[str, str], Judged]:
    """The complete pairs of one family of comparisons, by the first cell's row and dataset."""
    pairs = [pair for pair in pairs if all(cell.complete for cell in pair)]
    differences = [cell_difference(results, *pair) for pair in pairs]
    found = map(Judged, pairs, differences, clear_among(differences))
    return {(each.pair[0].row, each.pair[0].dataset): each for each in found}


def results_csv(results: Results) -> str:
    frame = fits_frame(results)
    for column in ("model", "encoding", "dataset", "approximation"):
        frame[column] = frame[column].map(escape.spreadsheet)
    return frame.to_csv(index=False, lineterminator="\n")


def settings_json(results: Results) -> str:
    """JSON keeps every digit, so that a chosen setting can be run again exactly."""
    chosen = [
        {
            "model": results.manifest.model_and_encoding(cell.row)[0],
            "encoding": results.manifest.model_and_encoding(cell.row)[1],
            "dataset": cell.dataset,
            "splits": search.splits,
            "repeat": search.repeat,
            "settings": search.settings,
            "trained_on": [
                fit.split
                for fit in cell.fits
                if fit.length == "longer"
                and fit.repeat == search.repeat
                and fit.split in search.splits
            ],
        }
        for cell in results.cells.values()
        for search in cell.searches
    ]
    content = {"format": FORMAT, "protocol": results.manifest.study.protocol.model_dump()}
    return json.dumps(content | {"chosen": chosen}, indent=1, ensure_ascii=False) + "\n"
