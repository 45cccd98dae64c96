"""Estimates a run's time and memory from a few epochs of each cell."""

from collections import deque
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

from harness.errors import headline
from harness.fit.task import Outcome
from harness.reports.table import Entry, Line, Table, counted, entries
from harness.runner.plan import CellPlan
from harness.runner.progress import expected_fits
from harness.workers.base import Workers

EPOCHS = 5
# How long a fit usually lasts, in units of its patience.
USUAL_PATIENCES = 4


def probe(plans: list[CellPlan], pool: Workers) -> Table:
    with closing(pool):
        outcomes = _try_each(plans, pool)
    table = Table("estimate", align="llrrrr", groups=[[]])
    table.header = entries("Dataset", "Model", "ms an epoch", "Fits", "Time", "Memory (MB)")
    total = 0.0
    for plan in plans:
        seconds, line = _estimate(table, plan, outcomes[plan])
        table.groups[0].append([*entries(plan.dataset.name, plan.row.name), *line])
        total += seconds
    jobs = counted(pool.jobs, "job")
    table.groups.append([entries("Total", f"with {jobs}", "", "", _clock(total / pool.jobs), "")])
    table.caption = (
        f"Estimates for a run from scratch, from {EPOCHS} epochs of each model's defaults. The "
        "search may choose larger or longer-lived models, so a cell can be several times off. "
        "Memory is that of one job."
    )
    return table


def _try_each(plans: list[CellPlan], pool: Workers) -> dict[CellPlan, Outcome]:
    outcomes = {plan: Outcome(error=plan.row.error) for plan in plans if plan.row.error}
    waiting = deque(plan for plan in plans if plan not in outcomes)
    owners: dict[int, CellPlan] = {}
    while waiting or pool.running:
        if waiting and pool.running < pool.jobs:
            plan = waiting.popleft()
            short = replace(plan, protocol=plan.protocol.model_copy(update={"max_epochs": EPOCHS}))
            task = short.task(plan.defaults, split=0, final=False)
            owners[id(task)] = plan
            pool.submit(task)
        else:
            outcomes |= {owners.pop(id(task)): outcome for task, outcome in pool.finished(None)}
    return outcomes


def _estimate(table: Table, plan: CellPlan, outcome: Outcome) -> tuple[float, Line]:
    fit = outcome.fit
    if fit is None or fit.state != "ok":
        reason = fit.reason if fit else headline(outcome.error)
        state = Entry(fit.state if fit else "failed", marks=table.mark(reason))
        return 0.0, [state, *entries("", "", "")]
    # The first epoch also computes inputs that all later fits share.
    epoch = (fit.seconds - outcome.first_epoch_seconds) / max(fit.epochs - 1, 1)
    fits = expected_fits(plan)
    warmup = max(fit.epochs - EPOCHS, 0)
    epochs = warmup + min(plan.protocol.max_epochs, USUAL_PATIENCES * plan.protocol.patience)
    each = epochs * epoch if fit.epochs else fit.seconds  # a method may have no epochs
    seconds = fit.setup_seconds + outcome.first_epoch_seconds + fits * each
    memory = f"{fit.peak_bytes / 1e6:.0f}"
    return seconds, entries(f"{1e3 * epoch:.1f}", f"{fits:.0f}", _clock(seconds), memory)


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
