"""Where each record lives, and reading one."""

import json
from pathlib import Path
from typing import TypeVar

from harness.errors import ResultsError
from harness.escape import file_stem
from harness.results.records import NEWEST_FORMAT, Manifest, Record, digest

SNAPSHOT_FILE = "reference.json"
# The files and folders that a report writes.
REPORTS = ("results.csv", "settings.json", "report.html", "section.tex", "tables", "figures")


class Layout:
    """File names are hashes, so that users' names can be any text."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.records = folder / "records"
        # Every other record can be computed again, so only this one has a spare.
        self.manifests = (folder / "run.json", self.records / "run.json")

    @property
    def sources(self) -> Path:
        return self.records / "sources.json"

    def fit(self, key: str) -> Path:
        return self.records / "fits" / f"{key}.json"

    def predictions(self, key: str) -> Path:
        return self.records / "probabilities" / f"{key}.npy"

    def weights(self, key: str) -> Path:
        return self.records / "weights" / f"{key}.npz"

    def preparation(self, data_hash: str, split: int | None) -> Path:
        """Locate the columns' preparation. Only in the inductive setting has each split its own."""
        return self.records / "preparations" / f"{digest(data_hash, split)}.json"

    def practice(self, key: str) -> Path:
        return self.records / "practice" / f"{key}.json"

    def cell(self, row: str, dataset: str) -> Path:
        return self.records / "cells" / f"{digest(row, dataset)}.json"

    def splits(self, dataset: str) -> Path:
        return self.folder / "splits" / f"{file_stem(dataset)}.csv"

    def nodes(self, data_hash: str) -> Path:
        return self.records / "nodes" / f"{digest(data_hash)}.npz"

    def names(self, dataset: str) -> Path:
        return self.records / "names" / f"{digest(dataset)}.json"


AnyRecord = TypeVar("AnyRecord", bound=Record)


def read_record(kind: type[AnyRecord], path: Path, damaged: list[Path]) -> AnyRecord | None:
    """Read a record, or return None. One that is there but unreadable is added to `damaged`."""
    try:
        entries = json.loads(path.read_bytes())
        if entries["format"] <= NEWEST_FORMAT:
            return kind.model_validate(entries)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, LookupError, TypeError):
        damaged.append(path)
        return None
    raise ResultsError(
        f"{path} has format {entries['format']}, and this release reads up to "
        f"{NEWEST_FORMAT}; upgrade the harness"
    )


def read_manifest(layout: Layout, damaged: list[Path]) -> Manifest | None:
    for path in layout.manifests:
        if manifest := read_record(Manifest, path, damaged):
            return manifest
    return None
