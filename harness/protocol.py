"""The rules that all cells of a table follow. One type serves suite, record and caption."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
)

from harness.errors import InputError

STOPPING = ("max_epochs", "patience", "keep")
# A folder keeps these as it has them, unless the user names others.
KEPT_BY_A_FOLDER = ("selection", "spaces", "repeats", "starts")
# No suite or flag sets these directly.
DERIVED = ("search", "starts")
# Give it a new number when a change alters what the search tries: its stages, its lists, a built-in
# model's ranges, or the rule for giving up. Results of any other search can only be read.
SEARCH = "growing-2"
# A trial lasts at most this many patiences, and a winner that trains on has this many.
TRIAL_PATIENCES, LONGER_PATIENCE = 10, 4

# A plain fit has the protocol's own stopping rule.
Length = Literal["plain", "trial", "longer"]
Metric = Literal["accuracy", "balanced_accuracy", "macro_f1", "roc_auc", "average_precision"]
METRIC_NAMES = [name.replace("_", "-") for name in get_args(Metric)]
Spaces = Literal["laptop", "full"]
TEMPORAL = "temporal"
# As the value of --starts, it leaves every search with a covering design for its opening.
NO_LISTS = "none"
RATIOS = re.compile(r"(\d+)/(\d+)/(\d+)")
PER_CLASS = re.compile(r"([1-9]\d*)-per-class")


def _metric(name: Any) -> Any:
    if str(name).replace("_", "-") not in METRIC_NAMES:
        raise ValueError(f"choose from {', '.join(METRIC_NAMES)}")
    return name.replace("-", "_")


def _split_scheme(text: str) -> str:
    shares = list(map(int, found.groups())) if (found := RATIOS.fullmatch(text)) else []
    are_shares = sum(shares) == 100 and all(shares)
    if not (text in ("own", TEMPORAL) or PER_CLASS.fullmatch(text) or are_shares):
        raise ValueError(
            "use own, temporal, 20-per-class, or three shares that sum to 100, as in 60/20/20"
        )
    return text


AnyMetric = Annotated[Metric, BeforeValidator(_metric)]


class Protocol(BaseModel):
    model_config = ConfigDict(frozen=True)

    selection: Literal["shared", "per-split"] = "per-split"
    seed: int = Field(default=0, ge=0)
    max_epochs: PositiveInt = 2000
    patience: PositiveInt = 50
    keep: Literal["metric", "loss", "last"] = "metric"
    search: str = SEARCH
    starts: list[str] = []  # names the results that the opening lists come from, before ours
    spaces: Spaces = "laptop"
    repeats: PositiveInt = 1
    metric: AnyMetric | None = None  # None leaves each dataset its own
    split_scheme: Annotated[str, AfterValidator(_split_scheme)] = "own"
    inductive: bool = False
    max_parameters: PositiveInt | None = None

    def updated(self, changes: Mapping[str, Any], where: str = "") -> "Protocol":
        """`model_fields_set` goes on telling what was named from what is a default."""
        try:
            named = self.model_dump(exclude_unset=True) | dict(changes)
            return Protocol.model_validate(named, strict=True)
        except ValidationError as error:
            raise invalid(error, where) from None

    def continuing(self, earlier: "Protocol") -> "Protocol":
        unnamed = set(KEPT_BY_A_FOLDER) - self.model_fields_set
        return self.updated(earlier.model_dump(include=unnamed))

    @property
    def is_retired(self) -> bool:
        return self.search != SEARCH

    def of_length(self, length: Length) -> "Protocol":
        changes = {
            "plain": {},
            "trial": {"max_epochs": min(self.max_epochs, TRIAL_PATIENCES * self.patience)},
            "longer": {"patience": LONGER_PATIENCE * self.patience},
        }
        return self.model_copy(update=changes[length])

    def searches(self, splits: int) -> list[tuple[int, list[int]]]:
        """The repeat of each of a cell's searches, and the splits that it chooses a setting for."""
        shared = self.selection == "shared"
        groups = [list(range(splits))] if shared else [[split] for split in range(splits)]
        return [(repeat, group) for repeat in range(self.repeats) for group in groups]

    def differences(self, other: "Protocol") -> list[str]:
        """Repeats are a budget, which may be raised."""
        ours, theirs = (each.model_dump(exclude={"repeats"}) for each in (self, other))
        differing = [key for key in ours if ours[key] != theirs[key]]
        return [f"{key} {_shown(ours[key])}, not {_shown(theirs[key])}" for key in differing]


def _shown(value: Any) -> str:
    return (" and ".join(value) or "ours") if isinstance(value, list) else str(value)


def invalid(error: ValidationError, where: str = "") -> InputError:
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    advice = problem["msg"].removeprefix("Value error, ")
    return InputError(f"{where}{key} is {problem['input']!r}. {advice[0].upper()}{advice[1:]}")
