"""Describes a plan's rows and columns, for the records."""

from statistics import fmean

from harness.data.audit import edge_homophily, serious_findings
from harness.results.records import DatasetInfo, Manifest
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
        split_scheme=dataset.split_scheme,
        has_edge_weights=dataset.weights is not None,
    )
