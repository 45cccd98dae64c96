"""The rules that all cells of a table follow."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, NonNegativeInt, PositiveInt

from harness.study.options import Flag, Options

STOPPING = ("max_epochs", "patience", "keep")
# The search algorithm, with its practice and the training loop. Results of any other can only be
# read. A model's ranges and practice results are no part of it, and belong to that model's row.
SEARCH = "racing-1"

# A plain fit has the protocol's own stopping rule.
Length = Literal["plain", "trial", "longer"]
Spaces = Literal["laptop", "full"]
TEMPORAL = "temporal"
# As the value of --starts, it skips practice, and opens each search with a covering design.
NO_LISTS = "none"
RATIOS = re.compile(r"(\d+)/(\d+)/(\d+)")
PER_CLASS = re.compile(r"([1-9]\d*)-per-class")


def _split_scheme(text: str) -> str:
    shares = list(map(int, found.groups())) if (found := RATIOS.fullmatch(text)) else []
    are_shares = sum(shares) == 100 and all(shares)
    if not (text in ("own", TEMPORAL) or PER_CLASS.fullmatch(text) or are_shares):
        raise ValueError(
            "use own, temporal, 20-per-class, or three shares that sum to 100, as in 60/20/20"
        )
    return text


MetricName = Annotated[
    str, AfterValidator(lambda name: name if ":" in name else name.replace("-", "_"))
]


class Protocol(Options):
    """A `metric` or `inductive` of None leaves the choice to each dataset."""

    selection: Annotated[
        Literal["shared", "per-split"], Flag("per-split|shared", "tune each split, or all as one")
    ] = "per-split"
    seed: Annotated[NonNegativeInt, Flag("N", "default: 0")] = 0
    max_epochs: PositiveInt = 2000
    patience: PositiveInt = 50
    keep: Literal["metric", "loss", "last"] = "metric"
    search: str = SEARCH
    spaces: Annotated[Spaces, Flag("laptop|full", "full ones hold the authors' settings")] = (
        "laptop"
    )
    repeats: Annotated[PositiveInt, Flag("N", "repeat each search with independent seeds")] = 1
    metric: Annotated[MetricName | None, Flag("M", "as in roc-auc or mae, or FILE.py:function")] = (
        None
    )
    split_scheme: Annotated[
        str, AfterValidator(_split_scheme), Flag("S", "own, temporal, 20-per-class, or 60/20/20")
    ] = "own"
    inductive: Annotated[bool | None, Flag("", "hide validation and test nodes from training")] = (
        None
    )
    max_parameters: Annotated[PositiveInt | None, Flag("N", "keep every trial under N")] = None

    @property
    def is_retired(self) -> bool:
        return self.search != SEARCH

    def searches(self, splits: int) -> list[tuple[int, list[int]]]:
        """The repeat of each of a cell's searches, and the splits that it chooses a setting for."""
        shared = self.selection == "shared"
        groups = [list(range(splits))] if shared else [[split] for split in range(splits)]
        return [(repeat, group) for repeat in range(self.repeats) for group in groups]

    def differences(self, other: "Protocol") -> dict[str, str]:
        """Describe each key that differs. Repeats do not count, since they may be raised."""
        return {
            key: f"{key} {getattr(self, key)}, not {getattr(other, key)}"
            for key in Protocol.model_fields
            if key != "repeats" and getattr(self, key) != getattr(other, key)
        }
