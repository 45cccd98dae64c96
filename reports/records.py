"""The stored format of a results folder. docs/results-format.md describes it."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from reports.errors import ResultsError
from reports.escape import file_stem

FORMAT = 1
# A cell with an `origin` carries this one, so that a release that would not mark it refuses it.
BORROWED_FORMAT = NEWEST_FORMAT = 2


class _Part(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Record(_Part):
    format: int = FORMAT


class Protocol(_Part):
    """What all cells of a folder have in common."""

    selection: Literal["shared", "per-split"]
    seed: int
    max_epochs: int
    patience: int
    keep: Literal["metric", "loss"]


class RowInfo(_Part):
    model: str
    source: str
    built_in: bool = False
    family: str = ""
    citation: str = ""


class DatasetInfo(_Part):
    hash: str
    feature_hash: str
    metric: str
    synthetic: bool
    nodes: int
    edges: int
    features: int
    classes: int
    homophily: float | None
    citation: str
    findings: list[str]
    test_to_train: float
    trials: int
    splits: int


class Manifest(Record):
    suite: str
    protocol: Protocol
    rows: dict[str, RowInfo]
    datasets: dict[str, DatasetInfo]
    reference: str | None = None
    sweeps: list[str] = []


class Names(Record):
    """The user's own node ids and labels."""

    nodes: list[str]
    classes: list[str]


class Fit(Record):
    """One training run. Scores are in percent, and only a final fit has `test`."""

    split: int
    seed: int
    state: Literal["ok", "diverged", "declined"] = "ok"
    reason: str = ""
    val: float = 0.0
    epochs: int = 0
    best_epoch: int = 0
    seconds: float = 0.0
    setup_seconds: float = 0.0
    parameters: int = 0
    peak_bytes: int = 0
    device: str = "cpu"
    test: float | None = None
    train_loss: float | None = None
    test_loss: float | None = None
    approximation: str | None = None
    curves: dict[str, list[float]] = {}
    diagnostics: dict[str, float] = {}


class Trial(_Part):
    """`estimate` is the mean validation score, extrapolated if the trial was dropped early."""

    settings: dict[str, Any]
    state: Literal["complete", "dropped", "failed"]
    scores: list[float]
    estimate: float | None = None
    seconds: float = 0.0
    reason: str = ""


class Study(_Part):
    """One search. `finals` holds the key of the final fit on each of `splits`."""

    splits: list[int]
    trials: list[Trial]
    settings: dict[str, Any]
    finals: list[str]


class Cell(Record):
    """One model on one dataset.

    After `run --from`, `origin` says that its scores were copied from the reference, or that it was
    repeated here with the reference's settings.
    """

    row: str
    dataset: str
    source: str
    data_hash: str
    trials: int
    splits: int
    state: Literal["ok", "failed", "declined"] = "ok"
    reason: str = ""
    space: dict[str, str] = {}
    studies: list[Study] = []
    versions: dict[str, str] = {}
    hardware: str = ""
    origin: Literal["", "copied", "repeated"] = ""


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


class Layout:
    """Where each record lives. File names are hashes, so that users' names can be any text."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.records = folder / "records"
        # Every other record can be computed again, so only this one has a spare.
        self.manifests = (folder / "run.json", self.records / "run.json")

    def fit(self, key: str) -> Path:
        return self.records / "fits" / f"{key}.json"

    def probabilities(self, key: str) -> Path:
        return self.records / "probabilities" / f"{key}.npy"

    def cell(self, row: str, dataset: str) -> Path:
        return self.records / "cells" / f"{digest(row, dataset)}.json"

    def splits(self, dataset: str) -> Path:
        return self.folder / "splits" / f"{file_stem(dataset)}.csv"

    def names(self, dataset: str) -> Path:
        return self.records / "names" / f"{digest(dataset)}.json"


AnyRecord = TypeVar("AnyRecord", bound=Record)


def read_record(kind: type[AnyRecord], path: Path, damaged: list[Path]) -> AnyRecord | None:
    """None if the record is missing or unreadable. An unreadable one is added to `damaged`."""
    try:
        entries = json.loads(path.read_bytes())
        if entries["format"] <= NEWEST_FORMAT:
            return kind.model_validate(entries)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):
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
