"""The stored format of a results folder. docs/results-format.md describes it."""

import hashlib
import json
import math
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from harness.results import migrate
from harness.study.protocol import Length, Protocol
from harness.study.study import Study
from harness.targets import CLASSIFICATION, TARGETS

FORMAT = 1
# Manifests, cells and snapshots. migrate.py reads the earlier ones.
NEWEST_FORMAT = 6
# Far above what another processor's rounding does in a few steps, and below any real change.
ROUNDING = 2e-4


def _stored_as(key: str, **options: Any) -> Any:
    return Field(validation_alias=key, serialization_alias=key, **options)


def _migrated(stored: Any, migration: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    is_older = isinstance(stored, dict) and stored.get("format", NEWEST_FORMAT) < NEWEST_FORMAT
    return migration(stored) | {"format": NEWEST_FORMAT} if is_older else stored


class _Part(BaseModel):
    model_config = ConfigDict(
        ser_json_inf_nan="strings", validate_by_name=True, serialize_by_alias=True
    )


class Record(_Part):
    format: int = FORMAT


class EncodingInfo(_Part):
    name: str
    built_in: bool = False
    citation: str = ""
    display_name: str = ""
    given_as: str = ""


class Behaviour(_Part):
    """What a user's model did in a few steps on one graph, with one choice of settings.

    `numbers` compare only between machines whose random generators gave the same `draws`.
    """

    parameters: int
    numbers: list[float] = []
    draws: list[float] = []
    rates: list[float] = []  # a summary of its whole schedule

    def agrees_with(self, other: "Behaviour") -> bool:
        has_rates = self.rates and other.rates
        if self.parameters != other.parameters or (
            has_rates and not _are_close(self.rates, other.rates)
        ):
            return False
        comparable = self.numbers and other.numbers and _are_close(self.draws, other.draws)
        return not comparable or _are_close(self.numbers, other.numbers)


def _are_close(first: list[float], second: list[float]) -> bool:
    pairs = zip(first, second, strict=False)
    close = (math.isclose(a, b, rel_tol=ROUNDING, abs_tol=ROUNDING) for a, b in pairs)
    return len(first) == len(second) and all(close)


class Lineage(_Part):
    """What a row's identity was made from.

    `code` stands for its model and encoding, and `definition` for those with its pinned settings.
    `salt` changes whenever the row must start afresh although its code is the same.
    """

    code: str
    definition: str
    salt: int | str = 0
    behaviour: dict[str, Behaviour] = {}
    files: dict[str, str] = {}  # the hash of each that the user's code read, by its name

    def behaves_as(self, other: "Lineage") -> bool:
        if any(other.files.get(name, own) != own for name, own in self.files.items()):
            return False
        both = self.behaviour.keys() & other.behaviour.keys()
        return all(self.behaviour[case].agrees_with(other.behaviour[case]) for case in both)


class Start(_Part):
    """A winner on another graph, and what shows that graph under any name."""

    settings: dict[str, Any]
    nodes: int
    feature_hash: str


class RowInfo(_Part):
    model: str
    identity: str = _stored_as("source")
    built_in: bool = False
    reads_edges: bool = True
    family: str = ""
    citation: str = ""
    display_name: str = ""
    settings_from: str = ""
    published_as: str = ""
    given_as: str = ""  # to --models, if not by the row's name, and without any folder
    stopping: dict[str, Protocol] = {}  # by dataset, where the row has a rule of its own
    only: list[str] | None = None  # the datasets that its suite keeps it to
    own_ranges: list[str] = []  # the settings whose ranges the suite has replaced
    backbone: str = ""  # with an encoding, the name that the row would have without one
    encoding: EncodingInfo | None = None
    lineage: Lineage | None = None
    starts_from: list[str] = []  # the studies that --starts named, or "none"
    starts: list[Start] = []
    without: list[str] = []  # as in the suite's row
    swept: str = ""

    @property
    def is_a_variation(self) -> bool:
        """Whether it is an ablation or a point of a sweep, and so stays out of the main table."""
        return bool(self.without or self.swept)

    @property
    def is_users_own(self) -> bool:
        return not self.built_in or (self.encoding is not None and not self.encoding.built_in)

    def migrated(self, settings: dict[str, Any], fit: "Fit") -> dict[str, Any]:
        """The settings with which today's code computes what that fit of this row did."""
        encoding = self.encoding.name if self.encoding else ""
        return migrate.settings(self.model, encoding, settings, fit.approximation)

    def runs_on(self, dataset: str, variant: "Variant | None" = None) -> bool:
        if variant:
            return not self.is_a_variation and self.runs_on(variant.of)
        return self.only is None or dataset in self.only

    def is_same_as(self, other: "RowInfo") -> bool:
        """Whether cells of the two, which may come from two folders, can stand in one row."""
        ours, theirs = self.lineage, other.lineage
        if ours is None or theirs is None:
            return self.identity == other.identity
        return ours.definition == theirs.definition and ours.behaves_as(theirs)


class Variant(_Part):
    """A column that is `of` another, with fewer labels, other edges or another number of trials."""

    of: str
    kind: Literal["label_share", "edge_noise", "homophily", "budget"]
    amount: float


class DatasetInfo(_Part):
    hash: str
    feature_hash: str
    given_as: str = ""  # to --datasets, if not by its name
    task: str = CLASSIFICATION
    metric: str
    metric_identity: str = ""  # that of a user's own covers its code
    lower_is_better: bool = False
    in_percent: bool = True
    synthetic: bool
    nodes: int
    edges: int
    features: int
    classes: int  # the width of a prediction
    homophily: float | None
    citation: str
    findings: list[str]
    test_to_train: float
    trials: int
    splits: int
    all_splits: int = 10
    inductive: bool = False
    split_scheme: str = ""  # how the splits were generated, if they were
    has_edge_weights: bool = False
    variant: Variant | None = None
    columns: dict[str, Any] = {}  # as the user declared them
    positive_class: str | None = None
    constant_score: float | None = None  # the test score of one prediction for all nodes

    @property
    def sign(self) -> int:
        """Turns a merit into a score, and back."""
        return -1 if self.lower_is_better else 1

    @property
    def metric_title(self) -> str:
        ours = TARGETS[self.task].metrics.get(self.metric)
        return ours.title if ours else self.metric.rpartition(":")[2]

    def decimals(self, of_percent: int) -> int:
        """Return the decimals that give a score in the labels' units as many digits as a
        percentage.
        """
        if self.in_percent or not self.constant_score:
            return of_percent
        return max(of_percent + 1 - math.floor(math.log10(abs(self.constant_score))), 0)


class Manifest(Record):
    format: int = NEWEST_FORMAT
    study: Study  # of the latest run
    rows: dict[str, RowInfo]
    datasets: dict[str, DatasetInfo]

    @property
    def reference(self) -> str | None:
        return self._row_named(self.study.reference)

    @property
    def rival(self) -> str | None:
        return self._row_named(self.study.rival)

    @property
    def plain_datasets(self) -> list[str]:
        return [name for name, data in self.datasets.items() if not data.variant]

    def _row_named(self, given: str | None) -> str | None:
        """Find a row, which a suite may name with its file, as in net.py:Mine."""
        return next((x for x in (given, (given or "").rpartition(":")[2]) if x in self.rows), None)

    def differences(self, other: "Manifest") -> list[str]:
        """What keeps the cells of the two from standing in one table."""
        return list(self.study.differences(other.study).values()) or [
            f"{data.metric_identity} on {name}, not {other.datasets[name].metric_identity}"
            for name, data in self.datasets.items()
            if name in other.datasets
            and data.metric_identity != other.datasets[name].metric_identity
        ]

    def model_and_encoding(self, row: str) -> tuple[str, str]:
        """The encoding is empty where the model has its own."""
        info = self.rows[row]
        return (info.backbone, info.encoding.name) if info.encoding else (row, "")

    def leaves_out(self, row: str, dataset: str) -> bool:
        """Whether the suite keeps the row off this column on purpose."""
        return not self.rows[row].runs_on(dataset, self.datasets[dataset].variant)

    def has_outdated(self, cell: "Cell") -> bool:
        """Whether the cell's model, its pinned settings or its data have changed since it ran."""
        same_model = cell.origin == "copied" or cell.identity == self.rows[cell.row].identity
        return not same_model or cell.data_hash != self.datasets[cell.dataset].hash

    def after(self, earlier: "Manifest") -> "Manifest":
        """Join with an earlier table, which comes first.

        An unchanged row keeps its stopping rules.
        """
        rows = earlier.rows | self.rows
        for name, row in earlier.rows.items():
            if row.identity == rows[name].identity:
                stopping = row.stopping | rows[name].stopping
                rows[name] = rows[name].model_copy(update={"stopping": stopping})
        older = {k: row for k, row in earlier.study.model.items() if k not in self.study.models}
        pins = {
            "model": older | self.study.model,
            "encoding": earlier.study.encoding | self.study.encoding,
        }
        joined = {"rows": rows, "datasets": earlier.datasets | self.datasets}
        return self.model_copy(update=joined | {"study": self.study.updated(pins)})

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        return _migrated(stored, migrate.manifest)


class Names(Record):
    """The user's own node ids and labels."""

    nodes: list[str]
    classes: list[str]


class Fit(Record):
    """One training run. Its scores are merits. Only a selected fit has `test`."""

    split: int
    repeat: int = 0
    seed: int
    length: Length = "plain"
    # Epochs here count from the end of the warm-up. `kept` has each that became the kept one,
    # with its score, and `loss_lows` each that had the lowest validation loss so far.
    paused_at: int | None = None
    kept: list[tuple[int, float]] = []
    loss_lows: list[int] = []
    warmup_epochs: int = 0
    state: Literal["ok", "diverged", "declined", "out of memory"] = "ok"
    reason: str = ""
    val: float = 0.0
    epochs: int = 0
    best_epoch: int = 0
    seconds: float = 0.0
    setup_seconds: float = 0.0
    inference_seconds: float | None = None  # of one pass that scores every node
    parameters: int = 0
    peak_bytes: int = 0
    own_bytes: int | None = None
    device: str = "cpu"
    test: float | None = None
    train_loss: float | None = None
    test_loss: float | None = None
    block_effects: list[float] = []  # how `test` changes without each block of nodes
    test_without_block: list[float] = []  # what older snapshots have in its place, if anything
    approximation: str | None = None
    used_edge_weights: bool = False
    curves: dict[str, list[float]] = {}
    diagnostics: dict[str, float] = {}

    def val_after(self, epochs: int) -> float:
        """Return the validation score that it had after so many epochs."""
        return next((val for epoch, val in reversed(self.kept) if epoch <= epochs), self.val)

    def has_reached(self, pause_at: int | None) -> bool:
        return self.paused_at is None or self.paused_at >= (pause_at or math.inf)

    def as_at(self, pause_at: int | None) -> "Fit":
        """Return the record as it was at that pause, so that a resumed search decides alike."""
        has_gone_on = pause_at and self.epochs - self.warmup_epochs + bool(self.reason) > pause_at
        if not (pause_at and has_gone_on and self.kept):
            return self
        kept = [each for each in self.kept if each[0] <= pause_at]
        then = {"paused_at": pause_at, "kept": kept, "val": kept[-1][1], "state": "ok"}
        return self.model_copy(update=then)


class Trial(_Part):
    """`estimate` is the mean of `scores`, which are on validation nodes. `dropped` means pruned.

    `stage` names what proposed it. `origins` are the real graphs that an older list came from.
    """

    settings: dict[str, Any]
    state: Literal["complete", "dropped", "failed"] = "complete"
    stage: str = ""
    origins: list[str] = []
    scores: list[float] = []
    estimate: float | None = None
    seconds: float = 0.0
    reason: str = ""
    out_of_memory: bool = False

    @property
    def merit(self) -> float:
        return -math.inf if self.estimate is None else self.estimate


class Search(_Part):
    """One search. `finals` holds the key of the selected fit on each of `splits`."""

    splits: list[int]
    repeat: int = 0
    trials: list[Trial]
    settings: dict[str, Any]
    finals: list[str]


class Environment(_Part):
    """The software and the machine that computed some fits."""

    versions: dict[str, str]
    hardware: str


class Sources(Record):
    """The text of the suite files and of the user's own code that ran, by relative path."""

    files: dict[str, str] = {}


class Cell(Record):
    """One model on one dataset.

    After `run --from`, `origin` says that its scores were copied from the snapshot, or that it was
    repeated here with the snapshot's settings.
    """

    format: int = NEWEST_FORMAT
    row: str
    dataset: str
    identity: str = _stored_as("source")
    data_hash: str
    trials: int
    splits: int
    repeats: int = 1
    state: Literal["ok", "failed", "declined"] = "ok"
    reason: str = ""
    space: dict[str, str] = {}
    notes: list[str] = []
    practice_fits: int = 0  # what its row's opening list cost, once for all graphs
    practice_seconds: float = 0.0
    searches: list[Search] = _stored_as("studies", default=[])
    versions: dict[str, str] = {}
    hardware: str = ""
    later_environments: list[Environment] = []
    origin: Literal["", "copied", "repeated"] = ""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        return _migrated(stored, migrate.cell)

    @property
    def environments(self) -> list[Environment]:
        first = Environment(versions=self.versions, hardware=self.hardware)
        return [first, *self.later_environments] if self.versions else []

    def add_environment(self, environment: Environment) -> None:
        if not self.versions:
            self.versions, self.hardware = environment.versions, environment.hardware
        elif environment not in self.environments:
            self.later_environments.append(environment)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
