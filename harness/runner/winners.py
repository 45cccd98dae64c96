"""Lets the rows of one model try each other's winners, so that none loses by its search's luck."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.results.records import Cell, Manifest, Winner
from harness.results.store import Store
from harness.runner.plan import CellPlan

# The extra trials of each row. With more rivals than that, it tries the best winners.
MOST_SHARED = 7


class _Group(NamedTuple):
    model: str
    dataset: str


class WinnerBoard:
    """Rows of this run post their winners as they go. The folder's other rows have done so."""

    def __init__(self, plans: Iterable[CellPlan], manifest: Manifest, store: Store) -> None:
        self._winners: dict[tuple[_Group, int], list[Winner]] = {}  # by the number of the search
        # The searches that each row of this run has still to post.
        self._awaited: dict[_Group, dict[str, set[int]]] = {}
        for plan in plans:
            searches = range(len(plan.protocol.searches(plan.splits)))
            self._awaited.setdefault(_group_of(plan), {})[plan.row.name] = set(searches)
        for group, planned in self._awaited.items():
            for name, row in manifest.rows.items():
                if row.model == group.model and name not in planned:
                    self._add_stored(group, store.stored_cell(name, group.dataset), manifest)

    def _add_stored(self, group: _Group, cell: Cell | None, manifest: Manifest) -> None:
        if cell and cell.state == "ok" and not manifest.has_outdated(cell):
            for number, search in enumerate(cell.searches):
                if search.own_winner:
                    self._winners.setdefault((group, number), []).append(search.own_winner)

    def post(self, plan: CellPlan, search: int, winner: Winner | None) -> None:
        group = _group_of(plan)
        self._awaited[group][plan.row.name].discard(search)
        if winner:
            self._winners.setdefault((group, search), []).append(winner)

    def withdraw(self, plan: CellPlan) -> None:
        """Nobody waits for a cell that has ended."""
        self._awaited[_group_of(plan)][plan.row.name].clear()

    def others(self, plan: CellPlan, search: int) -> list[Winner] | None:
        """The other rows' winners, best first, or None while some are still searching."""
        group = _group_of(plan)
        if any(search in searches for searches in self._awaited[group].values()):
            return None
        others = [w for w in self._winners.get((group, search), []) if w.row != plan.row.name]
        return sorted(others, key=lambda winner: (-winner.score, winner.row))


def _group_of(plan: CellPlan) -> _Group:
    return _Group(plan.row.info.model, plan.dataset.name)
