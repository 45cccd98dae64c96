"""Feeds the cells' fits to the workers, earliest cell first."""

import time
from collections import deque
from collections.abc import Callable

from harness.results.records import Cell
from harness.results.store import Store
from harness.runner.cell import CellRun
from harness.runner.plan import CellPlan
from harness.runner.progress import Progress
from harness.workers.base import Workers

# Seconds, after which workers that have joined a cluster are noticed.
LONGEST_WAIT = 5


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
    owners: dict[int, CellRun] = {}
    while waiting or active or pool.running:
        if (seconds_left := deadline - time.monotonic()) <= 0:
            return False
        ready = next((cell for cell in active if cell.queue), None)
        if ready and pool.running < pool.jobs:
            task = ready.queue.popleft()
            owners[id(task)] = ready
            pool.submit(task)
        elif waiting and pool.running < pool.jobs:
            active.append(CellRun(waiting.popleft(), store, progress))
        else:
            for task, outcome in pool.finished(min(seconds_left, LONGEST_WAIT)):
                owners.pop(id(task)).receive(task, outcome)
        for cell in [cell for cell in active if cell.ended]:
            active.remove(cell)
            progress.cell_done(cell.plan, cell.record)
            on_end(cell.record)
    return True
