"""The records as data: a row for each final fit, and the chosen settings."""

import json

import numpy as np
import pandas as pd

from harness import escape
from harness.reports.statistics import Contenders, Difference, Scores, contenders, paired_difference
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
            rows.append(of_cell | of_fit | {"approximation": fit.approximation or ""})
    return pd.DataFrame(rows, columns=COLUMNS)


def comparable_means(results: Results) -> pd.DataFrame:
    """Means as printed, [models, datasets], of the models that are complete on every dataset."""
    datasets = [name for name, data in results.manifest.datasets.items() if not data.variant]
    means = {
        row: [round(results.cells[row, name].summary()["test_mean"], 2) for name in datasets]
        for row in results.manifest.rows
        if all(results.cells[row, name].complete for name in datasets)
    }
    return pd.DataFrame.from_dict(means, orient="index", columns=datasets)


def scores_of(cell: CellResult) -> Scores:
    blocks = [fit.test_without_block for fit in cell.fits]
    return Scores(cell.replicates, np.mean(blocks, axis=0) if all(blocks) else ())


def column_contenders(results: Results, dataset: str) -> Contenders:
    scores = {cell.row: scores_of(cell) for cell in results.column(dataset) if cell.complete}
    return contenders(scores, results.manifest.datasets[dataset].test_to_train)


def cell_difference(results: Results, first: CellResult, second: CellResult) -> Difference:
    ratio = results.manifest.datasets[first.dataset].test_to_train
    return paired_difference(scores_of(first), scores_of(second), ratio)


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
    content = {"format": FORMAT, "protocol": results.manifest.protocol.model_dump()}
    return json.dumps(content | {"chosen": chosen}, indent=1, ensure_ascii=False) + "\n"
