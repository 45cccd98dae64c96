"""Runs fits on Dask workers. Each task carries its graph and any model of the user's own."""

import logging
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
from harness.fit.execute import checked_class, execute
from harness.fit.task import Outcome, Task
from harness.model import Model
from harness.plugins.builtin import builtin_modules
from harness.plugins.identity import local_files

CONNECT_SECONDS = 10
OUR_PACKAGES = ("harness", "heterpos")
# Seeds are global to a process, so a worker with several threads still runs one fit at a time.
_ONE_AT_A_TIME = threading.Lock()


class Cluster:
    def __init__(self, address: str) -> None:
        self.address = address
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
        self.jobs = self._count_workers()
        if not self._client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)

    @property
    def running(self) -> int:
        return len(self._busy)

    def submit(self, task: Task) -> None:
        with warnings.catch_warnings(action="ignore"):  # Dask warns of any task over 10 MB
            self._busy[self._client.submit(_execute, _pack(task), pure=False)] = task

    def finished(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        try:
            with suppress(TimeoutError), self._client.as_current():
                wait(list(self._busy), timeout, return_when="FIRST_COMPLETED")
            done = {future: _outcome(future) for future in self._busy if future.done()}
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
        return Outcome(error="it killed several Dask workers; give them more memory")
    if error:
        return Outcome(error=f"{error!r}; install the same packages on every Dask worker")
    return future.result()


def _pack(task: Task) -> bytes:
    """A user's model travels as code, together with the local modules that it uses."""
    if task.model in builtin_modules():
        return pickle.dumps(task)
    model = checked_class(task.model, task.identity)  # type: ignore[arg-type]
    modules = _local_modules(model)
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(replace(task, model=model))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _local_modules(model: type[Model]) -> list[ModuleType]:
    def file_of(module: ModuleType | None) -> str:
        return getattr(module, "__dict__", {}).get("__file__") or ""

    own = file_of(sys.modules.get(model.__module__))
    files = set(map(str, local_files(model, Path(own)))) if own.endswith(".py") else set()
    return [
        module
        for name, module in list(sys.modules.items())
        if file_of(module) in files and name == module.__name__
        if name.partition(".")[0] not in OUR_PACKAGES
    ]


def _execute(packed: bytes) -> Outcome:
    with _ONE_AT_A_TIME:
        return execute(pickle.loads(packed))
