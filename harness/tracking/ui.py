"""Serves a results folder's MLflow store on the loopback address."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from harness.errors import InputError, ResultsError
from harness.export.reports import write_reports
from harness.results.read import layout_of, load_results
from harness.results.store import FolderInUse, locked
from harness.tracking import mlflow_store
from harness.tracking.server import HOST
from harness.tracking.tracker import ENVIRONMENT, Tracker

USUAL_PORT = 5000
# Without job execution the server starts no pool of background processes.
SERVER_ENVIRONMENT = ENVIRONMENT | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}


def serve(folder: Path, port: int | None, warn: Callable[[str], None]) -> int:
    folder = layout_of(folder).folder.resolve()
    port = _free_port(port)
    experiment = bring_up_to_date(folder, warn)
    command = [sys.executable, "-m", "harness.tracking.server", str(folder), experiment, str(port)]
    # A PATH of Python alone keeps MLflow from probing for Docker and other tools.
    environment = os.environ | SERVER_ENVIRONMENT | {"PATH": str(Path(sys.executable).parent)}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = folder / "ui.log"
    with log.open("wb") as output:
        server = psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is None:
            page = f"#/experiments/{experiment}/runs?workflowType=machine_learning"
            print(f"http://{HOST}:{port}/{page}", flush=True)
            warn("Press Ctrl-C to stop.")
            server.wait()
        raise ResultsError(f"the MLflow server stopped; {log} says why")
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(server)


def bring_up_to_date(folder: Path, warn: Callable[[str], None]) -> str:
    """Return the experiment's id. A run in progress keeps the store up to date itself."""
    try:
        with locked(folder):
            results = load_results(folder)
            if not (folder / "tables").exists():
                write_reports(results)
            tracker = Tracker(folder, warn)
            tracker.log_results(results)
            tracker.close()
    except FolderInUse:
        pass
    if experiment := mlflow_store.experiment_id(folder):
        return experiment
    raise ResultsError(
        f"{folder / mlflow_store.FILE} is not ready; wait for the run or close the program that "
        "holds it, then try again"
    )


def _free_port(wanted: int | None) -> int:
    for port in (USUAL_PORT, 0) if wanted is None else (wanted,):
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"port {wanted} is taken or not allowed; choose another --port")


def _answers(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=2)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def _stop(server: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        family = [*server.children(recursive=True), server]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(family, timeout=5)[1]:
            process.kill()
