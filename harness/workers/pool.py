"""Worker processes, from joblib's loky. Each has its own executor, so a death costs one fit."""

import gc
import math
import os
import re
import signal
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import replace

from joblib.externals.loky import ProcessPoolExecutor

from harness.fit.execute import execute
from harness.fit.process import prepare_torch
from harness.fit.task import Outcome, Task
from harness.workers.base import over_time
from harness.workers.birth import begin

ATTEMPTS = 3
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


def ignore_replaced_workers() -> None:
    """loky warns when it replaces a worker whose cached inputs have grown. No work is lost."""
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


def _get_ready() -> None:
    prepare_torch()
    gc.freeze()
    gc.enable()


class _Worker:
    def __init__(self, device: str) -> None:
        self.device = device
        self.executor = ProcessPoolExecutor(
            1, initializer=begin, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
        )
        self.busy_since = math.inf  # the time that it takes to start is not a fit's
        with _interrupts_ignored():
            self._ready = self.executor.submit(_get_ready)

    def start(self, task: Task) -> Future[Outcome]:
        self._ready.add_done_callback(lambda _: setattr(self, "busy_since", time.monotonic()))
        try:
            return self.executor.submit(execute, replace(task, device=self.device))
        except BrokenExecutor as error:  # it was killed while idle
            future: Future[Outcome] = Future()
            future.set_exception(error)
            return future

    def kill(self) -> None:
        self.executor.shutdown(kill_workers=True)


class Pool:
    """Starts workers only when there is work, so a finished run resumes without any."""

    def __init__(
        self, jobs: int, fit_seconds: float = math.inf, devices: Sequence[str] = ("cpu",)
    ) -> None:
        self.jobs, self.fit_seconds, self.devices = jobs, fit_seconds, devices
        ignore_replaced_workers()
        self._idle: list[_Worker] = []
        self._busy: dict[Future[Outcome], tuple[_Worker, Task, int]] = {}

    @property
    def running(self) -> int:
        return len(self._busy)

    def submit(self, task: Task, attempt: int = 1) -> None:
        if not self._idle:
            in_use = [worker.device for worker, _, _ in self._busy.values()]
            self._idle.append(_Worker(min(self.devices, key=in_use.count)))
        future = self._idle[-1].start(task)
        self._busy[future] = (self._idle.pop(), task, attempt)

    def finished(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        if math.isfinite(self.fit_seconds):
            timeout = min(timeout or 1, 1)
        for future in wait(self._busy, timeout, FIRST_COMPLETED).done:
            worker, task, attempt = self._busy.pop(future)
            error = future.exception()
            if not isinstance(error, BrokenExecutor):
                self._idle.append(worker)
                yield task, Outcome(error=repr(error)) if error else future.result()
                continue
            worker.kill()
            if attempt < ATTEMPTS:
                self.submit(task, attempt + 1)
            else:
                yield (
                    task,
                    Outcome(error=_cause_of_death(error), out_of_memory="SIGKILL" in str(error)),
                )
        for future, (worker, task, _) in list(self._busy.items()):
            if time.monotonic() - worker.busy_since > self.fit_seconds and not future.done():
                del self._busy[future]
                worker.kill()
                yield task, over_time(task, self.fit_seconds)

    def close(self) -> None:
        for worker in [*self._idle, *(busy[0] for busy in self._busy.values())]:
            worker.kill()
        self._idle, self._busy = [], {}


def _cause_of_death(error: BaseException) -> str:
    named = re.search(r"(\w+)\((-?\d+)\)\}", str(error))  # as in {SIGSEGV(-11)} or {EXIT(3)}
    died = f"its worker process died {ATTEMPTS} times"
    if not named:
        return f"{died}; if memory ran out, lower --jobs"
    if named[1] == "SIGKILL":
        return f"{died}, of SIGKILL, which the system sends when memory runs out; lower --jobs"
    cause = f"of {named[1]}" if named[1].startswith("SIG") else f"with the exit status {named[2]}"
    return f"{died}, {cause}; look in the model's compiled code and its libraries"


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """A process started here inherits the setting, so Ctrl-C is the parent's alone to handle."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
