"""The fits that a cell asks for, in order: each search, and then its final fits.

Like a strategy, these are generators that are sent the fits that they yield. An empty request
means that the cell is waiting for another.
"""

from dataclasses import replace

from harness.model.space import Settings, within
from harness.results.records import Fit, Search, Winner
from harness.runner.held_out import majority_score
from harness.runner.plan import CellPlan
from harness.runner.winners import MOST_SHARED, WinnerBoard
from harness.search.joint import challenge
from harness.search.problem import CellEnded, Steps, WantedFit
from harness.search.stalls import RESTARTS, stall_limit


def choose(
    plan: CellPlan, number: int, remembered: list[Settings], board: WinnerBoard
) -> Steps[Search]:
    """The cell's search of that `number`, with its settings chosen and no final fit made yet."""
    repeat, splits = plan.protocol.searches(plan.splits)[number]
    search = Search(splits=splits, repeat=repeat, trials=[], settings={}, finals=[])
    if number < len(plan.inherited):
        theirs = plan.inherited[number]
        search.settings = plan.defaults | theirs.settings  # it may not have known every setting
        search.own_winner, search.shared_with = theirs.own_winner, theirs.shared_with
        board.post(plan, number, search.own_winner)
    else:
        problem = replace(plan.problem(splits, repeat), remembered=remembered)
        search.settings, search.trials = yield from plan.rules.strategy()(problem)
        if search.trials and plan.rules.shares_winners:
            best = max(trial.estimate or 0 for trial in search.trials)
            search.own_winner = Winner(row=plan.row.name, settings=search.settings, score=best)
        board.post(plan, number, search.own_winner)
        if search.own_winner:
            while (others := board.others(plan, number)) is None:
                yield []
            search.shared_with = sorted(winner.row for winner in others)
            offered = [
                search.settings | within(plan.space, winner.settings)
                for winner in others[:MOST_SHARED]
            ]
            search.settings = yield from challenge(problem, search.trials, search.settings, offered)
    search.finals = [_final_key(plan, search, split, restart=0) for split in splits]
    return search


def final_fits(plan: CellPlan, search: Search) -> Steps[None]:
    """A fit that stalls is started again, and the start with the best validation score is kept."""
    fits = yield [WantedFit(search.settings, split, final=True) for split in search.splits]
    _require_scores(fits)
    if not plan.rules.restarts_stalled_fits:
        return
    in_trials = [s for t in search.trials if t.settings == search.settings for s in t.scores]
    usual = [*in_trials, *(fit.val for fit in fits)]
    for position, kept in enumerate(fits):
        split = kept.split
        train, val, _ = plan.dataset.splits[split]
        limit = stall_limit(usual, majority_score(plan.dataset, train, val), len(val))
        if kept.val >= limit:
            continue
        search.stalled.append(split)
        for restart in range(1, RESTARTS + 1):
            (again,) = yield [WantedFit(search.settings, split, final=True, restart=restart)]
            if again.state == "ok" and again.val > kept.val:
                kept, search.finals[position] = again, _final_key(plan, search, split, restart)
            if kept.val >= limit:
                break
        else:
            search.still_stalled.append(split)


def _final_key(plan: CellPlan, search: Search, split: int, restart: int) -> str:
    return plan.task(search.settings, split, True, restart=restart, repeat=search.repeat).key


def _require_scores(fits: list[Fit]) -> None:
    for fit in fits:
        if fit.state == "declined":
            raise CellEnded(fit.reason, declined=True)
        if fit.state == "diverged":
            raise CellEnded(f"the final fit on split {fit.split} diverged: {fit.reason}")
