"""Reads a suite file. docs/suites.md describes the format."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from harness.errors import InputError, unknown
from harness.protocol import DERIVED, STOPPING, AnyMetric, Protocol, invalid
from harness.studies import FOLDER, suite_descriptions
from harness.table_options import TableOptions

# The protocol's keys stand at the top of a suite file, except for the stopping rule's.
PROTOCOL_KEYS = [key for key in Protocol.model_fields if key not in (*STOPPING, *DERIVED)]
# In a list of encodings, it stands for the backbone as its authors have it.
OWN_ENCODING = "own"
NO_KEYS = {"protocol", "files"}
USUAL_TRIALS = 20


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Row(_Strict):
    """Pinned settings for a table row. `base` names the model, or another row to start from."""

    base: str | None = None
    settings: dict[str, Any] = {}
    space: dict[str, Any] = {}
    on: dict[str, dict[str, Any]] = {}
    only: list[str] | None = None
    encodings: list[str] | None = None
    repeats: PositiveInt | None = None
    training: dict[str, Any] = {}
    training_on: dict[str, dict[str, Any]] = {}
    settings_from: str = ""
    published_as: str = ""


class Suite(_Strict):
    format: Literal[1] = 1
    description: str = ""
    extends: str | None = None
    models: list[str] = []
    encodings: list[str] = []
    datasets: list[str] = []
    trials: PositiveInt | None = None
    trials_on: dict[str, PositiveInt] = {}
    metric_on: dict[str, AnyMetric] = {}
    columns: dict[str, dict[str, Any]] = {}
    splits: PositiveInt | None = None
    protocol: Protocol = Protocol()
    model: dict[str, Row] = {}
    encoding: dict[str, dict[str, Any]] = {}  # pinned settings, by the encoding's name
    reference: str | None = None
    sweeps: list[str] = []
    published: bool = False
    table: TableOptions = TableOptions()
    label_shares: list[Annotated[float, Field(gt=0, le=1)]] = []
    edge_noise: list[Annotated[float, Field(ge=0, le=1)]] = []
    budgets: list[PositiveInt] = []
    files: list[Path] = []  # the user's own that it was read from

    def row(self, name: str) -> Row:
        return self.model.get(name, Row())

    def encodings_of(self, row: str) -> list[str]:
        return self.row(row).encodings or self.encodings or [OWN_ENCODING]

    def trials_for(self, dataset: str) -> int:
        return self.trials_on.get(dataset, self.trials or USUAL_TRIALS)

    def protocol_of(self, row: str, dataset: str) -> Protocol:
        """The suite's, unless the row has a stopping rule or repeats of its own."""
        own, where = self.row(row), f"in the suite, {row}'s training."
        rule = own.training | own.training_on.get(dataset, {})
        _require_known(rule, STOPPING, "the suite")
        if own.repeats:
            rule["repeats"] = own.repeats
        return self.protocol.updated(rule, where)

    def resolve(self, row: str, dataset: str) -> tuple[str, dict[str, Any]]:
        """The model behind a row, and the settings that are pinned on `dataset`."""
        model, rows = self._bases(row)
        pinned: dict[str, Any] = {}
        for entry in rows:
            pinned = entry.settings | entry.on.get(dataset, {}) | pinned
        return model, pinned

    def ranges_of(self, row: str) -> dict[str, Any]:
        """The search ranges that the suite gives a row, less any that the row itself pins."""
        ranges: dict[str, Any] = {}
        for entry in reversed(self._bases(row)[1]):
            ranges = {k: v for k, v in ranges.items() if k not in entry.settings} | entry.space
        return ranges

    def _bases(self, row: str) -> tuple[str, list[Row]]:
        """The model behind a row, and the entries on the way to it."""
        visited: list[str] = []
        while row in self.model:
            if row in visited:
                raise InputError(f"the rows {', '.join(visited)} are each other's base; drop one")
            visited.append(row)
            if (base := self.model[row].base) in (None, row):
                break
            row = str(base)
        return row, [self.model[name] for name in visited]


def load_suite(name: str | Path, extended_by: tuple[Path, ...] = ()) -> Suite:
    """Load a built-in suite by name, or a file by path."""
    is_a_file = _names_a_file(name)
    path = Path(name).expanduser() if is_a_file else _built_in(str(name))
    if path.resolve() in extended_by:
        raise InputError(f"{path} extends itself, by way of {extended_by[-1]}; drop one `extends`")
    entries = _read(path)
    if "search" in entries:
        raise InputError(f"{path} chooses a search, and there is only one now; remove `search`")
    _require_known(entries, {*Suite.model_fields, *PROTOCOL_KEYS, "training"} - NO_KEYS, path)
    rules = {key: entries.pop(key) for key in PROTOCOL_KEYS if key in entries}
    stopping = entries.pop("training", {})
    _require_known(stopping, STOPPING, path)
    table = entries.pop("table", {})
    _require_known(table, TableOptions.model_fields, path)
    try:
        suite = Suite.model_validate(entries)
    except ValidationError as error:
        raise _explain(error, path) from None
    base = Suite()
    if (extends := suite.extends) is not None:
        source = path.parent / Path(extends).expanduser() if _names_a_file(extends) else extends
        base = load_suite(source, (*extended_by, path.resolve()))
    own = {key: getattr(suite, key) for key in entries}
    own["files"] = [path, *base.files] if is_a_file else []
    own["model"] = base.model | suite.model
    own["encoding"] = base.encoding | suite.encoding
    protocol = base.protocol.updated(rules, f"{path}: ")
    own["protocol"] = protocol.updated(stopping, f"{path}: training.")
    own["table"] = base.table.updated(table, f"{path}: table.")
    if "trials" in entries:
        own["trials_on"] = suite.trials_on
    return base.model_copy(update=own)


def _names_a_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".toml"


def _require_known(table: object, known: Collection[str], path: Path | str) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{path}: {table!r} is not a table; give it the keys {', '.join(known)}")
    for key in table:
        if key not in known:
            raise unknown("suite key", key, known, f" in {path}")


def _built_in(name: str) -> Path:
    if name not in suite_descriptions():
        raise unknown("suite", name, suite_descriptions())
    return FOLDER / f"{name}.toml"


def suite_text(path: Path) -> str:
    content = path.read_bytes()
    utf16 = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    return content.decode("utf-16" if utf16 else "utf-8-sig")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(suite_text(path))
    except OSError as error:
        raise InputError(
            f"cannot read the suite {path}: {error.strerror}; check the path"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}; mend that line") from None


def _explain(error: ValidationError, path: Path) -> InputError:
    problem = error.errors()[0]
    if problem["type"] == "extra_forbidden":
        return unknown("suite key", str(problem["loc"][-1]), Row.model_fields, f" in {path}")
    return invalid(error, f"{path}: ")
