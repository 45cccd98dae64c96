"""`predict`: a cell's stored predictions, or its trained models' scores for another graph."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from harness.check.rehearsal import rehearse
from harness.data.load import Source, source_name
from harness.errors import Declined, InputError, ResultsError
from harness.fit.process import one_thread
from harness.fit.task import Code
from harness.fit.transfer import FITS_ONE_GRAPH, can_transfer
from harness.plugins.find import EncodingSpec, ModelSpec
from harness.plugins.identity import identity
from harness.plugins.pairs import LoadedPair, load_pair, prefixed
from harness.predicting.changed_columns import refuse_changed_columns
from harness.predicting.graphs import dataset_as_run, later_graph, old_places
from harness.predicting.stored import averaged, stored_predictions
from harness.predicting.trained import CHANGED, TrainedFit
from harness.reports.verdict import beside_a_constant
from harness.results.lookup import find_column, find_row
from harness.results.nodes import save_nodes
from harness.results.predictions import final_fits, load_names, stored_nodes
from harness.results.read import CellResult, Results, load_results
from harness.running.manifest import nodes_of
from harness.study.columns import Columns

Warn = Callable[[str], None]


@dataclass(frozen=True)
class PredictionRequest:
    """`dataset` names the graph that was trained on, or gives it. `graph` is the one to score."""

    folder: Path
    model: ModelSpec | None
    dataset: Source | None
    graph: Source | None
    encoding: EncodingSpec | None
    split: int | None
    columns: Columns


class Predicted(NamedTuple):
    frame: pd.DataFrame
    title: str  # for a file
    summary: str


def predict(request: PredictionRequest, warn: Warn) -> Predicted:
    results = load_results(request.folder)
    column = _column(results, request)
    if request.model is not None:
        parts = [spec for spec in (request.model, request.encoding) if spec is not None]
        names = [x.rpartition(":")[2] if isinstance(x, str) else x.__name__ for x in parts]
        cells = [results.cells[find_row(results, "+".join(names)), column]]
    else:
        trained = [x for x in results.main().column(column) if x.complete and x.origin != "copied"]
        cells = sorted(trained, key=lambda cell: -cell.val_merit) or results.column(column)[:1]
    for cell in cells:
        title, summary = f"{cell.row}-{column}", beside_a_constant(results, cell)
        if request.graph is None:
            frame = stored_predictions(results, cell, request.split, stored_nodes(results, column))
            return Predicted(frame, title, summary)
        try:
            with one_thread():
                frame = _scored(results, cell, request, request.graph, warn)
            return Predicted(frame, f"{title}-on-{source_name(request.graph)}", summary)
        except Declined as reason:
            message = f"{cell.row} cannot score that graph: {reason}"
            if cell is not cells[-1]:
                warn(f"{message}. The next best on validation is taken.")
    raise InputError(f"{message}; choose another model")


def _column(results: Results, request: PredictionRequest) -> str:
    datasets = results.manifest.plain_datasets
    if (given := request.dataset) is None:
        if len(datasets) > 1:
            raise InputError(f"name the graph with --dataset, from {', '.join(datasets)}")
        return datasets[0]
    if isinstance(given, str) and given in results.manifest.datasets:
        return given
    column = find_column(results, source_name(given))
    # Next week's files may lie in a folder of the same name.
    dataset_as_run(results.manifest, column, given, request.columns)
    return column


def _scored(
    results: Results, cell: CellResult, request: PredictionRequest, source: Source, warn: Warn
) -> pd.DataFrame:
    source_name(source)  # a wrong path is refused before any refitting
    keys, known = final_fits(results, cell, request.split), results.manifest.datasets[cell.dataset]
    code, loaded = _code_of(results, cell, request)
    if not can_transfer(loaded.pair.model):
        raise Declined(FITS_ONE_GRAPH)
    fits = [TrainedFit(results, cell, key, fit, code, loaded) for key, fit in keys.items()]
    if missing := [fit for fit in fits if fit.stored() is None]:
        given = request.dataset or known.given_as or cell.dataset
        original = dataset_as_run(results.manifest, cell.dataset, given, request.columns)
        if ":" in known.metric:
            raise ResultsError(
                f"the weights of {cell.row} were not kept, and it stopped by a metric of your own; "
                "repeat the `run` command with --keep-weights"
            )
        warn(f"Refitting {len(missing)} of {len(fits)} fits, whose weights were not kept.")
        for fit in missing:
            fit.refit(original, warn)
        save_nodes(results.layout, original.hash, nodes_of(original))  # the folder may have none
    stored = [each for fit in fits if (each := fit.stored())]
    weighted = known.has_edge_weights and any(fit.used_edge_weights for fit in cell.fits)
    preparations = [each[1] for each in stored]
    graph = later_graph(source, request.columns, known, preparations, weighted)
    nodes = stored_nodes(results, cell.dataset)
    places = old_places(graph, known, load_names(results, cell.dataset).nodes, nodes)
    refuse_changed_columns(graph, places, preparations, request.columns.keep)
    pairs = zip(fits, stored, strict=True)
    predictions = (fit.predictions(graph, places, nodes, *each) for fit, each in pairs)
    frame = averaged(results, cell, request.split, nodes, predictions, places)
    frame.insert(0, "id", graph.ids)
    return frame


def _code_of(
    results: Results, cell: CellResult, request: PredictionRequest
) -> tuple[Code, LoadedPair]:
    """Load the row's code. A folder never gets code imported, so the user names their own again."""
    row, study = results.manifest.rows[cell.row], results.manifest.study

    def spec_of(given: Any, name: str, built_in: bool, option: str, given_as: str) -> Any:
        if built_in:
            return name
        if isinstance(given, str | None) and ":" not in (given or ""):
            example = given_as or f"FILE.py:{name}"
            raise InputError(f"{name} is your own; name its code too, as in {option} {example}")
        return given

    model, encoding = spec_of(request.model, row.model, row.built_in, "--model", row.given_as), None
    if own := row.encoding:
        encoding = spec_of(request.encoding, own.name, own.built_in, "--encoding", own.given_as)
    loaded = load_pair(model, encoding)
    of_encoding = identity(encoding, loaded.encoding) if encoding and loaded.encoding else ""
    code = Code(model, encoding, identity(model, loaded.model), of_encoding)
    if row.is_users_own and row.lineage:  # as `run` rehearsed it
        pinned = study.resolve(row.given_as or row.backbone or cell.row, "")[1]
        pinned |= prefixed(study.encoding.get(own.name, {})) if own else {}
        now = rehearse(code, [loaded.pair.default_settings() | pinned], [])
        if not row.lineage.behaves_as(now.of(row.lineage)):
            raise InputError(CHANGED.format(cell.row))
    return code, loaded
