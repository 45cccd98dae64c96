"""Mirrors the records into MLflow. A fault here is reported and never costs a result."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness.results.read import CellResult, Results
from harness.results.records import Manifest, digest
from harness.tracking import mlflow_store
from harness.tracking.mlflow_store import EXPERIMENT

# A longer curve is thinned to about this many points. The records keep every epoch.
CURVE_POINTS = 100
NOT_CONTENT = {"versions", "hardware", "later_environments", "origin"}
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # No pooled connection, which would outlive a store that is replaced or moved.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
}


class Tracker:
    """Logs from one background thread, so that workers never wait for the store."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self.folder, self.warn = folder.resolve(), warn
        self.experiment = ""
        self._broken = False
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
        os.environ.update(ENVIRONMENT)
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        logging.getLogger("alembic").setLevel(logging.ERROR)
        self.client = MlflowClient(mlflow_store.prepare(self.folder, self.warn))
        experiment = self.client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            self.experiment = self.client.create_experiment(
                EXPERIMENT,
                mlflow_store.artifact_root(self.folder),
                {"mlflow.experimentKind": "custom_model_development"},
            )
            return
        self.experiment = experiment.experiment_id
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(self.experiment)

    def _log_cell(self, manifest: Manifest, result: CellResult) -> None:
        cell = result.cell
        if cell is None or result.state not in ("complete", "failed", "declined"):
            return
        content = digest(cell.model_dump(exclude=NOT_CONTENT))
        tags = {"cell": digest(cell.row, cell.dataset), "model": cell.row, "dataset": cell.dataset}
        if self._is_current(tags["cell"], content):
            return
        data = manifest.datasets[cell.dataset]
        parameters = {
            **(cell.searches[0].settings if len(cell.searches) == 1 else {}),
            **manifest.protocol.model_dump(),
            "trials": cell.trials,
            "splits": cell.splits,
            "metric": data.metric,
        }
        details = {
            "kind": "result",
            "state": result.state,
            "origin": cell.origin or "tuned here",
            "reason": cell.reason[-4000:],
            "data_hash": cell.data_hash,
            "model_source": cell.identity,
            "synthetic": str(data.synthetic),
            **{f"version.{library}": version for library, version in cell.versions.items()},
        }
        name = f"{cell.row} on {cell.dataset}"
        parent = self._start(name, tags | details, parameters, result.summary())
        self._log_children(result, tags | {"mlflow.parentRunId": parent})
        self.client.set_terminated(parent, "FAILED" if result.state == "failed" else "FINISHED")
        self.client.set_tag(parent, "content", content)  # last, as the mark of a whole entry

    def _log_children(self, result: CellResult, tags: dict[str, str]) -> None:
        fits = {(fit.repeat, fit.split): fit for fit in result.fits}
        for search in result.searches:
            suffix = "" if len(result.searches) == 1 else f", split {search.splits[0]}"
            for number, trial in enumerate(search.trials):
                metrics = {"splits_scored": float(len(trial.scores)), "seconds": trial.seconds}
                if trial.estimate is not None:
                    metrics["val_estimate"] = trial.estimate
                own = tags | {"kind": "trial", "state": trial.state}
                run = self._start(f"trial {number}{suffix}", own, trial.settings, metrics)
                self.client.set_terminated(run, "FAILED" if trial.state == "failed" else "FINISHED")
            for fit in filter(None, (fits.get((search.repeat, split)) for split in search.splits)):
                parameters = search.settings | {"split": fit.split, "seed": fit.seed}
                metrics = {"val": fit.val, "test": fit.test or 0.0, "seconds": fit.seconds}
                own = tags | {"kind": "final"}
                run = self._start(f"final, split {fit.split}", own, parameters, metrics, fit.curves)
                self.client.set_terminated(run)

    def _log_tables(self) -> None:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        files = ("results.csv", "settings.json", "report.html", "tables", "figures")
        runs = self.client.search_runs([self.experiment], "tags.cell = 'tables'")
        tags = {"cell": "tables", "kind": "tables"}
        run = runs[0].info.run_id if runs else self._start("tables", tags, {}, {})
        # Not through the client, which remembers where a run's artifacts were before a move.
        artifacts = get_artifact_repository(self.client.get_run(run).info.artifact_uri)
        for path in filter(Path.exists, (self.folder / name for name in files)):
            if path.is_dir():
                artifacts.log_artifacts(str(path), path.name)
            else:
                artifacts.log_artifact(str(path))
        self.client.set_terminated(run)

    def _is_current(self, cell: str, content: str) -> bool:
        """Outdated or half-written runs of the cell go to MLflow's bin."""
        search = f"tags.cell = '{cell}'"
        if self.client.search_runs([self.experiment], f"{search} and tags.content = '{content}'"):
            return True
        while runs := self.client.search_runs([self.experiment], search):
            for run in runs:
                self.client.delete_run(run.info.run_id)
        return False

    def _start(
        self,
        name: str,
        tags: dict[str, str],
        parameters: Mapping[str, Any],
        metrics: Mapping[str, float],
        curves: Mapping[str, list[float]] | None = None,
    ) -> str:
        from mlflow.entities import Metric, Param

        run = self.client.create_run(self.experiment, tags=tags, run_name=name).info.run_id
        now = int(1000 * time.time())
        points = [Metric(key, value, now, 0) for key, value in metrics.items()]
        for key, values in (curves or {}).items():
            epochs = range(len(values), 0, -(1 + len(values) // CURVE_POINTS))
            points += [Metric(f"curve/{key}", values[epoch - 1], now, epoch) for epoch in epochs]
        self.client.log_batch(run, points, [Param(key, str(v)) for key, v in parameters.items()])
        return run
