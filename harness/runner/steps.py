"""The fits of one of a cell's searches, in order: its trials, and then the selected ones."""

from dataclasses import replace

from harness.model.space import Settings
from harness.results.records import Search
from harness.runner.plan import CellPlan
from harness.search.problem import CellEnded, Steps
from harness.search.tuning import Selection, tune


def search_steps(plan: CellPlan, number: int, remembered: list[Settings]) -> Steps[Search]:
    """A search that a snapshot has made is not made again. Only its selected fits are."""
    repeat, splits = plan.protocol.searches(plan.splits)[number]
    if number < len(plan.inherited):
        selection: Selection = plan.inherited[number]
    else:
        selection = yield from tune(replace(plan.problem(splits, repeat), remembered=remembered))
    selected = [wanted._replace(final=True) for wanted in selection.fits]
    for fit in (yield selected):
        if fit.state == "declined":
            raise CellEnded(fit.reason, declined=True)
        if fit.state == "diverged":
            raise CellEnded(f"the fit on split {fit.split} diverged: {fit.reason}")
    return Search(
        splits=splits,
        repeat=repeat,
        trials=selection.trials,
        settings=selected[0].settings,
        finals=[plan.task(wanted, repeat).key for wanted in selected],
    )
