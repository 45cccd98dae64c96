"""Runs fits on Dask workers. Each task carries its graph and any model of the user's own."""

import ctypes
import logging
import math
import pickle
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import cloudpickle
from distributed import Client, Future, KilledWorker, wait

from harness.errors import InputError
from harness.fit.execute import checked_code, execute
from harness.fit.task import Outcome, Task
from harness.plugins.identity import source_files
from harness.workers.base import over_time

CONNECT_SECONDS = 10
# Seeds are global to a process, so a worker with several threads still runs one fit at a time.
_ONE_AT_A_TIME = threading.Lock()


class Cluster:
    def __init__(self, address: str, fit_seconds: float = math.inf) -> None:
        self.address, self.fit_seconds = address, fit_seconds
        # Dask logs a lost connection with tracebacks; `finished` says it in one line.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address!r} ({error}); start `dask scheduler` "
                "and give the address that it prints, as in tcp://HOST:8786"
            ) from None
        self._busy: dict[Future, Task] = {}
        self._holders: dict[str, list[str]] = {}  # of the fits that can go on, by key
        self.jobs = self._count_workers()
        if not self._client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)

    @property
    def running(self) -> int:
        return len(self._busy)

    def accepts(self, task: Task) -> bool:
        return True  # Dask queues it at the worker that holds it, or lets an idle one start afresh

    def submit(self, task: Task) -> None:
        holder = self._holders.pop(task.continues or task.key, None)
        place = {"workers": holder, "allow_other_workers": True} if holder else {}
        with warnings.catch_warnings(action="ignore"):  # Dask warns of any task over 10 MB
            future = self._client.submit(
                _execute, _pack(task), self.fit_seconds, pure=False, **place
            )
        self._busy[future] = task

    def finished(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        try:
            with suppress(TimeoutError), self._client.as_current():
                wait(list(self._busy), timeout, return_when="FIRST_COMPLETED")
            done = {future: _outcome(future) for future in self._busy if future.done()}
            for future in (future for future in done if done[future].can_go_on):
                (holder,) = self._client.who_has([future]).values()
                self._holders[self._busy[future].key] = list(holder)
            self.jobs = self._count_workers()
        except Exception:
            raise InputError(
                f"lost the Dask scheduler at {self.address}; finished fits are kept, so start it "
                "again and repeat the command"
            ) from None
        for future, outcome in done.items():
            yield self._busy.pop(future), outcome

    def close(self) -> None:
        self._client.close()

    def _count_workers(self) -> int:
        return max(1, len(self._client.nthreads()))


def _outcome(future: Future) -> Outcome:
    error = future.exception()
    if isinstance(error, KilledWorker):
        return Outcome(
            error="it killed several Dask workers, by a crash or for lack of memory; see their logs"
        )
    if error:
        return Outcome(error=f"{error!r}; install the same packages on every Dask worker")
    return future.result()


def _pack(task: Task) -> bytes:
    """Serialise a task. A user's plug-in travels as code, with the local modules that it uses."""
    if task.code.is_built_in:
        return pickle.dumps(task)
    loaded = checked_code(task.code)
    parts = [part for part in (loaded.model, loaded.encoding) if part]
    files = frozenset(file for part in parts for file in source_files(part)[1])
    code = replace(task.code, model=loaded.pair.model, encoding=loaded.pair.encoding)
    with loaded.active():
        modules = _modules_of(files)
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(replace(task, code=code))
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _modules_of(files: frozenset[Path]) -> list[ModuleType]:
    names = {path.name for path in files}  # resolving every module's path would be slow
    found = []
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if file.name in names and name == module.__name__ and file.resolve() in files:
            found.append(module)
    return found


class _OverTime(BaseException):
    pass


def _execute(packed: bytes, fit_seconds: float) -> Outcome:
    """The process is Dask's, so an overdue fit gets an exception, which compiled code holds up."""
    with _ONE_AT_A_TIME:
        task = pickle.loads(packed)
        target = (ctypes.c_ulong(threading.get_ident()), ctypes.py_object(_OverTime))
        interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
        timer = threading.Timer(min(fit_seconds, threading.TIMEOUT_MAX), interrupt, target)
        timer.daemon = True
        try:
            timer.start()
            return execute(task)
        except _OverTime:
            return over_time(task, fit_seconds)
        finally:
            timer.cancel()
