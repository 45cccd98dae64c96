"""Feeds the cells' fits to the workers, earliest cell first."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

from harness.fit.task import Task
from harness.planning.cells import CellPlan
from harness.results.records import Cell
from harness.results.store import Store
from harness.running.cell import CellRun
from harness.running.progress import Progress
from harness.workers.base import Workers

# Seconds, after which workers that have joined a cluster are noticed.
LONGEST_WAIT = 5
# A fit is named once it has run this many seconds, and again each time that has grown fourfold.
SLOW_FIT = 120


class _Running(NamedTuple):
    cell: CellRun
    task: Task
    since: float


def run_cells(
    plans: list[CellPlan],
    store: Store,
    pool: Workers,
    progress: Progress,
    on_end: Callable[[Cell], None],
    deadline: float,
) -> bool:
    """False if the deadline, on the monotonic clock, came first."""
    waiting = deque(plans)
    active: list[CellRun] = []
    running: dict[int, _Running] = {}
    patience: dict[CellRun, float] = defaultdict(lambda: SLOW_FIT)
    while waiting or active or pool.running:
        if (seconds_left := deadline - (now := time.monotonic())) <= 0:
            return False
        ready = next((cell for cell in active if cell.queue), None)
        if ready and pool.running < pool.jobs:
            task = ready.queue.popleft()
            running[id(task)] = _Running(ready, task, now)
            pool.submit(task)
        elif waiting and pool.running < pool.jobs:
            active.append(CellRun(waiting.popleft(), store, progress))
        else:
            progress.still_running([each.task.title for each in running.values()])
            for task, outcome in pool.finished(min(seconds_left, LONGEST_WAIT)):
                running.pop(id(task)).cell.receive(task, outcome)
            for cell, task, since in running.values():
                if now - since > patience[cell]:
                    patience[cell] *= 4
                    progress.say(
                        f"warning: {task.title} has run for {now - since:.0f} s; if it is stuck, "
                        "repeat the command with --max-fit-time, which fails only that cell"
                    )
        for cell in [cell for cell in active if cell.ended]:
            active.remove(cell)
            progress.cell_done(cell.plan, cell.record)
            on_end(cell.record)
    return True
