"""The Python API."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import torch

from harness.data.load import InMemory, Source, load_dataset
from harness.plugins.find import EncodingSpec, ModelSpec
from harness.predicting import predict as predicting
from harness.reports.frames import COLUMNS, fits_frame
from harness.reports.tables.comparison import comparison_frame
from harness.results.lookup import find_row
from harness.results.snapshot import open_results
from harness.running.driver import run_request
from harness.study.columns import Columns
from harness.study.request import request_for


def run(
    models: ModelSpec | Sequence[ModelSpec] | None = None, datasets: Any = None, **options: Any
) -> pd.DataFrame:
    """Tune and evaluate models, and return the rows of results.csv that were asked for.

    `models` and `encodings` are names or classes. `datasets` are names, paths or PyG `Data`
    objects, in a list or in a dict by name. `options` are those of the command `run`, as
    docs/api.md has them. Without `out` nothing is kept. A cell that failed or was declined gives a
    warning and one row with no score.
    """
    options = {key: value for key, value in options.items() if value is not None}
    for key in options.keys() & {"encodings", "starts", "rerun"}:
        options[key] = _listed(options[key])
    options["rerun"] = [getattr(each, "__name__", each) for each in options.get("rerun", [])]
    labels = {"positive": options.pop("positive_class", None), "task": options.pop("task", None)}
    options["columns"] = _columns(labels | dict(options.get("columns", {})))
    with TemporaryDirectory() as scratch:
        if not options.get("out"):
            options |= {"out": scratch, "track": False, "with_figures": False}
        request = request_for(
            models=None if models is None else _listed(models),
            datasets=None if datasets is None else _specs(datasets),
            **options,
        )
        results, asked, _ = run_request(request)
    parts = []
    for cell in asked:
        if cell.complete:
            parts.append(fits_frame(results.only([cell.row], [cell.dataset])))
        else:
            reason = cell.cell.reason if cell.cell else cell.reason
            warnings.warn(f"{cell.row} on {cell.dataset} {cell.state}: {reason}", stacklevel=2)
            model, encoding = results.manifest.model_and_encoding(cell.row)
            row = {
                "model": model,
                "encoding": encoding,
                "dataset": cell.dataset,
                "state": cell.state,
            }
            parts.append(pd.DataFrame([row]))
    return pd.concat(parts, ignore_index=True).reindex(columns=COLUMNS)


def predict(
    folder: str | Path,
    model: ModelSpec | None = None,
    dataset: Any = None,
    graph: Any = None,
    *,
    encoding: EncodingSpec | None = None,
    split: int | None = None,
    columns: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Each node's predictions, by a model of `folder`, or else by its best on validation.

    `dataset` is the name of the graph that it was trained on. `graph`, a path or a PyG `Data` with
    the same columns, is scored in its place. Weights that were not kept are refitted, for which
    `dataset` must be that graph's path, or a dict with its name and its `Data`.
    """
    trained_on, new = (None if each is None else _specs(each)[0] for each in (dataset, graph))
    request = predicting.PredictionRequest(
        Path(folder), model, trained_on, new, encoding, split, _columns(columns)
    )
    return predicting.predict(request, lambda message: warnings.warn(message, stacklevel=2)).frame


def compare(results: str | Path, first: ModelSpec, second: ModelSpec) -> pd.DataFrame:
    """Return the gain of `first` over `second` on each dataset, with its 95% interval and p-value.

    `results` is a folder or a snapshot's name. A gain is positive if `first` is better, whatever
    the metric. The last row is `all` if the graphs can be pooled.
    """
    opened = open_results(Path(results))
    rows = (find_row(opened, getattr(each, "__name__", str(each))) for each in (first, second))
    return comparison_frame(opened, *rows)


def load(
    name: str | Path, *, columns: Mapping[str, Any] | None = None, sparse: bool = False
) -> Any:
    """A dataset as a PyG `Data`, with masks of the shape [nodes, splits].

    An unlabelled node has the class -1 in `y`, or else NaN. With `sparse`, `x` is a sparse tensor.
    """
    from torch_geometric.data import Data
    from torch_geometric.utils import index_to_mask

    dataset = load_dataset(str(name), _columns(columns))
    features, links = dataset.features, dataset.links.tocoo()
    if sparse:
        entries = torch.tensor(np.stack(features.tocoo().coords)), torch.tensor(features.data)
        x = torch.sparse_coo_tensor(*entries, features.shape, check_invariants=False).coalesce()
    else:
        x = torch.from_numpy(features.toarray())
    data = Data(x, torch.tensor(np.stack(links.coords)).long(), y=torch.tensor(dataset.labels))
    if dataset.weights is not None:
        data.edge_weight = torch.tensor(dataset.weights[links.coords])
    for part, nodes in zip(
        ("train", "val", "test"), zip(*dataset.splits, strict=True), strict=True
    ):
        masks = [index_to_mask(torch.tensor(each), dataset.num_nodes) for each in nodes]
        data[f"{part}_mask"] = torch.stack(masks, dim=1)
    return data


def _columns(given: Mapping[str, Any] | None) -> Columns:
    return Columns.of(given, "columns.")


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _specs(datasets: Any) -> list[Source]:
    if isinstance(datasets, Mapping):
        return [InMemory(str(name), data) for name, data in datasets.items()]
    listed = _listed(datasets)
    return [
        str(each) if isinstance(each, str | Path) else InMemory(f"data-{position}", each)
        for position, each in enumerate(listed, start=1)
    ]
