"""Worker processes, from joblib's loky. Each has its own executor, so a death costs one fit."""

import os
import signal
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager

from joblib.externals.loky import ProcessPoolExecutor

from harness.fit.execute import execute
from harness.fit.task import Outcome, Task
from harness.workers.orphans import die_with_parent

ATTEMPTS = 3
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # By default glibc returns large tensors to the system, and faults them in again every epoch.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}


def ignore_replaced_workers() -> None:
    """loky warns when it replaces a worker whose cached inputs have grown. No work is lost."""
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


class Pool:
    """Starts workers only when there is work, so a finished run resumes without any."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        ignore_replaced_workers()
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Outcome], tuple[ProcessPoolExecutor, Task, int]] = {}

    @property
    def running(self) -> int:
        return len(self._busy)

    def submit(self, task: Task, attempt: int = 1) -> None:
        fresh = not self._idle
        if fresh:
            self._idle.append(
                ProcessPoolExecutor(
                    1, initializer=die_with_parent, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
                )
            )
        executor = self._idle[-1]
        try:
            with _interrupts_ignored(fresh):
                future = executor.submit(execute, task)
        except BrokenExecutor as error:  # it was killed while idle
            future = Future()
            future.set_exception(error)
        self._busy[future] = (self._idle.pop(), task, attempt)

    def finished(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        for future in wait(self._busy, timeout, FIRST_COMPLETED).done:
            executor, task, attempt = self._busy.pop(future)
            error = future.exception()
            if isinstance(error, BrokenExecutor):
                executor.shutdown(kill_workers=True)
                if attempt < ATTEMPTS:
                    self.submit(task, attempt + 1)
                    continue
                hint = "if memory ran out, lower --jobs"
                yield task, Outcome(error=f"its worker process died {ATTEMPTS} times; {hint}")
            else:
                self._idle.append(executor)
                yield task, Outcome(error=repr(error)) if error else future.result()

    def close(self) -> None:
        for executor in [*self._idle, *(busy[0] for busy in self._busy.values())]:
            executor.shutdown(kill_workers=True)
        self._idle, self._busy = [], {}


@contextmanager
def _interrupts_ignored(starting: bool) -> Iterator[None]:
    """A process started here inherits the setting, so Ctrl-C is the parent's alone to handle."""
    if not starting or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
