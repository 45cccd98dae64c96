"""Mirrors the records into MLflow. A fault here is reported and never costs a result."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from harness.escape import markdown
from harness.results.layout import REPORTS
from harness.results.read import CellResult, Results
from harness.results.records import Manifest, digest
from harness.tracking import mlflow_store
from harness.tracking.mlflow_store import EXPERIMENT
from harness.tracking.runs import STATUS, Run, runs_of

# Raise it when runs are logged differently, so that existing stores are brought up to date.
VIEW_REVISION = 5
NOT_CONTENT = {"versions", "hardware", "later_environments", "origin"}
TABLES = Run("tables", {"kind": "tables"})
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # No pooled connection, which would outlive a store that is replaced or moved.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
}
LOGGERS = ("mlflow", "alembic")


@contextmanager
def _environment() -> Iterator[None]:
    """The caller of `harness.run` may use MLflow too, and gets its own settings back."""
    outer = {name: os.environ.get(name) for name in ENVIRONMENT}
    os.environ.update(ENVIRONMENT)
    try:
        yield
    finally:
        for name, value in outer.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


class Tracker:
    """Logs from one background thread, so that workers never wait for the store."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self.folder, self.warn = folder.resolve(), warn
        self.experiment = ""
        self._broken = False
        self._outer = ExitStack()
        self._outer.enter_context(_environment())
        self._thread = ThreadPoolExecutor(1)
        self._later(self._open)

    def log_cell(self, manifest: Manifest, result: CellResult) -> None:
        self._later(self._log_cell, manifest, result)

    def log_results(self, results: Results) -> None:
        for result in results.cells.values():
            self.log_cell(results.manifest, result)
        self._later(self._log_tables)

    def close(self, abandon: bool = False) -> bool:
        """Wait for the logging to end. True if the store is up to date."""
        self._thread.shutdown(cancel_futures=abandon)
        self._outer.close()
        return not self._broken

    def _later(self, action: Callable[..., None], *arguments: Any) -> None:
        def guarded() -> None:
            try:
                if not self._broken:
                    action(*arguments)
            except Exception as error:
                self._broken = True
                cause = (str(error) or repr(error)).splitlines()[0]
                self.warn(
                    f"warning: cannot write to {self.folder / mlflow_store.FILE}: {cause}. "
                    "No result is lost. Close what holds the store, or free disk space; the next "
                    "`run` or `ui` then brings it up to date from the records."
                )

        self._thread.submit(guarded)

    def _open(self) -> None:
        from mlflow import MlflowClient

        for name in LOGGERS:  # only now, since importing MLflow sets them
            logger = logging.getLogger(name)
            self._outer.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        self.client = MlflowClient(mlflow_store.prepare(self.folder, self.warn))
        experiment = self.client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            self.experiment = self.client.create_experiment(
                EXPERIMENT,
                mlflow_store.artifact_root(self.folder),
                {"mlflow.experimentKind": "custom_model_development"},
            )
        else:
            self.experiment = experiment.experiment_id
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(self.experiment)
        # The page shows it as the description, under the name that all our experiments have.
        self.client.set_experiment_tag(
            self.experiment, "mlflow.note.content", markdown(self.folder.name)
        )

    def _log_cell(self, manifest: Manifest, result: CellResult) -> None:
        cell = result.cell
        name = digest(result.row, result.dataset)
        if cell is None or result.state not in ("complete", "failed", "declined"):
            self._remove(name)  # an earlier score would be ranked, though no table shows it
            return
        content = digest(VIEW_REVISION, cell.model_dump(exclude=NOT_CONTENT))
        tags = {"cell": name, "model": cell.row, "dataset": cell.dataset}
        if self._is_current(tags["cell"], content):
            return
        run, children = runs_of(manifest, result)
        parent = self._log(run, tags)
        self._log_dataset(parent, cell.dataset, cell.data_hash)
        for child in reversed(children):  # MLflow lists the latest first
            self._log(child, tags | {"mlflow.parentRunId": parent})
        self.client.set_tag(parent, "content", content)  # last, as the mark of a whole entry

    def _log_dataset(self, run: str, name: str, data_hash: str) -> None:
        from mlflow.entities import Dataset, DatasetInput

        self.client.log_inputs(run, [DatasetInput(Dataset(name, data_hash[:8], "code", "{}"), [])])

    def _log_tables(self) -> None:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        runs = self.client.search_runs([self.experiment], "tags.cell = 'tables'")
        run = runs[0].info.run_id if runs else self._log(TABLES, {"cell": "tables"})
        # Not through the client, which remembers where a run's artifacts were before a move.
        artifacts = get_artifact_repository(self.client.get_run(run).info.artifact_uri)
        for path in filter(Path.exists, (self.folder / name for name in REPORTS)):
            if path.is_dir():
                artifacts.log_artifacts(str(path), path.name)
            else:
                artifacts.log_artifact(str(path))

    def _is_current(self, cell: str, content: str) -> bool:
        """Say whether the cell is logged as it is now. If not, move its runs to MLflow's bin."""
        search = f"tags.cell = '{cell}'"
        if self.client.search_runs([self.experiment], f"{search} and tags.content = '{content}'"):
            return True
        self._remove(cell)
        return False

    def _remove(self, cell: str) -> None:
        while runs := self.client.search_runs([self.experiment], f"tags.cell = '{cell}'"):
            for run in runs:
                self.client.delete_run(run.info.run_id)

    def _log(self, run: Run, tags: dict[str, str]) -> str:
        from mlflow.entities import Metric, Param

        now = int(1000 * time.time())
        created = self.client.create_run(self.experiment, now, tags | run.tags, run.name)
        points = [Metric(key, value, now, 0) for key, value in run.metrics.items()]
        for key, curve in run.curves.items():
            points += [Metric(f"curve/{key}", value, now, epoch) for epoch, value in curve.items()]
        parameters = [Param(key, str(value)) for key, value in run.parameters.items()]
        self.client.log_batch(run_id := created.info.run_id, points, parameters)
        status = STATUS.get(run.state, "FINISHED")
        self.client.set_terminated(run_id, status, now + round(1000 * run.seconds))
        return run_id
