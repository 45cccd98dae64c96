"""Writes a results folder. Only the parent process does, and only one run at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from harness.data.dataset import Dataset
from harness.data.own.splits import splits_csv
from harness.files import write_atomically
from harness.running.metrics import score
from harness.running.worker import Outcome, Task
from reports.errors import ResultsError
from reports.records import (
    Cell,
    Fit,
    Layout,
    Manifest,
    Names,
    Record,
    RowInfo,
    read_manifest,
    read_record,
)

OUR_NAMES = ("run.json", "results.csv", "settings.json", "report.html", "tables", "figures")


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

    def begin(self, manifest: Manifest, datasets: list[Dataset]) -> Manifest:
        """Add this run's rows and columns to those that the folder already has."""
        if earlier := read_manifest(self.layout, self.damaged):
            before, now = earlier.protocol.model_dump(), manifest.protocol.model_dump()
            changes = [
                f"{key} {before[key]}, not {now[key]}" for key in now if before[key] != now[key]
            ]
            if changes:
                raise ResultsError(
                    f"{self.layout.folder} holds results of another protocol "
                    f"({'; '.join(changes)}); choose another --out, or use that protocol"
                )
            manifest = manifest.model_copy(
                update={
                    "rows": earlier.rows | manifest.rows,
                    "datasets": earlier.datasets | manifest.datasets,
                }
            )
        elif not self.layout.records.exists():
            self._refuse_to_overwrite()
        else:  # without their manifest, nothing says which protocol old cells followed
            for path in self.layout.records.glob("cells/*.json"):
                path.unlink()
        for path in reversed(self.layout.manifests):  # records/ first: it marks the folder as ours
            self._write(path, manifest)
        for dataset in datasets:
            names = Names(nodes=dataset.ids, classes=dataset.classes)
            self._write(self.layout.names(dataset.name), names)
            if dataset.generated_splits:
                write_atomically(self.layout.splits(dataset.name), splits_csv(dataset))
        return manifest

    def _refuse_to_overwrite(self) -> None:
        for path in (self.layout.folder / name for name in OUR_NAMES):
            if path.exists() and not (path.is_dir() and not any(path.iterdir())):
                raise ResultsError(
                    f"{path} is not from a run, and a run would overwrite it; choose another --out"
                )

    def stored_fit(self, task: Task) -> Fit | None:
        fit = read_record(Fit, self.layout.fit(task.key), self.damaged)
        if fit and fit.test is not None:
            path = self.layout.probabilities(task.key)
            try:
                np.load(path, mmap_mode="r")
            except (OSError, ValueError, EOFError):
                self.damaged.append(path)
                return None
        return fit

    def save_fit(self, task: Task, outcome: Outcome, dataset: Dataset) -> Fit:
        """Score a final fit on its test nodes. Nothing else in a run is given test labels."""
        fit, predicted = outcome.fit, outcome.log_probabilities
        assert fit is not None
        if predicted is not None:
            (train, _, test), labels = dataset.splits[task.split], dataset.labels
            fit.test = score(dataset.metric, predicted[test], labels[test])
            fit.train_loss = -float(predicted[train, labels[train]].mean())
            fit.test_loss = -float(predicted[test, labels[test]].mean())
            content = io.BytesIO()
            np.save(content, np.exp(predicted))
            write_atomically(self.layout.probabilities(task.key), content.getvalue())
        if fit.state != "declined":  # a larger machine may accept it
            self._write(self.layout.fit(task.key), fit)
        return fit

    def save_copied_fit(self, key: str, fit: Fit) -> None:
        if read_record(Fit, self.layout.fit(key), self.damaged) != fit:
            self._write(self.layout.fit(key), fit)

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
