"""The text that `audit` prints, and the summary of what was read that a run begins with."""

from collections.abc import Iterable

import numpy as np

from harness.data import audit
from harness.data.dataset import Dataset, Split
from harness.escape import one_line
from harness.words import named


def audit_report(datasets: list[Dataset]) -> str:
    sections = []
    for dataset in datasets:
        findings = audit.serious_findings(dataset) + [
            f"its node features are identical to those of {other.name}"
            + (", and so are its labels" if np.array_equal(other.labels, dataset.labels) else "")
            for other in datasets
            if other is not dataset and other.feature_hash == dataset.feature_hash
            if not dataset.synthetic
        ]
        lines = [f"  {name:<24}{value}" for name, value in _measures(dataset).items()]
        notes = [f"  Note: {note}" for note in (*dataset.reading_notes, dataset.caveat) if note]
        verdict = [f"  SERIOUS: {finding}" for finding in findings] or ["  No serious finding."]
        title = dataset.name + (" (synthetic)" if dataset.synthetic else "")
        sections.append("\n".join(map(one_line, [title, *lines, *notes, *verdict])))
    return "\n\n".join(sections)


def reading_summary(dataset: Dataset) -> str:
    unlabelled = int((~dataset.is_labelled).sum())
    kind = "directed" if dataset.directed else "undirected"
    if dataset.weights is not None:
        kind += ", weighted"
    origin = f"generated as {dataset.split_scheme}" if dataset.split_scheme else "as given"
    parts = [
        f"{dataset.num_nodes} nodes ({unlabelled} unlabelled)",
        f"{dataset.num_edges} edges ({kind})",
        f"features: {dataset.features.shape[1]}",
        dataset.target.summary(dataset.labels[dataset.is_labelled]),
        f"scored by {dataset.scorer.title}",
        f"splits: {len(dataset.splits)}, {origin}",
        *named("the positive class", [dataset.positive_class] if dataset.positive_class else []),
        *dataset.reading_notes,
    ]
    return one_line(f"Read {dataset.name}: {'; '.join(parts)}.")


def _measures(dataset: Dataset) -> dict[str, str]:
    labelled = dataset.labels[dataset.is_labelled]
    one_way = dataset.undirected.nnz - dataset.links.nnz
    sizes = [_span(len(getattr(split, part)) for split in dataset.splits) for part in Split._fields]
    origin = f" (generated, {dataset.split_scheme})" if dataset.split_scheme else ""
    return {
        "nodes": f"{dataset.num_nodes} ({dataset.num_nodes - len(labelled)} unlabelled)",
        "edges": f"{dataset.num_edges} undirected pairs",
        "features": str(dataset.features.shape[1]),
        "labels": dataset.target.summary(labelled),
        "edge homophily": _share(audit.edge_homophily(dataset)),
        "adjusted homophily": _share(audit.adjusted_homophily(dataset)),
        "label informativeness": _share(audit.label_informativeness(dataset)),
        "direction": f"directed; {one_way} pairs link one way only" if one_way else "undirected",
        "isolated nodes": str(int((np.diff(dataset.undirected.indptr) == 0).sum())),
        "splits": f"{len(dataset.splits)}{origin}; train / val / test: {' / '.join(sizes)}",
        "split coverage": f"{_span(audit.split_sizes(dataset))} of {len(labelled)} labelled nodes",
        "train-test duplicates": ", ".join(
            f"{audit.duplicate_share(dataset, by):.1%} of test nodes by {by}"
            for by in ("neighbours", "features")
        ),
    }


def _span(values: Iterable[int]) -> str:
    low, *others = sorted(set(values))
    return f"{low} to {others[-1]}" if others else str(low)


def _share(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"
