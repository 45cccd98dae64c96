"""What the scheduler needs of a place to run fits."""

from collections.abc import Iterator
from typing import Protocol

from harness.fit.task import Outcome, Task


class Workers(Protocol):
    """Somewhere to run fits, `jobs` at a time."""

    jobs: int

    @property
    def running(self) -> int: ...

    def submit(self, task: Task) -> None: ...

    def finished(self, timeout: float | None) -> Iterator[tuple[Task, Outcome]]:
        """Wait for at least one fit to end, or for `timeout` seconds."""

    def close(self) -> None: ...
