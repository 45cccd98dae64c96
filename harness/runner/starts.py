"""`run --starts`: a search first tries the model's winners on other graphs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from harness.compat import rules_for
from harness.data.audit import edge_homophily
from harness.data.catalog import CATALOG, kin
from harness.data.dataset import Dataset
from harness.model.space import Settings, within
from harness.protocol import Protocol
from harness.results.records import Start, digest
from harness.results.snapshot import Snapshot, load_wanted_version
from harness.runner.plan import CellPlan

MOST_STARTS = 3


def load_source(folder: Path, protocol: Protocol, say: Callable[[str], None]) -> Snapshot:
    """A run keeps the winners that it began with, even once we have replaced their snapshot."""

    def is_wanted(source: Snapshot) -> bool:
        if rules_for(protocol).records_starts:
            return not protocol.starts or source_name(source) in protocol.starts
        # The retired searches noted no source, but knew only the snapshots of their own time.
        return source.manifest.protocol.search_revision == protocol.search_revision

    return load_wanted_version(folder, is_wanted, say)


def starts_in(sources: Iterable[Snapshot]) -> list[Start]:
    starts = []
    for source in sources:
        for each in source.cells:
            cell, data = each.cell, source.manifest.datasets[each.cell.dataset]
            start = Start(
                row=cell.row,
                dataset=cell.dataset,
                relative_of=data.variant.of if data.variant else cell.dataset,
                nodes=data.nodes,
                feature_hash=data.feature_hash,
                homophily=data.homophily or 0.0,
                settings=cell.searches[0].settings,
            )
            starts.append(start)
    return starts


def source_name(source: Snapshot) -> str:
    """For the protocol. Two sources of one suite have the same name only if their winners agree."""
    winners = digest([start.model_dump() for start in starts_in([source])])
    return f"{source.manifest.suite}@{winners[:6]}"


def with_starts(plans: list[CellPlan], starts: Sequence[Start]) -> list[CellPlan]:
    homophily = {data: edge_homophily(data) or 0.0 for data in {plan.dataset for plan in plans}}
    return [replace(plan, starts=_chosen(plan, starts, homophily[plan.dataset])) for plan in plans]


def _chosen(plan: CellPlan, starts: Sequence[Start], homophily: float) -> dict[str, Settings]:
    """Each start takes a trial of the budget. Graphs of the most similar homophily come first."""
    usable = [s for s in starts if s.row == plan.row.name and not _related(plan.dataset, s)]
    usable.sort(key=lambda start: (abs(start.homophily - homophily), start.dataset))
    room = min(MOST_STARTS, plan.trials - 1 - len(plan.try_first))
    chosen: dict[str, Settings] = {}
    for start in usable:
        settings = plan.defaults | within(plan.space, start.settings)
        if len(chosen) < room and settings not in (plan.defaults, *chosen.values()):
            chosen.setdefault(start.dataset, settings)
    return chosen


def _related(dataset: Dataset, start: Start) -> bool:
    """Its winner was chosen with labels that are, or nearly are, this graph's.

    A graph may come under another name and with rescaled features, so its number of nodes counts
    too. Mistaking a stranger for a relative costs only one start.
    """
    nodes = dataset.num_nodes
    names = [dataset.name_in_suite, *(name for name in CATALOG if CATALOG[name].nodes == nodes)]
    return (
        kin(start.relative_of) in map(kin, names)
        or start.nodes == nodes
        or start.feature_hash == dataset.feature_hash
    )
