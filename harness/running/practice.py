"""One practice on its way. Its fits are stored until it ends, so that it resumes after a kill."""

import shutil
from contextlib import suppress

from harness.errors import headline
from harness.files import write_atomically
from harness.fit.task import Outcome, Task
from harness.planning.practice import PracticePlan
from harness.results.practice import Practice
from harness.results.records import Fit
from harness.results.store import Store
from harness.running.job import Job, SearchRun
from harness.running.progress import Progress


class PracticeRun(Job):
    """A fault fails only that trial. The real fits report it, if they meet it too."""

    def __init__(self, plan: PracticePlan, progress: Progress) -> None:
        super().__init__(plan, Store(plan.files.paths[0].with_suffix("")), progress)
        self.plan, self._search, self._fault = plan, SearchRun(plan.steps()), ""
        progress.say(
            f"{plan.row.name} practises once on generated graphs, to earn its opening list: about "
            f"{plan.expected_fits} short fits"
        )
        self.advance(self._search)
        self._save_if_ended()

    def receive(self, task: Task, outcome: Outcome) -> None:
        failure = {"state": "declined", "reason": headline(outcome.error)}
        fit = outcome.fit or Fit(split=task.split, seed=task.seed).model_copy(update=failure)
        self._fault = self._fault or fit.reason
        self.store.save_fit(task.key, fit)
        self.hand_over(self._search, task, fit)
        self._save_if_ended()

    def _save_if_ended(self) -> None:
        if self._search.result is not None:
            self.ended = True
            first, *spares = self.plan.files.paths
            write_atomically(first, text := practice_json(self._search.result))
            # An empty result may come from a passing fault, so other folders try again.
            for path in spares if self._search.result.candidates else ():
                with suppress(OSError):  # the cache may be read-only
                    write_atomically(path, text)
            shutil.rmtree(self.store.layout.folder, ignore_errors=True)

    def report(self) -> None:
        self.progress.job_done(self.plan, "done")
        if not self._search.result.candidates:
            self.progress.say(
                f"warning: {self.plan.row.name} works on no practice graph ({self._fault}), so its "
                "searches open with a covering design"
            )


def practice_json(practice: Practice) -> str:
    """Give each candidate a line, so that the file reads well under version control."""
    return practice.model_dump_json().replace('{"settings"', '\n{"settings"') + "\n"
