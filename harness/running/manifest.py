"""Describes a plan's rows and columns, for the records."""

from statistics import fmean

import numpy as np

from harness.data.audit import edge_homophily, local_homophily, serious_findings
from harness.data.dataset import SPLITS, Dataset
from harness.planning.cells import CellPlan
from harness.planning.plan import Plan
from harness.planning.repeats import table_repeats
from harness.planning.rows import RowPlan
from harness.results.nodes import PARTS, Nodes
from harness.results.records import DatasetInfo, Manifest
from harness.running.held_out import constant_score


def manifest_of(plan: Plan) -> Manifest:
    budgets = {cell.dataset.name: cell for cell in plan.cells}

    def order(row: RowPlan) -> int:
        return plan.rows.index(row.name)

    study = plan.resolved.study.updated({"repeats": table_repeats(plan.request, plan.resolved)})
    return Manifest(
        study=study.for_sharing(),
        rows={row.name: row.info for row in sorted((c.row for c in plan.cells), key=order)},
        datasets={dataset.name: _describe(budgets[dataset.name]) for dataset in plan.datasets},
    )


def _describe(plan: CellPlan) -> DatasetInfo:
    dataset, splits = plan.dataset, plan.dataset.splits[: plan.splits]
    return DatasetInfo(
        hash=dataset.hash,
        feature_hash=dataset.feature_hash,
        given_as=dataset.given_as,
        task=dataset.target.task,
        metric=dataset.scorer.name,
        metric_identity=dataset.scorer.identity,
        lower_is_better=dataset.scorer.lower_is_better,
        in_percent=dataset.scorer.in_percent,
        synthetic=dataset.synthetic,
        nodes=dataset.num_nodes,
        edges=dataset.num_edges,
        features=dataset.features.shape[1],
        classes=dataset.target.width,
        homophily=edge_homophily(dataset),
        citation=dataset.citation,
        findings=[*filter(None, [dataset.caveat]), *serious_findings(dataset)],
        test_to_train=fmean(len(split.test) / len(split.train) for split in splits),
        trials=plan.trials,
        splits=plan.splits,
        all_splits=len(dataset.splits[:SPLITS] if dataset.split_scheme else dataset.splits),
        inductive=dataset.inductive,
        variant=dataset.variant,
        split_scheme=dataset.split_scheme,
        has_edge_weights=dataset.weights is not None,
        columns=dataset.declared,
        positive_class=dataset.positive_class,
        constant_score=fmean(constant_score(dataset, split) for split in splits),
    )


def nodes_of(dataset: Dataset) -> Nodes:
    parts = np.zeros((len(dataset.splits), dataset.num_nodes), np.int8)
    for row, split in zip(parts, dataset.splits, strict=True):
        for part, nodes in split._asdict().items():
            row[nodes] = PARTS.index(part)
    degrees = np.diff(dataset.undirected.indptr)
    return Nodes(dataset.labels, parts, degrees, local_homophily(dataset))
