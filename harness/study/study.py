"""A study: all that decides the numbers of a table. docs/suites.md explains each key."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from harness.errors import InputError, unknown
from harness.files import portable
from harness.study.columns import Columns
from harness.study.options import Flag, Options
from harness.study.protocol import STOPPING, MetricName, Protocol
from harness.study.table import TableOptions

# In a list of encodings, it stands for the backbone as its authors have it.
OWN_ENCODING = "own"
# Each of these can have exceptions by dataset, as `trials` has in `trials_on`.
BY_DATASET = ("trials", "splits", "metric")


class Row(Options):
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
    without: list[str] = []  # the components of the reference that this ablation lacks
    swept: str = ""  # the setting of which this row is one point in a sweep


class Study(Protocol):
    format: Literal[1] = 1
    name: str = ""
    description: str = ""
    models: Annotated[list[str], Flag("a,b", "names, all, FILE.py:Class or module:Class")] = []
    encodings: Annotated[list[str], Flag("a,b", "named likewise; each model gets each")] = []
    datasets: Annotated[list[str], Flag("a,b", "names, paths or FILE.py:function")] = []
    trials: Annotated[PositiveInt, Flag("N", "for each model; 1 runs its defaults only")] = 20
    splits: Annotated[
        PositiveInt | None, Flag("N", "use the first N; generated ones go up to 100")
    ] = None
    trials_on: dict[str, PositiveInt] = {}
    splits_on: dict[str, PositiveInt] = {}
    metric_on: dict[str, MetricName] = {}
    columns: dict[str, Columns] = {}
    model: dict[str, Row] = {}
    encoding: dict[str, dict[str, Any]] = {}  # pinned settings, by the encoding's name
    reference: str | None = None
    rival: Annotated[str | None, Flag("MODEL", "the main rival, judged apart from the rest")] = None
    sweeps: list[str] = []
    published: bool = False
    table: TableOptions = TableOptions()
    label_shares: list[Annotated[float, Field(gt=0, le=1)]] = []
    edge_noise: list[Annotated[float, Field(ge=0, le=1)]] = []
    homophily: list[Annotated[float, Field(ge=0, le=1)]] = []
    budgets: list[PositiveInt] = []

    def after(self, base: "Study") -> "Study":
        """What this one names, and the rest as `base` has it."""
        no_exceptions: dict[str, Any] = {f"{key}_on": {} for key in BY_DATASET if key in self.named}
        columns = {k: v.after(base.columns.get(k, Columns())) for k, v in self.columns.items()}
        joined = {
            "model": base.model | self.model,
            "encoding": base.encoding | self.encoding,
            "columns": base.columns | columns,
            "table": self.table.after(base.table),
        }
        return base.updated(no_exceptions | self.named | joined)

    @property
    def protocol(self) -> Protocol:
        return Protocol.model_validate({key: getattr(self, key) for key in Protocol.model_fields})

    def on(self, dataset: str, key: str) -> Any:
        """The `trials`, `splits` or `metric` of that dataset."""
        return getattr(self, f"{key}_on").get(dataset, getattr(self, key))

    def row(self, name: str) -> Row:
        return self.model.get(name, Row())

    def encodings_of(self, row: str) -> list[str]:
        return self.row(row).encodings or self.encodings or [OWN_ENCODING]

    def protocol_of(self, row: str, dataset: str) -> Protocol:
        """The study's, unless the row has a stopping rule of its own."""
        own = self.row(row)
        rule = own.training | own.training_on.get(dataset, {})
        require_a_stopping_rule(rule, "the suite")
        return self.protocol.updated(rule, f"in the suite, {row}'s training.")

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

    def for_sharing(self) -> "Study":
        """Return the study with no path that names the user's own folders."""
        rows = {
            _shortened(name): row.updated(_each(_shortened, row, "base", "encodings"))
            for name, row in self.model.items()
        }
        paths = _each(_shortened, self, "models", "encodings", "datasets", "metric", "metric_on")
        paths |= _each(_shortened, self, "reference", "rival")
        return self.updated(paths | {"model": rows})


def require_a_stopping_rule(rule: Any, where: Path | str) -> None:
    if not isinstance(rule, dict):
        raise InputError(
            f"{where}: {rule!r} is not a table; give it the keys {', '.join(STOPPING)}"
        )
    for key in rule.keys() - set(STOPPING):
        raise unknown("key", key, STOPPING, f" in the training of {where}")


def _shortened(path: str) -> str:
    return portable(Path(path)).as_posix()


def _each(change: Callable[[str], str], options: Options, *keys: str) -> dict[str, Any]:
    """The named ones among these fields, with each text that they hold changed."""

    def changed(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: change(text) for name, text in value.items()}
        return list(map(change, value)) if isinstance(value, list) else value and change(value)

    return {key: changed(value) for key, value in options.named.items() if key in keys}
