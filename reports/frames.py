"""The records as data: a row for each final fit, and the chosen settings."""

import json

import pandas as pd

from harness import escape
from harness.results.read import Results
from harness.results.records import FORMAT

CELL_COLUMNS = ["model", "dataset", "split", "metric"]
FIT_COLUMNS = ["val", "test", "epochs", "seconds", "best_epoch", "parameters", "seed"]


def fits_frame(results: Results) -> pd.DataFrame:
    """`state` is that of the whole cell: average only the rows where it is "complete"."""
    rows = [
        [
            *(cell.row, cell.dataset, fit.split, results.manifest.datasets[cell.dataset].metric),
            *(getattr(fit, column) for column in FIT_COLUMNS),
            *(fit.approximation or "", cell.state, cell.origin),
        ]
        for cell in results.cells.values()
        for fit in cell.fits
    ]
    return pd.DataFrame(
        rows, columns=[*CELL_COLUMNS, *FIT_COLUMNS, "approximation", "state", "origin"]
    )


def comparable_means(results: Results) -> pd.DataFrame:
    """Means as printed, [models, datasets], of the models that are complete on every dataset."""
    datasets = list(results.manifest.datasets)
    means = {
        row: [round(results.cells[row, name].summary()["test_mean"], 2) for name in datasets]
        for row in results.manifest.rows
        if all(results.cells[row, name].complete for name in datasets)
    }
    return pd.DataFrame.from_dict(means, orient="index", columns=datasets)


def results_csv(results: Results) -> str:
    frame = fits_frame(results)
    for column in ("model", "dataset", "approximation"):
        frame[column] = frame[column].map(escape.spreadsheet)
    return frame.to_csv(index=False, lineterminator="\n")


def settings_json(results: Results) -> str:
    """JSON keeps every digit, so that a chosen setting can be run again exactly."""
    chosen = [
        {
            "model": cell.row,
            "dataset": cell.dataset,
            "splits": search.splits,
            "settings": search.settings,
        }
        for cell in results.cells.values()
        for search in cell.searches
    ]
    content = {"format": FORMAT, "protocol": results.manifest.protocol.model_dump()}
    return json.dumps(content | {"chosen": chosen}, indent=1, ensure_ascii=False) + "\n"
