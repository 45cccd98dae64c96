"""Finds rows and columns of a results folder by what was given to `run`."""

from pathlib import Path

from harness.errors import unknown
from harness.results.read import Results


def find_row(results: Results, model: str) -> str:
    for name in (model, model.rpartition(":")[2]):
        if name in results.manifest.rows:
            return name
    raise unknown("model", model, results.manifest.rows, f" in {results.layout.folder}")


def find_rows(results: Results, model: str) -> list[str]:
    """Find rows by name. As in `run`, a backbone's stands for its rows with every encoding."""
    name = model.rpartition(":")[2]
    rows = [row for row, info in results.manifest.rows.items() if name == (info.backbone or row)]
    return rows or [find_row(results, model)]


def find_column(results: Results, dataset: str) -> str:
    for name in (dataset, Path(dataset).resolve().name, Path(dataset).stem):
        if name in results.manifest.datasets:
            return name
    raise unknown("dataset", dataset, results.manifest.datasets, f" in {results.layout.folder}")


def narrowed(results: Results, models: list[str] | None, datasets: list[str] | None) -> Results:
    rows = [row for model in models or [] for row in find_rows(results, model)]
    return results.only(
        rows or list(results.manifest.rows),
        [find_column(results, name) for name in datasets or results.manifest.datasets],
    )
