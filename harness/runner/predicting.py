"""`predict`: a cell's stored predictions, or its trained models' scores for another graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.data.load import Source, read_source, source_name
from harness.data.own.columns import Columns, ScoringColumns
from harness.data.preparation import Preparation, described_features
from harness.errors import Declined, InputError
from harness.export.predict import predictions_frame, stored_predictions
from harness.fit.process import one_thread
from harness.fit.task import Code
from harness.plugins.find import EncodingSpec, ModelSpec
from harness.plugins.identity import identity
from harness.plugins.pairs import LoadedPair, load_pair
from harness.results.lookup import find_column, find_row
from harness.results.nodes import save_nodes
from harness.results.predictions import final_keys, load_names
from harness.results.read import CellResult, Results, load_results
from harness.runner.datasets import dataset_as_run
from harness.runner.kept import KeptFit
from harness.runner.manifest import nodes_of


@dataclass(frozen=True)
class Wanted:
    """`dataset` names the graph that was trained on, or gives it. `graph` is the one to score."""

    folder: Path
    model: ModelSpec
    dataset: Source
    graph: Source | None = None
    encoding: EncodingSpec | None = None
    split: int | None = None
    columns: Columns | None = None


def predict(wanted: Wanted, warn: Callable[[str], None]) -> tuple[pd.DataFrame, str]:
    """The predictions, and a title for their file."""
    results = load_results(wanted.folder)
    parts = [spec for spec in (wanted.model, wanted.encoding) if spec is not None]
    names = [spec.rpartition(":")[2] if isinstance(spec, str) else spec.__name__ for spec in parts]
    dataset = wanted.dataset
    is_a_name = isinstance(dataset, str) and dataset in results.manifest.datasets
    column = str(dataset) if is_a_name else find_column(results, source_name(dataset))
    cell = results.cells[find_row(results, "+".join(names)), column]
    if not is_a_name:
        _require_same_graph(results, cell, wanted)
    if wanted.graph is None:
        return stored_predictions(results, cell, wanted.split), f"{cell.row}-{cell.dataset}"
    try:
        with one_thread():
            graph, probabilities = _score(results, cell, wanted, warn)
    except Declined as reason:
        raise InputError(
            f"{cell.row} cannot score that graph: {reason}; choose another model"
        ) from None
    frame = predictions_frame(graph.ids, load_names(results, cell.dataset).classes, probabilities)
    return frame, f"{cell.row}-{cell.dataset}-on-{graph.name}"


def _require_same_graph(results: Results, cell: CellResult, wanted: Wanted) -> None:
    """Next week's files may lie in a folder of the same name."""
    known = results.manifest.datasets[cell.dataset]
    columns_are_known = known.columns is not None or wanted.columns is not None
    try:
        given = read_source(wanted.dataset, wanted.columns or Columns(**known.columns or {}))
    except InputError:
        if columns_are_known:
            raise
        return  # up to 0.2 a folder did not record how its graph was read
    same_nodes = given.ids == load_names(results, cell.dataset).nodes
    read_otherwise = not columns_are_known and given.features.shape[1] != known.features
    same_features = given.feature_hash == known.feature_hash or read_otherwise
    if not (same_nodes and same_features and given.num_edges == known.edges):
        raise InputError(
            f"that is not the graph {cell.dataset} as the run read it; to score another graph, "
            f"give --dataset {cell.dataset} and name the new one with --graph"
        )


def _score(
    results: Results, cell: CellResult, wanted: Wanted, warn: Callable[[str], None]
) -> tuple[Dataset, np.ndarray]:
    assert wanted.graph is not None
    source_name(wanted.graph)  # a wrong path is refused before any refitting
    keys = final_keys(results, cell, wanted.split)
    code, loaded = _code_of(results, cell, wanted)
    fits = [KeptFit(results, cell, key, code, loaded) for key in keys]
    if missing := [fit for fit in fits if fit.stored() is None]:
        original = dataset_as_run(
            results.manifest, cell.dataset, wanted.dataset, wanted.columns, "--dataset"
        )
        warn(f"Refitting {len(missing)} of {len(fits)} fits, whose weights were not kept.")
        for fit in missing:
            fit.refit(original, warn)
        save_nodes(results.layout, original.hash, nodes_of(original))  # the folder may have none
    stored = [each for fit in fits if (each := fit.stored())]
    graph = _read_for(results, cell, wanted, [preparation for _, preparation in stored])
    scores = [fit.probabilities(graph, *each) for fit, each in zip(fits, stored, strict=True)]
    return graph, np.mean(scores, axis=0)


def _code_of(results: Results, cell: CellResult, wanted: Wanted) -> tuple[Code, LoadedPair]:
    """A folder never gets code imported. The user names their own again."""
    row = results.manifest.rows[cell.row]

    def spec_of(given: Any, name: str, built_in: bool, option: str, given_as: str) -> Any:
        if built_in:
            return name
        if isinstance(given, str | None) and ":" not in (given or ""):
            example = given_as or f"FILE.py:{name}"
            raise InputError(f"{name} is your own; name its code too, as in {option} {example}")
        return given

    model, encoding = spec_of(wanted.model, row.model, row.built_in, "--model", row.given_as), None
    if own := row.encoding:
        encoding = spec_of(wanted.encoding, own.name, own.built_in, "--encoding", own.given_as)
    loaded = load_pair(model, encoding)
    of_encoding = identity(encoding, loaded.encoding) if encoding and loaded.encoding else ""
    return Code(model, encoding, identity(model, loaded.model), of_encoding), loaded


def _read_for(
    results: Results, cell: CellResult, wanted: Wanted, preparations: list[Preparation]
) -> Dataset:
    assert wanted.graph is not None
    known = results.manifest.datasets[cell.dataset]
    numeric, categorical = (
        list(dict.fromkeys(name for each in preparations for name in each.columns(kind)))
        for kind in ("number", "category")
    )
    declared = wanted.columns.model_dump(exclude_defaults=True) if wanted.columns else {}
    roles: dict[str, Any] = (
        (known.columns or {}) | declared | {"categorical": categorical, "split": None, "time": None}
    )
    graph = read_source(wanted.graph, ScoringColumns(**roles, features=numeric + categorical))
    if graph.node_ids is None:  # arrays, whose columns are known only by their places
        width = sum(feature.kind == "number" for feature in described_features(graph))
        names = {feature.column for feature in described_features(graph)}
        if numeric and (width != len(numeric) or not names.issuperset(numeric)):
            raise InputError(
                f"{graph.name} has {width} feature columns without headings, and the model was "
                f"trained on {len(numeric)}, from {numeric[0]!r} on; give it in the same form"
            )
    if (
        known.has_edge_weights
        and graph.weights is None
        and any(f.used_edge_weights for f in cell.fits)
    ):
        raise InputError(f"{cell.row} was trained with edge weights; give {graph.name} its weights")
    return graph if known.has_edge_weights else replace(graph, weights=None)
