"""Loads a dataset as a run is to see it, or as a folder's earlier run saw it."""

from dataclasses import replace

from harness.data.dataset import Dataset
from harness.data.load import Source, read_source
from harness.data.own.checks import named
from harness.data.own.columns import Columns
from harness.data.preparation import fit_preparation
from harness.data.schemes import under_protocol, with_positive_class
from harness.protocol import Metric, Protocol
from harness.results.records import DatasetInfo


def dataset_for_run(
    source: Source,
    columns: Columns | None,
    protocol: Protocol,
    metric: Metric | None,
    earlier: DatasetInfo | None,
) -> Dataset:
    """A folder remembers what the user said of a graph's columns, until they say something else."""
    if columns is None:
        columns = Columns.model_validate(earlier.columns if earlier and earlier.columns else {})
    dataset = under_protocol(read_source(source, columns), protocol, metric)
    if earlier and earlier.columns is None and columns.positive is None:
        released = _as_released(dataset, source, columns, protocol, metric)
        if released.hash == earlier.hash:
            return released
    dataset = with_positive_class(dataset, columns.positive)
    dataset = replace(dataset, declared=columns.model_dump(exclude_defaults=True))
    return with_scaling(dataset)


def with_scaling(dataset: Dataset) -> Dataset:
    """Only a user's own graph is rescaled. A built-in one is as its authors published it."""
    if not dataset.described:
        return dataset
    odd = list(fit_preparation(dataset, slice(None), rescale=True).scales)
    notes = [*dataset.reading_notes, *named("rescaled by rank", odd)]
    # What is odd among the visible nodes must not depend on the hidden ones.
    return replace(dataset, rescales=bool(odd) or dataset.inductive, reading_notes=notes)


def _as_released(
    dataset: Dataset, source: Source, columns: Columns, protocol: Protocol, metric: Metric | None
) -> Dataset:
    """Up to 0.2, nothing was rescaled, dates were categories, and the second class was positive."""
    if dataset.date_columns:
        categorical = [*columns.categorical, *dataset.date_columns]
        as_text = columns.model_copy(update={"categorical": categorical})
        dataset = under_protocol(read_source(source, as_text), protocol, metric)
    positive = dataset.classes[1] if dataset.num_classes == 2 else None
    return replace(with_positive_class(dataset, positive), declared=None)
