"""Describes a plan's rows and columns, for the records."""

from statistics import fmean

from harness.data.audit import edge_homophily, serious_findings
from harness.results.records import DatasetInfo, Manifest
from harness.runner.plan import CellPlan
from harness.runner.request import Plan


def manifest_of(name: str, plan: Plan) -> Manifest:
    budgets = {cell.dataset.name: cell for cell in plan.cells}
    return Manifest(
        suite=name,
        protocol=plan.suite.protocol,
        rows={cell.row.name: cell.row.info for cell in plan.cells},
        datasets={dataset.name: _describe(budgets[dataset.name]) for dataset in plan.datasets},
        reference=plan.suite.reference,
        sweeps=plan.suite.sweeps,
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
        findings=serious_findings(dataset),
        test_to_train=fmean(len(split.test) / len(split.train) for split in splits),
        trials=plan.trials,
        splits=plan.splits,
    )
