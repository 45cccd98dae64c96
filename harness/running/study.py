"""One run, from a checked plan to the tables."""

from contextlib import closing
from pathlib import Path
from statistics import fmean

from harness.data.audit import edge_homophily, serious_findings
from harness.data.dataset import Dataset
from harness.export import write_reports
from harness.running.plan import CellPlan
from harness.running.pool import Workers
from harness.running.progress import Progress
from harness.running.reference import copy_cells, with_reference_rows
from harness.running.scheduler import run_cells
from harness.running.store import Store, locked
from harness.running.tracking import Tracker
from reports.records import Cell, DatasetInfo, Manifest
from reports.results import Results, load_results, read_cell
from reports.shared import Reference
from studies.suite import Suite


def run_study(
    name: str,
    suite: Suite,
    plans: list[CellPlan],
    datasets: list[Dataset],
    folder: Path,
    pool: Workers,
    *,
    track: bool,
    quiet: bool,
    deadline: float,
    reference: Reference | None = None,
    with_figures: bool = True,
) -> Results:
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        store = Store(folder)
        manifest = _manifest(name, suite, plans, datasets)
        if reference:
            manifest = store.begin(with_reference_rows(reference, manifest, store), datasets)
            copy_cells(reference, plans, store)
        else:
            manifest = store.begin(manifest, datasets)
        progress = Progress(plans, quiet)
        tracker = Tracker(folder, progress.say) if track else None

        def track_cell(cell: Cell) -> None:
            if tracker:
                result = read_cell(store.layout, manifest, cell.row, cell.dataset, [])
                tracker.log_cell(manifest, result)

        try:
            with progress, closing(pool):
                if not run_cells(plans, store, pool, progress, track_cell, deadline):
                    progress.say("Time is up. Finished fits are kept; the same command resumes.")
            for path in store.damaged:
                progress.say(f"warning: {path} was damaged, and has been made again")
            results = load_results(folder)
            write_reports(results, with_figures=with_figures)
            if tracker:
                tracker.log_results(results)
                tracker.close()
        except KeyboardInterrupt:
            write_reports(load_results(folder), with_figures=False)
            raise
        finally:
            if tracker:
                tracker.close(abandon=True)
        return results


def _manifest(name: str, suite: Suite, plans: list[CellPlan], datasets: list[Dataset]) -> Manifest:
    budgets = {plan.dataset.name: plan for plan in plans}
    return Manifest(
        suite=name,
        protocol=plans[0].protocol,
        rows={plan.row.name: plan.row.info for plan in plans},
        datasets={dataset.name: _describe(budgets[dataset.name]) for dataset in datasets},
        reference=suite.reference,
        sweeps=suite.sweeps,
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
