"""One run, from a request to the tables."""

import math
import os
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import decode_source
from pathlib import Path
from threading import current_thread, main_thread
from typing import NamedTuple

from harness.data.own.splits import splits_csv
from harness.errors import Terminated
from harness.export.reports import write_reports
from harness.files import portable, remove_leftovers, text_of
from harness.fit.process import one_thread
from harness.owned_files import require_unedited, write_owned
from harness.planning.join import copy_cells
from harness.planning.plan import Plan, plan_request
from harness.results.nodes import save_nodes
from harness.results.read import CellResult, Results, load_results, read_cell
from harness.results.records import Cell, Manifest, Names
from harness.results.snapshot import Snapshot
from harness.results.store import Store, locked
from harness.running.cell import CellRun
from harness.running.manifest import manifest_of, nodes_of
from harness.running.practice import PracticeRun
from harness.running.progress import Progress
from harness.running.scheduler import run_jobs
from harness.study.request import Request
from harness.tracking.tracker import Tracker
from harness.workers.base import Workers


class Finished(NamedTuple):
    results: Results  # everything in the folder
    asked: list[CellResult]
    snapshot: Snapshot | None


def run_request(request: Request) -> Finished:
    deadline = time.monotonic() + (request.max_time or math.inf)
    return run_plan(plan_request(request), deadline)


def run_plan(plan: Plan, deadline: float = math.inf) -> Finished:
    """Carry out the plan, until the deadline on the monotonic clock."""
    folder = plan.resolved.folder
    require_unedited(folder)
    with closing(plan.machine.workers()) as workers:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            remove_leftovers(folder)
            store = Store(folder)
            manifest = _begin(plan, store)
            with _terminated_as_by_ctrl_c():
                results = _drive(plan, manifest, store, workers, deadline)
    asked = {(cell.row.name, cell.dataset.name) for cell in plan.cells}
    cells_asked = [cell for key, cell in results.cells.items() if key in asked]
    return Finished(results, cells_asked, plan.resolved.snapshot)


@contextmanager
def _terminated_as_by_ctrl_c() -> Iterator[None]:
    """Treat a batch scheduler's SIGTERM as Ctrl-C, unless the program has a handler of its own."""

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it may be sent to the job and to each task
        raise Terminated

    ours = current_thread() is main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _begin(plan: Plan, store: Store) -> Manifest:
    manifest, snapshot = manifest_of(plan), plan.resolved.snapshot
    if snapshot:  # its rows come first
        rows = snapshot.manifest.rows | store.known_rows() | manifest.rows
        manifest = store.begin(manifest.model_copy(update={"rows": rows}))
        copy_cells(snapshot, plan.cells, store)
    else:
        manifest = store.begin(manifest)
    store.add_sources(_sources(plan))
    for dataset in plan.datasets:
        store.save_names(dataset.name, Names(nodes=dataset.ids, classes=dataset.target.names))
        save_nodes(store.layout, dataset.hash, nodes_of(dataset))
        if dataset.split_scheme and not dataset.synthetic:
            path = store.layout.splits(dataset.name)
            write_owned(path.parent, {path.name: splits_csv(dataset)}, from_older_release=True)
    return manifest


def _sources(plan: Plan) -> dict[str, str]:
    """Read the user's suite and code now, so that a later share holds the very text that ran."""
    files = {name: path for cell in plan.cells for name, path in cell.row.files.items()}
    texts = {name: decode_source(path.read_bytes()) for name, path in files.items()}
    for metric in (dataset.scorer for dataset in plan.datasets if dataset.scorer.code):
        texts[metric.name.rpartition(":")[0]] = metric.code
    suites = plan.resolved.suite.files
    for path in suites:
        name = portable(Path(os.path.relpath(path, suites[0].parent)))
        texts[name.as_posix()] = text_of(path.read_bytes())
    return texts


def _drive(
    plan: Plan, manifest: Manifest, store: Store, workers: Workers, deadline: float
) -> Results:
    request, folder = plan.request, plan.resolved.folder
    progress = Progress([*plan.practices, *plan.cells], request.quiet)
    tracker = Tracker(folder, progress.say) if request.track else None

    def track_cell(cell: Cell) -> None:
        if tracker:
            result = read_cell(store.layout, manifest, cell.row, cell.dataset, [])
            tracker.log_cell(manifest, result)

    practices = [partial(PracticeRun, each, progress) for each in plan.practices]
    cells = [partial(CellRun, each, store, progress, track_cell) for each in plan.cells]
    try:
        # The workers hold every core, so more threads here would only spin. They close early, to
        # free memory for the reports.
        with progress, closing(workers), one_thread():
            if not all(run_jobs(jobs, workers, progress, deadline) for jobs in (practices, cells)):
                progress.say("Time is up. Finished fits are kept; the same command resumes.")
        for path in store.damaged:
            progress.say(f"warning: {path} was damaged, and has been made again")
        results = load_results(folder)
        write_reports(results, with_figures=request.with_figures)
        if tracker:
            tracker.log_results(results)
            tracker.close()
    except KeyboardInterrupt:
        write_reports(load_results(folder), with_figures=False)
        raise
    finally:
        if tracker:
            tracker.close(abandon=True)
    return results
