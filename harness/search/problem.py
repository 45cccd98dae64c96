"""What a search is given, and how it asks for fits.

A search is a generator: it yields the fits that it needs next and is sent their records. It does
no training or storing itself, so resuming is just replaying it against the stored fits.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from harness.model.space import Settings, Space, without_unused
from harness.results.evaluations import Candidate
from harness.results.records import Fit
from harness.study.protocol import Length


@dataclass(frozen=True)
class Problem:
    """Choose settings on the validation nodes of `splits`."""

    defaults: Settings
    space: Space
    trials: int
    splits: list[int]
    standard_error: Callable[[float], float]  # of a merit on those nodes
    patience: int
    seed: int
    try_first: Sequence[Settings] = ()
    opening_list: Sequence[Candidate] = ()
    remembered: Sequence[Settings] = ()  # the trials of an earlier run of this very search
    shrink: Callable[[Settings], Settings] = dict  # to the protocol's limit on a model's size

    def completed(self, proposed: Settings) -> Settings:
        return without_unused(self.shrink(self.defaults | proposed), self.space, self.defaults)


class FitRequest(NamedTuple):
    settings: Settings
    split: int
    length: Length = "plain"
    to_beat: float | None = None  # the fit gives up once this merit is out of its reach
    final: bool = False  # whether it has been selected, and so is to be scored on test nodes


Result = TypeVar("Result")
Steps = Generator[list[FitRequest], list[Fit], Result]


class CellEnded(Exception):
    """The cell can have no score. `declined` tells a refusal from a failure."""

    def __init__(self, reason: str, declined: bool = False) -> None:
        super().__init__(reason)
        self.declined = declined
