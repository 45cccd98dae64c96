"""Estimates a run's time and memory from a few epochs of each cell."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from statistics import fmean

from harness.errors import headline
from harness.fit.task import Outcome, Task
from harness.model.space import Settings
from harness.planning.cells import CellPlan
from harness.planning.plan import Plan
from harness.reports.table import Entry, Line, Table, counted, entries
from harness.running.time_left import Planned, TimeLeft
from harness.search.problem import FitRequest
from harness.search.proposer import opening
from harness.study.protocol import Protocol
from harness.workers.base import Workers

EPOCHS = 5
DRAWS = 2
SECONDS_A_LINE = 10
# How long a fit usually lasts, in units of its patience.
USUAL_PATIENCES = 2


def estimate(run: Plan, say: Callable[[str], None]) -> Table:
    # One of a practice's graphs stands for all of them.
    cells: dict[Planned, CellPlan] = {each: each.cells[0] for each in run.practices}
    cells |= {each: each for each in run.cells}
    with closing(pool := run.machine.workers()):
        outcomes = short_fits(list(cells.values()), pool, say)
    table = Table("estimate", align="llrrrr", groups=[[]])
    table.header = entries("Dataset", "Model", "ms an epoch", "Fits", "Time", "Memory (MB)")
    left = TimeLeft(cells)
    for plan, cell in cells.items():
        names = entries(cell.dataset.name if plan is cell else "practice, once", plan.row.name)
        table.groups[0].append([*names, *_line(table, plan, cell.protocol, outcomes[cell], left)])
    total = left.seconds()
    jobs = counted(pool.jobs, "job")
    table.groups.append([entries("Total", f"with {jobs}", "", "", _clock(total / pool.jobs), "")])
    table.caption = (
        f"Estimates for a run from scratch, from {EPOCHS} epochs of each model's defaults and of "
        f"{DRAWS} settings that its search could try. A single cell can be several times off. "
        "Memory is that of one job."
    )
    return table


def _settings_to_try(plan: CellPlan) -> list[Settings]:
    """The defaults first, and then the trials that would follow them."""
    if not plan.searches_to_make:
        return [plan.defaults]
    return [trial.settings for trial in opening(plan.problem([0]))[: 1 + DRAWS]]


def short_fits(
    plans: list[CellPlan], pool: Workers, say: Callable[[str], None]
) -> dict[CellPlan, list[Outcome]]:
    tasks: dict[CellPlan, list[Task]] = {}
    for plan in plans:
        short = replace(plan, protocol=plan.protocol.model_copy(update={"max_epochs": EPOCHS}))
        wanted = [] if plan.row.error else _settings_to_try(plan)
        # Most trials do not beat the leader, and so make no predictions.
        to_beat = math.inf if plan.searches_to_make else None
        tasks[plan] = [
            short.task(FitRequest(settings, 0, to_beat=to_beat, final=not to_beat))
            for settings in wanted
        ]
    waiting = deque(chain.from_iterable(tasks.values()))
    outcomes: dict[int, Outcome] = {}
    total, last_line = len(waiting), time.monotonic()
    say(f"Timing {counted(total, 'short fit')}.")
    while waiting or pool.running:
        if waiting and pool.running < pool.jobs:
            pool.submit(waiting.popleft())
        else:
            outcomes |= {id(task): outcome for task, outcome in pool.finished(SECONDS_A_LINE)}
        if time.monotonic() - last_line >= SECONDS_A_LINE:
            say(f"{len(outcomes)} of {total} short fits done")
            last_line = time.monotonic()
    return {
        plan: [outcomes[id(task)] for task in tasks[plan]] or [Outcome(error=plan.row.error)]
        for plan in plans
    }


def _line(
    table: Table, plan: Planned, rule: Protocol, outcomes: list[Outcome], left: TimeLeft
) -> Line:
    if (fit := outcomes[0].fit) is None or fit.state != "ok":
        reason = fit.reason if fit else headline(outcomes[0].error)
        state = Entry(fit.state if fit else "failed", marks=table.mark(reason))
        del left.fits[plan]
        return [state, *entries("", "", "")]
    tried = [(o.fit, o.first_epoch_seconds) for o in outcomes if o.fit and o.fit.state == "ok"]
    epoch = fmean(seconds_an_epoch(o) for o in outcomes if o.fit and o.fit.state == "ok")
    warmup = max(fit.epochs - EPOCHS, 0)
    epochs = warmup + min(rule.max_epochs, USUAL_PATIENCES * rule.patience)
    each = epochs * epoch if fit.epochs else epoch  # a method may have no epochs
    fits = left.fits[plan]
    left.add(plan, each * fits + max(fit.setup_seconds + first for fit, first in tried), fits)
    memory = f"{peak / 1e6:.0f}" if (peak := max(fit.peak_bytes for fit, _ in tried)) else ""
    return entries(f"{1e3 * epoch:.1f}", str(fits), _clock(left.of(plan)), memory)


def seconds_an_epoch(outcome: Outcome) -> float:
    """The first also computes inputs that all later fits share."""
    assert outcome.fit is not None
    return (outcome.fit.seconds - outcome.first_epoch_seconds) / max(outcome.fit.epochs - 1, 1)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
