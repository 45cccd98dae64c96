"""`run --starts`: a search first tries the model's winners on other graphs."""

from collections.abc import Sequence
from dataclasses import replace

from harness.data.audit import edge_homophily
from harness.data.catalog import kin
from harness.data.dataset import Dataset
from harness.model.space import Settings
from harness.results.records import DatasetInfo
from harness.results.snapshot import Snapshot
from harness.runner.plan import CellPlan

MOST_STARTS = 3


def with_starts(plans: list[CellPlan], sources: Sequence[Snapshot]) -> list[CellPlan]:
    """Each start takes a trial of the budget. Graphs of the most similar homophily come first."""
    homophily = {data: edge_homophily(data) or 0.0 for data in {plan.dataset for plan in plans}}
    started = []
    for plan in plans:
        winners = [
            (
                abs((data.homophily or 0) - homophily[plan.dataset]),
                name,
                each.cell.searches[0].settings,
            )
            for source in sources
            for each in source.cells
            for name, data in [(each.cell.dataset, source.manifest.datasets[each.cell.dataset])]
            if each.cell.row == plan.row.name and not _related(plan.dataset, name, data)
        ]
        starts: dict[str, Settings] = {}
        room = min(MOST_STARTS, plan.trials - 1 - len(plan.try_first))
        for _, name, settings in sorted(winners, key=lambda winner: winner[:2]):
            searched = {k: v for k, v in settings.items() if k in plan.space and v in plan.space[k]}
            start = plan.defaults | searched
            if len(starts) < room and start not in (plan.defaults, *starts.values()):
                starts.setdefault(name, start)
        started.append(replace(plan, starts=starts))
    return started


def _related(dataset: Dataset, name: str, other: DatasetInfo) -> bool:
    """Its winner was chosen with labels that are, or nearly are, this graph's."""
    name = other.variant.of if other.variant else name
    return kin(name) == kin(dataset.name_in_suite) or other.feature_hash == dataset.feature_hash
