"""Keeps a user's own file of published figures beside their results."""

from pathlib import Path

import pandas as pd

from harness.data.own.delimited import read_delimited
from harness.data.own.numbers import read_numbers
from harness.errors import InputError, unknown
from harness.owned_files import write_owned
from harness.reports.tables.published import OWN_FIGURES
from harness.results.read import Results

TEXTS = ("model", "dataset", "source")


def add_published(results: Results, path: Path) -> None:
    if not results.layout.records.is_dir():
        raise InputError("--published-from adds to a results folder, and this is a snapshot")
    sheet = read_delimited(path, [[name] for name in TEXTS], "nodes")
    places = {name: sheet.require([name], "add it") for name in (*TEXTS, "mean")}
    places |= {"std": place} if (place := sheet.find(["std"])) is not None else {}
    numbers = read_numbers(sheet, [places[name] for name in places.keys() - set(TEXTS)]).values
    figures = pd.DataFrame(
        {x: numbers[k] if k in numbers else sheet.text(k) for x, k in places.items()}
    )
    for row in figures.index[figures["mean"].isna()]:
        raise InputError(f"{sheet.at(row)} has no number as its mean; give one, and any std apart")
    for name in set(figures.dataset) - results.manifest.datasets.keys():
        raise unknown("dataset", name, results.manifest.datasets, f" in {path}")
    figures = figures.assign(std=figures.get("std"), published_as=figures.model, read_from="user")
    write_owned(results.layout.folder, {OWN_FIGURES: figures.to_csv(index=False)})
