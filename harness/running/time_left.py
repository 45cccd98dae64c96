"""How many fits a run has left, and how long they will take."""

from collections import defaultdict
from collections.abc import Iterable

from harness.planning.cells import CellPlan, effort

# How many timed fits weigh as much as what was expected before them.
PRIOR_FITS = 3


def expected_fits(plan: CellPlan) -> int:
    searches = plan.protocol.searches(plan.splits)
    further_trials = plan.searches_to_make * (plan.trials - 1) * len(searches[0][1])
    return plan.splits * plan.protocol.repeats + further_trials


class TimeLeft:
    """A cell's own fits count most, then its row's on other graphs, and then all rows'."""

    def __init__(self, plans: Iterable[CellPlan]) -> None:
        self.fits = {plan: expected_fits(plan) for plan in plans}
        self._efforts = {plan: effort(plan.dataset) for plan in self.fits}
        # For all, by row and by cell: the sum of the fits' seconds per effort, and their count.
        self._rates: dict[object, float] = defaultdict(float)
        self._timed: dict[object, int] = defaultdict(int)

    def add(self, plan: CellPlan, seconds: float, fits: int = 1) -> None:
        """So many fits took that long each."""
        for group in (None, plan.row.name, plan):
            self._rates[group] += fits * seconds / self._efforts[plan]
            self._timed[group] += fits

    def of(self, plan: CellPlan) -> float:
        rate = self._rates[None] / max(self._timed[None], 1)
        for group in (plan.row.name, plan):
            rate = (PRIOR_FITS * rate + self._rates[group]) / (PRIOR_FITS + self._timed[group])
        return self.fits[plan] * rate * self._efforts[plan]

    def seconds(self) -> float:
        return sum(map(self.of, self.fits))
