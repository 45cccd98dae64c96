"""Worker processes, from joblib's loky. Each has its own executor, so a death costs one fit."""

import math
import os
import re
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

from harness.fit.execute import execute, preload
from harness.fit.task import Outcome, Task
from harness.workers.base import over_time
from harness.workers.startup import begin

ATTEMPTS = 3
# An import that takes longer is taken to hang, unless --max-fit-time allows more.
IMPORT_SECONDS = 90
SLOW_SECONDS = 10
Result = TypeVar("Result")
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


def ignore_replaced_workers() -> None:
    """Silence loky's warning when it replaces a worker whose cache has grown. No work is lost."""
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


class _Worker:
    def __init__(self, device: str = "cpu") -> None:
        self.device = device
        self.executor = ProcessPoolExecutor(
            1, initializer=begin, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
        )
        self.busy_since = math.inf
        with _interrupts_ignored():
            self.ready = self.executor.submit(int)

    def start(self, task: Task) -> Future[Outcome]:
        """The time that it takes to start, or to import a user's code, is not the fit's."""
        self.busy_since = time.monotonic() + IMPORT_SECONDS
        try:
            if not task.code.is_built_in:
                self.ready = self.executor.submit(preload, task.code, self.device)
            self.ready.add_done_callback(lambda _: setattr(self, "busy_since", time.monotonic()))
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
        # Fits that ran out of a shared card's memory. The first is tried again once it is alone.
        self._crowded_out: list[Task] = []
        self._holders: dict[str, _Worker] = {}  # of the fits that can go on, by key
        self._shared: set[int] = set()  # the ids of the tasks that have run beside another

    @property
    def running(self) -> int:
        """Count the busy workers. While a fit waits to be alone, or is, the pool counts as full."""
        return self.jobs if self._crowded_out else len(self._busy)

    def accepts(self, task: Task) -> bool:
        holder = self._holders.get(task.continues or task.key)
        return all(worker is not holder for worker, _, _ in self._busy.values())

    def submit(self, task: Task, attempt: int = 1) -> None:
        holder = self._holders.pop(task.continues or task.key, None)
        self._idle.sort(key=lambda worker: worker is holder)
        if not self._idle:
            in_use = [worker.device for worker, _, _ in self._busy.values()]
            self._idle.append(_Worker(min(self.devices, key=in_use.count)))
        future = self._idle[-1].start(task)
        self._busy[future] = (self._idle.pop(), task, attempt)
        if len(self._busy) > 1:
            self._shared |= {id(each) for _, each, _ in self._busy.values()}

    def finished(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        for task, outcome in self._ended(timeout):
            had_company = id(task) in self._shared
            self._shared.discard(id(task))
            if outcome.out_of_memory and had_company and self.devices[0] != "cpu":
                self._crowded_out.append(task)
            else:
                self._crowded_out = [each for each in self._crowded_out if each is not task]
                yield task, outcome
        if self._crowded_out and not self._busy:
            self.submit(self._crowded_out[0])

    def _ended(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        if math.isfinite(self.fit_seconds):
            timeout = min(timeout or 1, 1)
        for future in wait(self._busy, timeout, FIRST_COMPLETED).done:
            worker, task, attempt = self._busy.pop(future)
            error = future.exception()
            if not isinstance(error, BrokenExecutor):
                outcome = Outcome(error=repr(error)) if error else future.result()
                if outcome.error and worker.device != "cpu":
                    worker.kill()  # after a CUDA error, every later call in that process fails
                else:
                    self._idle.append(worker)
                if outcome.can_go_on:
                    self._holders[task.key] = worker
                yield task, outcome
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


class Died(Exception):
    pass


class Sandbox:
    """One worker for code that may crash or hang. It starts when it is first needed."""

    def __init__(self) -> None:
        self._worker: _Worker | None = None

    def call(
        self,
        seconds: float,
        if_slow: Callable[[], None],
        function: Callable[..., Result],
        *arguments: Any,
    ) -> Result:
        """Call the function in the sandbox. Raises Died or TimeoutError, or whatever it raises."""
        self._worker = self._worker or _Worker()
        try:
            self._worker.ready.result()
            future = self._worker.executor.submit(function, *arguments)
            if not wait([future], min(SLOW_SECONDS, seconds)).done:
                if_slow()
            return future.result(max(seconds - SLOW_SECONDS, 0))
        except BrokenExecutor as error:
            self.close()
            raise Died(_cause_of_death(error, "its process died")) from None
        except TimeoutError:
            self.close()
            raise

    def close(self) -> None:
        if self._worker:
            self._worker.kill()
        self._worker = None


def _cause_of_death(
    error: BaseException, died: str = f"its worker process died {ATTEMPTS} times"
) -> str:
    named = re.search(r"(\w+)\((-?\d+)\)\}", str(error))  # as in {SIGSEGV(-11)} or {EXIT(3)}
    if not named:
        return f"{died}; if memory ran out, lower --jobs"
    if named[1] == "SIGKILL":
        return f"{died}, of SIGKILL, which the system sends when memory runs out; lower --jobs"
    cause = f"of {named[1]}" if named[1].startswith("SIG") else f"with the exit status {named[2]}"
    return f"{died}, {cause}; look in the model's compiled code and its libraries"


@contextmanager
def _interrupts_ignored() -> Iterator[None]:
    """Ignore Ctrl-C, so that a process started here leaves it to the parent."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
