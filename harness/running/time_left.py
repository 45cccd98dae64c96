"""How many fits a run has left, and how long they will take."""

from collections import defaultdict
from collections.abc import Iterable

from harness.planning.cells import CellPlan
from harness.planning.practice import PracticePlan

# How many timed fits weigh as much as what was expected before them.
PRIOR_FITS = 3

Planned = CellPlan | PracticePlan


class TimeLeft:
    """Estimates a fit's time from its own cell's, its row's on other graphs, and all rows'."""

    def __init__(self, plans: Iterable[Planned]) -> None:
        self.fits = {plan: plan.expected_fits for plan in plans}
        # For all, by row and by cell: the sum of the fits' seconds per effort, and their count.
        self._rates: dict[object, float] = defaultdict(float)
        self._timed: dict[object, int] = defaultdict(int)

    def add(self, plan: Planned, seconds: float, fits: int = 1) -> None:
        """Record that so many further fits took that long in all."""
        for group in (None, plan.row.name, plan):
            self._rates[group] += seconds / plan.effort
            self._timed[group] += fits

    def of(self, plan: Planned) -> float:
        rate = self._rates[None] / max(self._timed[None], 1)
        for group in (plan.row.name, plan):
            rate = (PRIOR_FITS * rate + self._rates[group]) / (PRIOR_FITS + self._timed[group])
        return self.fits[plan] * rate * plan.effort

    def seconds(self) -> float:
        return sum(map(self.of, self.fits))
