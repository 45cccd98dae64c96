"""Describes a plan's rows and columns, for the records."""

from statistics import fmean

import numpy as np

from harness.data.audit import edge_homophily, local_homophily, serious_findings
from harness.data.dataset import Dataset
from harness.results.nodes import PARTS, Nodes
from harness.results.records import DatasetInfo, Manifest
from harness.runner.held_out import majority_score
from harness.runner.plan import CellPlan
from harness.runner.request import Plan
from harness.runner.rows import RowPlan


def manifest_of(name: str, plan: Plan) -> Manifest:
    budgets = {cell.dataset.name: cell for cell in plan.cells}

    def order(row: RowPlan) -> int:
        return plan.rows.index(row.name)

    return Manifest(
        suite=name,
        protocol=plan.suite.protocol,
        rows={row.name: row.info for row in sorted((c.row for c in plan.cells), key=order)},
        datasets={dataset.name: _describe(budgets[dataset.name]) for dataset in plan.datasets},
        reference=plan.suite.reference,
        sweeps=plan.suite.sweeps,
        published=plan.suite.published,
        table=plan.suite.table,
        starts=plan.starts,
    )


def _describe(plan: CellPlan) -> DatasetInfo:
    dataset, splits = plan.dataset, plan.dataset.splits[: plan.splits]
    return DatasetInfo(
        hash=dataset.hash,
        feature_hash=dataset.feature_hash,
        metric=dataset.metric,
        synthetic=dataset.synthetic,
        nodes=dataset.num_nodes,
        edges=dataset.num_edges,
        features=dataset.features.shape[1],
        classes=dataset.num_classes,
        homophily=edge_homophily(dataset),
        citation=dataset.citation,
        findings=[*filter(None, [dataset.caveat]), *serious_findings(dataset)],
        test_to_train=fmean(len(split.test) / len(split.train) for split in splits),
        trials=plan.trials,
        splits=plan.splits,
        variant=dataset.variant,
        split_scheme=dataset.split_scheme,
        has_edge_weights=dataset.weights is not None,
        columns=dataset.declared,
        positive_class=dataset.positive_class,
        majority_score=fmean(majority_score(dataset, s.train, s.test) for s in splits),
    )


def nodes_of(dataset: Dataset) -> Nodes:
    parts = np.zeros((len(dataset.splits), dataset.num_nodes), np.int8)
    for row, split in zip(parts, dataset.splits, strict=True):
        for part, nodes in split._asdict().items():
            row[nodes] = PARTS.index(part)
    degrees = np.diff(dataset.undirected.indptr)
    return Nodes(dataset.labels, parts, degrees, local_homophily(dataset))
