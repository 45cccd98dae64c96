"""How many fits a cell will need and what each will cost, for the time that is left."""

from collections import Counter, defaultdict

from harness.runner.plan import CellPlan, effort

# A tuned final fit's time over GCN's, in the geometric mean over our published tables. It counts
# only until a model's own fits have been timed. Any other model is first taken to cost as GCN does.
USUAL_COST = {
    "mlp": 0.2,
    "h2gcn": 0.4,
    "boosted-trees": 0.5,
    "gat": 1.3,
    "mixhop": 1.4,
    "nagphormer": 1.5,
    "acm-gcn": 1.7,
    "ggcn": 1.7,
    "transformer": 1.9,
    "gt": 2.3,
    "polynormer": 2.3,
    "fsgnn": 2.6,
    "exphormer": 2.9,
    "nodeformer": 3.1,
    "gps": 3.7,
}
# How many timed fits weigh as much as what was expected before them.
PRIOR_FITS = 3


def expected_fits(plan: CellPlan) -> int:
    searches = plan.protocol.searches(plan.splits)
    further_trials = plan.searches_to_make * (plan.trials - 1) * len(searches[0][1])
    return plan.splits * plan.protocol.repeats + further_trials


class FitCosts:
    """A cell's own fits count most, then its row's on other graphs, and then all rows'."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._expected = 0.0
        # By cell and by row: the sum of each fit's seconds over its expected cost, and their count.
        self._rates: dict[CellPlan | str, float] = defaultdict(float)
        self._fits: Counter[CellPlan | str] = Counter()
        self._efforts: dict[CellPlan, float] = {}

    def add(self, plan: CellPlan, seconds: float) -> None:
        self.seconds += seconds
        self._expected += self._effort(plan)
        for group in (plan, plan.row.name):
            self._rates[group] += seconds / self._effort(plan)
            self._fits[group] += 1

    def of_a_fit(self, plan: CellPlan) -> float:
        rate = self.seconds / (self._expected or 1)
        for group in (plan.row.name, plan):
            rate = (PRIOR_FITS * rate + self._rates[group]) / (PRIOR_FITS + self._fits[group])
        return rate * self._effort(plan)

    def _effort(self, plan: CellPlan) -> float:
        if plan not in self._efforts:
            self._efforts[plan] = effort(plan.dataset) * USUAL_COST.get(plan.row.info.model, 1.0)
        return self._efforts[plan]
