"""The progress display: a live bar on a terminal, and a line for each cell everywhere."""

import time
from collections import Counter
from datetime import timedelta

from rich import progress as bars

from harness.output import console
from harness.planning.cells import CellPlan
from harness.results.records import Cell, Fit
from harness.running.time_left import TimeLeft

QUIET_SECONDS = 30


class Progress:
    def __init__(self, plans: list[CellPlan], quiet: bool) -> None:
        self._left, self._seconds = TimeLeft(plans), 0.0
        self._cells, self._started = len(plans), time.monotonic()
        self._last_line = self._started
        self._counts: Counter[bool] = Counter()
        self._shown: set[str] = set()
        self._console = console(quiet)
        self._bar = bars.Progress(
            bars.BarColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=quiet or not self._console.is_terminal,
        )
        self._task = self._bar.add_task("starting", total=1.0)

    def __enter__(self) -> "Progress":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        computed, reused = self._counts[True], self._counts[False]
        self.say(f"{computed} fits computed, {reused} reused, in {self._elapsed()}")

    def say(self, message: str) -> None:
        self._console.print(message)
        self._last_line = time.monotonic()

    def fit_done(self, plan: CellPlan, computed: Fit | None) -> None:
        """`computed` is None for a fit that was on disk."""
        self._counts[computed is not None] += 1
        self._left.fits[plan] = max(self._left.fits[plan] - 1, 1)
        if computed:
            self._left.add(plan, computed.seconds)
            self._seconds += computed.seconds
            self._bar.update(
                self._task,
                completed=self._seconds / (self._seconds + self._left.seconds() or 1),
                description=f"{plan.row.name} on {plan.dataset.name}{self._time_left()}",
            )

    def still_running(self, titles: list[str]) -> None:
        """A log has no bar, so it gets a line now and then."""
        if self._bar.disable and titles and time.monotonic() - self._last_line >= QUIET_SECONDS:
            fits = self._counts.total()
            self.say(f"{self._elapsed()}: {fits} fits done; now {titles[0]}{self._time_left()}")

    def cell_done(self, plan: CellPlan, cell: Cell) -> None:
        del self._left.fits[plan]
        state = "done" if cell.state == "ok" else cell.state
        position = f"[{self._cells - len(self._left.fits)}/{self._cells}]"
        self.say(f"{position} {cell.row} on {cell.dataset}: {state}{self._time_left()}")
        if cell.reason and cell.reason not in self._shown:
            self._shown.add(cell.reason)
            self.say(cell.reason)

    def _elapsed(self) -> timedelta:
        return timedelta(seconds=round(time.monotonic() - self._started))

    def _time_left(self) -> str:
        if not self._seconds or not self._left.fits:
            return ""
        seconds = (time.monotonic() - self._started) * self._left.seconds() / self._seconds
        return f", about {timedelta(seconds=round(seconds))} left"
