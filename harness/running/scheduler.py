"""Feeds the jobs' fits to the workers, earliest job first."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.fit.task import Task
from harness.running.job import Job
from harness.running.progress import Progress
from harness.workers.base import Workers

# Seconds, after which workers that have joined a cluster are noticed.
LONGEST_WAIT = 5
# A fit is named once it has run this many seconds, and again each time that has grown fourfold.
SLOW_FIT = 120


class _Running(NamedTuple):
    job: Job
    task: Task
    since: float


def run_jobs(
    starts: Sequence[Callable[[], Job]], pool: Workers, progress: Progress, deadline: float
) -> bool:
    """Start each job once a worker is free. Return False if the deadline came first."""
    waiting = deque(starts)
    active: list[Job] = []
    running: dict[int, _Running] = {}
    patience: dict[Job, float] = defaultdict(lambda: SLOW_FIT)
    while waiting or active or pool.running:
        if (seconds_left := deadline - (now := time.monotonic())) <= 0:
            return False
        has_room = pool.running < pool.jobs
        if has_room and (ready := _next_task(active, pool)):
            job, task = ready
            running[id(task)] = _Running(job, task, now)
            pool.submit(task)
        elif waiting and has_room:
            active.append(waiting.popleft()())
        else:
            progress.still_running([each.task.title for each in running.values()])
            for task, outcome in pool.finished(min(seconds_left, LONGEST_WAIT)):
                running.pop(id(task)).job.receive(task, outcome)
            for job, task, since in running.values():
                if now - since > patience[job]:
                    patience[job] *= 4
                    progress.say(
                        f"warning: {task.title} has run for {now - since:.0f} s; if it is stuck, "
                        "repeat the command with --max-fit-time, which fails only that cell"
                    )
        for job in [job for job in active if job.ended]:
            active.remove(job)
            job.report()
    return True


def _next_task(jobs: list[Job], pool: Workers) -> tuple[Job, Task] | None:
    """Take the first task that can start from its job's queue."""
    for job in jobs:
        for place, task in enumerate(job.queue):
            if pool.accepts(task):
                del job.queue[place]
                return job, task
    return None
