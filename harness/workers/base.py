"""What the scheduler needs of a place to run fits."""

from collections.abc import Iterator
from typing import Protocol

from harness.fit.task import Outcome, Task


def over_time(task: Task, limit: float) -> Outcome:
    cause = f"{task.title} ran past --max-fit-time, {limit:g} s"
    return Outcome(error=f"{cause}; raise it, or look for an endless loop")


class Workers(Protocol):
    """Somewhere to run fits, `jobs` at a time."""

    jobs: int

    @property
    def running(self) -> int: ...

    def accepts(self, task: Task) -> bool:
        """Say whether the task can start now. A paused fit waits for the worker that holds it."""

    def submit(self, task: Task) -> None: ...

    def finished(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        """Wait for at least one fit to end, or for `timeout` seconds."""

    def close(self) -> None: ...
