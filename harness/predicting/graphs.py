"""The two graphs of a prediction: the run's own as it was, and a later one, read alike."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset, Feature
from harness.data.load import Source, read_source
from harness.data.preparation import Preparation, described_features
from harness.data.reading import SettledColumns
from harness.errors import InputError, ResultsError
from harness.planning.datasets import dataset_for_run
from harness.results.nodes import Nodes
from harness.results.records import DatasetInfo, Manifest
from harness.study.columns import Columns
from harness.words import plainly


def dataset_as_run(manifest: Manifest, name: str, source: Source, columns: Columns) -> Dataset:
    """The graph of a folder's column, for what the folder has not kept."""
    known = manifest.datasets[name]
    if source == name and name not in CATALOG and not Path(name).exists():
        raise ResultsError(
            f"the folder has not kept all that this needs of {name}; give the dataset as the path "
            "of the files that the run read"
        )
    # Only the order of the classes depends on the metric, so no metric's code is needed.
    study = manifest.study.updated({"metric_on": {name: known.metric}})
    dataset = dataset_for_run(source, columns.after(Columns.of(known.columns)), study, known)
    if dataset.hash != known.hash:
        raise ResultsError(
            f"that is not the graph {name} as the run read it; give those very files, and any "
            "other graph with --graph. If an earlier release read them otherwise, run again in a "
            "new --out"
        )
    return dataset


def later_graph(
    source: Source, columns: Columns, known: DatasetInfo, fitted: list[Preparation], weighted: bool
) -> Dataset:
    numeric, categorical = (
        list(dict.fromkeys(name for each in fitted for name in each.columns(kind)))
        for kind in ("number", "category")
    )
    roles = columns.after(Columns.of(known.columns)).named | {"split": None, "time": None}
    settled = {"numeric": numeric, "categorical": categorical, "is_weighted": weighted}
    graph = read_source(source, SettledColumns.of(roles | settled | {"reading": fitted[0].reading}))
    described = described_features(graph)
    if graph.node_ids is None:  # arrays, whose columns are known only by their places
        names = [feature.column for feature in described if feature.kind == "number"]
        if numeric and sorted(names) != sorted(numeric):
            raise InputError(
                f"{graph.name} has {len(names)} feature columns without headings, and the model "
                f"was trained on {len(numeric)}, from {numeric[0]!r} on; give it in the same form"
            )
    trained_on = {feature for each in fitted for feature in each.features}
    return _with_known_spellings(graph, trained_on) if categorical else graph


def _with_known_spellings(graph: Dataset, trained_on: set[Feature]) -> Dataset:
    """Read `north` as the category `North`, unless the model knows both."""

    def loosely(feature: Feature) -> Feature:
        return feature._replace(category=plainly(feature.category))

    spellings = {loosely(feature): feature for feature in sorted(trained_on)}
    renamed = [x if x in trained_on else spellings.get(loosely(x), x) for x in graph.described]
    places = {feature: place for place, feature in enumerate(dict.fromkeys(renamed))}
    entries = np.ones(len(renamed), np.float32), (range(len(renamed)), [places[x] for x in renamed])
    return replace(
        graph, features=graph.features @ sparse.csr_array(entries), described=list(places)
    )


def old_places(
    graph: Dataset, known: DatasetInfo, ids: list[str], nodes: Nodes | None
) -> np.ndarray:
    """The place of each of the run's nodes in `graph`, or -1.

    Arrays have no ids. Their first rows count as the old nodes if they have those nodes' features,
    and at least their degrees.
    """
    if graph.node_ids:
        return pd.Index(graph.ids).get_indexer(ids)
    first = replace(graph, features=graph.features[: known.nodes])
    degrees = np.diff(graph.undirected.indptr)[: known.nodes]
    are_old = first.feature_hash == known.feature_hash and (
        not nodes or all(degrees >= nodes.degrees)
    )
    return np.arange(known.nodes) if are_old else np.full(known.nodes, -1)
