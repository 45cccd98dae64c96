"""Loads a dataset as a run is to see it, or as a run saw it."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from harness.data.catalog import CATALOG
from harness.data.dataset import Dataset
from harness.data.load import Source, read_source
from harness.data.own.checks import named
from harness.data.own.columns import Columns
from harness.data.preparation import fit_preparation
from harness.data.schemes import under_protocol, with_positive_class
from harness.errors import ResultsError
from harness.protocol import Metric, Protocol
from harness.results.records import DatasetInfo, Manifest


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
    dataset = with_positive_class(dataset, columns.positive)
    dataset = replace(dataset, declared=columns.model_dump(exclude_defaults=True))
    return with_scaling(dataset)


def dataset_as_run(
    manifest: Manifest, name: str, source: Source, columns: Columns | None, option: str
) -> Dataset:
    """The graph of a folder's column, for what the folder has not kept. `option` gave `source`."""
    known = manifest.datasets[name]
    advice = f"give {option} as the path of the files that the run read"
    if source == name and name not in CATALOG and not Path(name).exists():
        raise ResultsError(f"the folder has not kept all that this needs of {name}; {advice}")
    dataset = dataset_for_run(source, columns, manifest.protocol, cast(Metric, known.metric), known)
    if dataset.hash != known.hash:
        if known.columns is None:
            advice += (
                ". If you did, an earlier release read them otherwise; run again, in a new --out"
            )
        raise ResultsError(f"{name} has changed since the run, and is needed as it was; {advice}")
    return dataset


def with_scaling(dataset: Dataset) -> Dataset:
    """Only a user's own graph is rescaled. A built-in one is as its authors published it."""
    if not dataset.described:
        return dataset
    odd = list(fit_preparation(dataset, slice(None), rescale=True).scales)
    notes = [*dataset.reading_notes, *named("rescaled by rank", odd)]
    # What is odd among the visible nodes must not depend on the hidden ones.
    return replace(dataset, rescales=bool(odd) or dataset.inductive, reading_notes=notes)
