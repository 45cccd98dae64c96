"""Loads a dataset as a run is to see it, and refuses one that would leak its labels."""

from dataclasses import replace

import numpy as np

from harness.data.dataset import Dataset
from harness.data.leaks import later_edges
from harness.data.load import Source, read_source
from harness.data.own.assembly import edges_from_the_future
from harness.data.preparation import fit_preparation
from harness.data.schemes import (
    require_scorable,
    with_generated_splits,
    with_positive_class,
)
from harness.errors import InputError, every_fault_of
from harness.limits import MOST_SPLITS
from harness.results.records import DatasetInfo
from harness.study.columns import HOW_TO_IGNORE, Columns, key
from harness.study.protocol import TEMPORAL
from harness.study.study import Study
from harness.words import named


def dataset_for_run(
    source: Source, columns: Columns, study: Study, as_in: DatasetInfo | None = None
) -> Dataset:
    """Load and check a dataset. With `as_in`, load it as in that column of an existing table."""
    dataset = read_source(source, columns)
    scheme = (as_in.split_scheme if as_in else "") or study.split_scheme
    if scheme not in ("own", dataset.split_scheme):
        dataset = with_generated_splits(dataset, scheme)
    wanted = study.on(dataset.name, "splits") or 0
    if wanted > len(dataset.splits) and dataset.split_scheme not in ("", TEMPORAL):
        dataset = with_generated_splits(dataset, dataset.split_scheme, min(wanted, MOST_SPLITS))
    inductive = as_in.inductive if as_in else study.inductive
    dataset = replace(
        dataset,
        metric=study.on(dataset.name, "metric") or dataset.metric,
        inductive=dataset.split_scheme == TEMPORAL if inductive is None else inductive,
        declared=columns.model_dump(exclude_defaults=True) if dataset.described else {},
    )
    dataset = with_positive_class(dataset, columns.positive)
    shown = with_scaling(_less_later_edges(dataset) if columns.later_edges == "drop" else dataset)
    if not as_in:
        every_fault_of(
            lambda: require_scorable(dataset),
            lambda: _refuse_revealing_columns(shown, columns),
            lambda: _refuse_splits_across_time(dataset),
            lambda: _refuse_edges_from_the_future(dataset, columns),
        )
    return shown


def _refuse_splits_across_time(dataset: Dataset) -> None:
    """Refuse a graph's own splits if they train on nodes later than the test nodes."""
    if (times := dataset.times) is None or dataset.split_scheme:
        return
    if any(
        times[train].max() > times[test].min(initial=np.inf) for train, _, test in dataset.splits
    ):
        raise InputError(
            f"{dataset.name} has times, and its own splits train on nodes that are later than test "
            "nodes; give --split-scheme temporal, or give the time to --ignore-columns in place of "
            "--time-column"
        )


def _refuse_revealing_columns(dataset: Dataset, columns: Columns) -> None:
    kept = set(map(key, columns.keep))
    if names := [name for name in dataset.revealing_columns if key(name) not in kept]:
        raise InputError(
            f"in {dataset.name}, {' and '.join(map(repr, names))} all but gives the label away, as "
            f"a column does that is filled in afterwards; {HOW_TO_IGNORE}, or name it in "
            "--keep-columns if it is known in time"
        )


def _refuse_edges_from_the_future(dataset: Dataset, columns: Columns) -> None:
    if (edges := dataset.timed_edges) is None or edges.times is None:
        return
    if dataset.times is None or not (dataset.split_scheme == TEMPORAL and dataset.inductive):
        raise edges_from_the_future(dataset.name)
    is_ever_seen = edges.times <= dataset.times[dataset.is_labelled].max()
    if len(is_ever_seen) and not is_ever_seen.any():
        raise InputError(
            f"every edge of {dataset.name} is dated after every labelled node, so no model would "
            f"see one; write both times on one scale, or {HOW_TO_IGNORE}"
        )
    if not columns.later_edges and (count := (later_edges(dataset) & is_ever_seen).sum()):
        raise InputError(
            f"{count} edges of {dataset.name} are dated after a labelled node of theirs; if a "
            "node's time is that of its label, as with a date of churn, give --later-edges drop. "
            "If it is when the node appeared, and its label came later, give --later-edges keep"
        )


def _less_later_edges(dataset: Dataset) -> Dataset:
    if (edges := dataset.timed_edges) is None or dataset.times is None:
        return dataset
    edges = edges.where(~later_edges(dataset))
    links, weights = edges.matrices(dataset.num_nodes)
    return replace(dataset, links=links, weights=weights, timed_edges=edges)


def with_scaling(dataset: Dataset) -> Dataset:
    """Rescale a user's own graph. A built-in one stays as its authors published it."""
    if not dataset.described:
        return dataset
    odd = list(fit_preparation(dataset, slice(None), rescale=True).scales)
    notes = [*dataset.reading_notes, *named("rescaled by rank", odd)]
    # What is odd among the visible nodes must not depend on the hidden ones.
    return replace(dataset, rescales=bool(odd) or dataset.inductive, reading_notes=notes)
