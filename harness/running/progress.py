"""The progress display: a live bar on a terminal, and a line for each cell everywhere."""

import time
from collections.abc import Sequence
from datetime import timedelta

from rich import progress as bars

from harness.output import console
from harness.results.records import Fit
from harness.running.time_left import Planned, TimeLeft

QUIET_SECONDS = 30


class Progress:
    def __init__(self, plans: Sequence[Planned], quiet: bool) -> None:
        self._left, self._seconds = TimeLeft(plans), 0.0
        self._cells, self._started = len(plans), time.monotonic()
        self._last_line = self._started
        # The seconds of each fit that was computed, or None if it was on disk.
        self._fits: dict[tuple[Planned, str], float | None] = {}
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
        reused = list(self._fits.values()).count(None)
        computed = len(self._fits) - reused
        self.say(f"{computed} fits computed, {reused} reused, in {self._elapsed()}")

    def say(self, message: str) -> None:
        self._console.print(message)
        self._last_line = time.monotonic()

    def fit_done(self, plan: Planned, key: str, computed: Fit | None) -> None:
        """Count a fit once, however often it pauses. `computed` is None for one from disk."""
        if (plan, key) not in self._fits:
            self._left.fits[plan] = max(self._left.fits[plan] - 1, 1)
        before = self._fits.setdefault((plan, key), None)
        if computed:
            seconds = max(computed.seconds - (before or 0), 0)
            self._fits[plan, key] = computed.seconds
            self._left.add(plan, seconds, fits=int(before is None))
            self._seconds += seconds
            self._bar.update(
                self._task,
                completed=self._seconds / (self._seconds + self._left.seconds() or 1),
                description=f"{plan.title}{self._time_left()}",
            )

    def still_running(self, titles: list[str]) -> None:
        """Print a line now and then to a log, which has no progress bar."""
        if self._bar.disable and titles and time.monotonic() - self._last_line >= QUIET_SECONDS:
            fits = len(self._fits)
            self.say(f"{self._elapsed()}: {fits} fits done; now {titles[0]}{self._time_left()}")

    def job_done(self, plan: Planned, state: str, reason: str = "") -> None:
        del self._left.fits[plan]
        position = f"[{self._cells - len(self._left.fits)}/{self._cells}]"
        self.say(f"{position} {plan.title}: {state}{self._time_left()}")
        if reason and reason not in self._shown:
            self._shown.add(reason)
            self.say(reason)

    def _elapsed(self) -> timedelta:
        return timedelta(seconds=round(time.monotonic() - self._started))

    def _time_left(self) -> str:
        if not self._seconds or not self._left.fits:
            return ""
        seconds = (time.monotonic() - self._started) * self._left.seconds() / self._seconds
        return f", about {timedelta(seconds=round(seconds))} left"
