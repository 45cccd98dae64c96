"""Writes a results folder. Only the parent process does, and only one run at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from harness.errors import ResultsError
from harness.files import write_atomically
from harness.results.layout import REPORTS, Layout, read_manifest, read_record
from harness.results.records import (
    Cell,
    Fit,
    Manifest,
    Names,
    Record,
    RowInfo,
    Sources,
    digest,
)

OUR_NAMES = (*REPORTS, "run.json", "splits", "predictions", "subset", "mlflow.db", "ui.log")


class FolderInUse(ResultsError):
    pass


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system drops this lock with its process, so a killed run never leaves one behind."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise FolderInUse(
            f"another run is using {folder}; wait for it to end, or choose another --out"
        ) from None
    try:
        yield
    finally:
        lock.release()


class Store:
    def __init__(self, folder: Path) -> None:
        self.layout = Layout(folder)
        self.damaged: list[Path] = []

    def begin(self, manifest: Manifest) -> Manifest:
        """Add this run's rows and columns to those that the folder already has."""
        if earlier := read_manifest(self.layout, self.damaged):
            if changes := earlier.differences(manifest):
                raise ResultsError(
                    f"{self.layout.folder} holds results of another protocol "
                    f"({'; '.join(changes)}); choose another --out, or use that protocol"
                )
            manifest = manifest.after(earlier)
        elif not self.layout.records.exists():
            self._refuse_to_overwrite()
        else:  # without their manifest, nothing says which protocol old cells followed
            for path in self.layout.records.glob("cells/*.json"):
                path.unlink()
        for path in reversed(self.layout.manifests):  # records/ first: it marks the folder as ours
            self._write(path, manifest)
        return manifest

    def save_names(self, dataset: str, names: Names) -> None:
        self._write(self.layout.names(dataset), names)

    def add_sources(self, files: dict[str, str]) -> None:
        if files:
            earlier = read_record(Sources, self.layout.sources, self.damaged) or Sources()
            self._write(self.layout.sources, Sources(files=earlier.files | files))

    def _refuse_to_overwrite(self) -> None:
        for path in (self.layout.folder / name for name in OUR_NAMES):
            if path.exists() and not (path.is_dir() and not any(path.iterdir())):
                raise ResultsError(
                    f"{path} is not from a run, and a run would overwrite it; choose another --out"
                )

    def stored_fit(self, key: str) -> Fit | None:
        return read_record(Fit, self.layout.fit(key), self.damaged)

    def stored_predictions(self, key: str) -> np.ndarray | None:
        try:
            return np.load(path := self.layout.predictions(key))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, EOFError):
            self.damaged.append(path)
            return None

    def save_fit(self, key: str, fit: Fit, predictions: np.ndarray | None = None) -> None:
        stored = read_record(Fit, self.layout.fit(key), [])
        is_selected = stored and stored.test is not None and fit.test is None
        if is_selected or (stored and fit.paused_at and stored.has_reached(fit.paused_at)):
            return  # another row made the same fit meanwhile, and has taken it further
        if predictions is not None:
            content = io.BytesIO()
            np.save(content, predictions)
            write_atomically(self.layout.predictions(key), content.getvalue())
        if fit.state not in ("declined", "out of memory"):  # a larger machine may manage it
            self._write(self.layout.fit(key), fit)

    def save_weights(self, key: str, weights: bytes, place: Path, preparation: Record) -> None:
        """Store weights, with the preparation of the columns, which several fits share."""
        content = preparation.model_dump_json().encode()
        if not place.exists() or place.read_bytes() != content:
            write_atomically(place, content)
        write_atomically(self.layout.weights(key), weights)

    def save_copied_cell(self, cell: Cell, fits: list[Fit]) -> None:
        """Store a snapshot's cell.

        Its fits get keys of their own, which no later repeat can ask for.
        """
        keys = {}
        for fit in fits:
            key = keys[fit.repeat, fit.split] = digest("copied", cell.row, fit.model_dump())
            if read_record(Fit, self.layout.fit(key), self.damaged) != fit:
                self._write(self.layout.fit(key), fit)
        searches = [
            search.model_copy(update={"finals": [keys[search.repeat, s] for s in search.splits]})
            for search in cell.searches
        ]
        changes = {"searches": searches, "origin": "copied"}
        self.save_cell(cell.model_copy(update=changes))

    def known_rows(self) -> dict[str, RowInfo]:
        earlier = read_manifest(self.layout, [])
        return earlier.rows if earlier else {}

    def stored_cell(self, row: str, dataset: str) -> Cell | None:
        return read_record(Cell, self.layout.cell(row, dataset), self.damaged)

    def save_cell(self, cell: Cell) -> None:
        self._write(self.layout.cell(cell.row, cell.dataset), cell)

    @staticmethod
    def _write(path: Path, record: Record) -> None:
        write_atomically(path, record.model_dump_json() + "\n")
