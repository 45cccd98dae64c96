"""The Python API."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import pandas as pd
import torch

from harness.data.load import InMemory, Source, load_dataset
from harness.data.own.columns import columns_of
from harness.plugins.find import EncodingSpec, ModelSpec
from harness.reports.frames import COLUMNS, fits_frame
from harness.runner import predicting
from harness.runner.driver import run_request
from harness.runner.predicting import Wanted
from harness.runner.request import Request
from harness.workers.machine import Machine


def run(
    models: ModelSpec | Sequence[ModelSpec] | None = None,
    datasets: Any = None,
    *,
    suite: str | Path | None = None,
    from_results: str | Path | None = None,
    trials: int | None = None,
    splits: int | None = None,
    selection: Literal["shared", "per-split"] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    out: str | Path | None = None,
    track: bool = True,
    quiet: bool = False,
    rerun: ModelSpec | Sequence[ModelSpec] = (),
    max_fit_time: float | None = None,
    repeats: int | None = None,
    spaces: Literal["laptop", "full"] | None = None,
    metric: str | None = None,
    split_scheme: str | None = None,
    columns: Mapping[str, Any] | None = None,
    starts: str | Path | Sequence[str | Path] = (),
    encodings: EncodingSpec | Sequence[EncodingSpec] | None = None,
    inductive: bool | None = None,
    positive_class: str | int | None = None,
    keep_weights: bool = False,
    max_parameters: int | None = None,
) -> pd.DataFrame:
    """Tune and evaluate models, and return the rows of results.csv that were asked for.

    `models` and `encodings` are names or classes. `datasets` are names, paths or PyG `Data`
    objects, in a list or in a dict by name. None leaves a choice to the suite, which is `demo`
    unless given. Without `out` nothing is kept. A cell that failed or was declined gives a warning
    and one row with no score.
    """
    with TemporaryDirectory() as scratch:
        request = Request(
            suite=suite,
            from_results=from_results,
            models=None if models is None else _listed(models),
            encodings=None if encodings is None else _listed(encodings),
            datasets=None if datasets is None else _specs(datasets),
            overrides={
                "trials": trials,
                "splits": splits,
                "selection": selection,
                "seed": seed,
                "repeats": repeats,
                "spaces": spaces,
                "metric": metric,
                "split_scheme": split_scheme,
                "inductive": inductive,
                "max_parameters": max_parameters,
            },
            machine=Machine(jobs, device, scheduler, max_fit_time),
            rerun=[getattr(each, "__name__", each) for each in _listed(rerun)],
            starts=_listed(starts),
            columns=columns_of({"positive": positive_class, **(columns or {})}),
            keep_weights=keep_weights,
            out=out or scratch,
            track=track and out is not None,
            quiet=quiet,
            with_figures=out is not None,
        )
        results, asked = run_request(request)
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
    model: ModelSpec,
    dataset: Any,
    graph: Any = None,
    *,
    encoding: EncodingSpec | None = None,
    split: int | None = None,
    columns: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Each node's predicted label and probabilities, by a model that a run kept in `folder`.

    `dataset` is the name of the graph that it was trained on. `graph`, a path or a PyG `Data` with
    the same columns, is scored in its place. Weights that were not kept are refitted, for which
    `dataset` must be that graph's path, or a dict with its name and its `Data`.
    """
    trained_on, new = _specs(dataset)[0], None if graph is None else _specs(graph)[0]
    wanted = Wanted(Path(folder), model, trained_on, new, encoding, split, columns_of(columns))
    return predicting.predict(wanted, lambda message: warnings.warn(message, stacklevel=2))[0]


def load(
    name: str | Path, *, columns: Mapping[str, Any] | None = None, sparse: bool = False
) -> Any:
    """A dataset as a PyG `Data`, with masks of the shape [nodes, splits].

    An unlabelled node has -1 in `y`. With `sparse`, `x` is a sparse tensor.
    """
    from torch_geometric.data import Data
    from torch_geometric.utils import index_to_mask

    dataset = load_dataset(str(name), columns_of(columns))
    features, links = dataset.features.tocoo(), dataset.links.tocoo()
    entries = torch.tensor(np.stack(features.coords)), torch.tensor(features.data)
    x = torch.sparse_coo_tensor(*entries, features.shape, check_invariants=False).coalesce()
    data = Data(x if sparse else x.to_dense(), torch.tensor(np.stack(links.coords)).long())
    data.y = torch.tensor(dataset.labels)
    if dataset.weights is not None:
        data.edge_weight = torch.tensor(dataset.weights[links.coords])
    for part, nodes in zip(
        ("train", "val", "test"), zip(*dataset.splits, strict=True), strict=True
    ):
        masks = [index_to_mask(torch.tensor(each), dataset.num_nodes) for each in nodes]
        data[f"{part}_mask"] = torch.stack(masks, dim=1)
    return data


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
