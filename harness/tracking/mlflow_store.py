"""Keeps the MLflow SQLite file usable after a crash, damage, a move or an upgrade."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from urllib.parse import quote

FILE = "mlflow.db"
LOCK_SECONDS = 3
EXPERIMENT = "harness"
OUR_EXPERIMENT = f"SELECT experiment_id FROM experiments WHERE name = '{EXPERIMENT}'"


def uri(path: Path) -> str:
    return f"sqlite:///{quote(path.as_posix(), safe='/: ')}"


def artifact_root(folder: Path) -> str:
    return (folder / "artifacts").as_uri()


def prepare(folder: Path, warn: Callable[[str], None]) -> str:
    """Return the URI of a sound store. Raises sqlite3.OperationalError if it is locked."""
    path = folder / FILE
    if path.exists() and (fault := _repoint(path)):
        kept = path.replace(folder / f"{FILE}.replaced-{time.time_ns()}")
        warn(
            f"warning: {path} {fault}; keeping it as {kept.name} and rebuilding it from the records"
        )
    elif not path.exists() and (folder / "artifacts").exists():
        warn(f"warning: {path} is missing; rebuilding it from the records")
    if not path.exists():
        _create(path)
    return uri(path)


def experiment_id(folder: Path) -> str | None:
    """Return our experiment's id, or None while the store is missing, locked or being created."""
    address = f"{(folder / FILE).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, timeout=LOCK_SECONDS, uri=True)) as database:
            found = database.execute(OUR_EXPERIMENT).fetchone()
    except sqlite3.DatabaseError:
        return None
    return found and str(found[0])


def _create(path: Path) -> None:
    """Build under another name: a kill during MLflow's migrations leaves a file it cannot open."""
    from mlflow import MlflowClient

    for leftover in path.parent.glob(f".{FILE}.*.partial*"):
        leftover.unlink()
    for suffix in ("-journal", "-wal", "-shm"):
        path.with_name(FILE + suffix).unlink(missing_ok=True)
    partial = path.with_name(f".{FILE}.{time.time_ns()}.partial")
    MlflowClient(uri(partial)).search_experiments()
    partial.replace(path)


def _repoint(path: Path) -> str | None:
    """Aim artifact paths, which MLflow stores absolute, at this folder, or say what is wrong."""
    root = artifact_root(path.parent)
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_SECONDS)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                return "is damaged"
            if database.execute("SELECT version_num FROM alembic_version").fetchall() != [
                (_schema(),)
            ]:
                return "is from another version of MLflow"
            database.execute(
                f"UPDATE runs SET artifact_uri = ? || '/' || run_uuid || '/artifacts' "
                f"WHERE experiment_id IN ({OUR_EXPERIMENT})",
                (root,),
            )
            database.execute(
                "UPDATE experiments SET artifact_location = ? WHERE name = ?", (root, EXPERIMENT)
            )
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR"):
            return "is damaged"
        raise
    return None


@cache
def _schema() -> str | None:
    """The only schema that the installed MLflow opens."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    return ScriptDirectory(db_migrations.__path__[0]).get_current_head()
