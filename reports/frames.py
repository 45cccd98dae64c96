"""The records as data: a row for each final fit, and the chosen settings."""

import json

import pandas as pd

from harness import escape
from harness.results.read import Results
from harness.results.records import FORMAT

FIT_COLUMNS = ["val", "test", "epochs", "seconds", "best_epoch", "parameters", "seed"]
COLUMNS = [
    *("model", "dataset", "split", "metric", *FIT_COLUMNS),
    *("approximation", "state", "origin", "repeat", "encoding"),
]


def fits_frame(results: Results) -> pd.DataFrame:
    """List the selected fits. `state` is the whole cell's, so average only "complete" rows."""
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


def results_csv(results: Results) -> str:
    frame = fits_frame(results)
    for column in ("model", "encoding", "dataset", "approximation"):
        frame[column] = frame[column].map(escape.spreadsheet)
    return frame.to_csv(index=False, lineterminator="\n")


def settings_json(results: Results) -> str:
    """Write the chosen settings with every digit, so that they can be run again exactly."""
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
