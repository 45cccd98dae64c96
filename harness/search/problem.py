"""What a strategy is given, and how it asks for fits.

A strategy is a generator: it yields the fits that it needs next and is sent their records. It does
no training or storing itself, so resuming is just replaying it against the stored fits.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from harness.model.space import Settings, Space, without_unused
from harness.results.records import Fit, Trial


@dataclass(frozen=True)
class Problem:
    """Choose settings on the validation nodes of `splits`, in that order.

    `seed` gives each trial its own.
    """

    defaults: Settings
    space: Space
    trials: int
    splits: list[int]
    val_nodes: int
    seed: Callable[[int], int]
    try_first: Sequence[Settings] = ()
    remembered: Sequence[Settings] = ()  # the trials of an earlier run of this very search
    shrink: Callable[[Settings], Settings] = dict  # to the protocol's limit on a model's size

    def completed(self, proposed: Settings) -> Settings:
        return without_unused(self.shrink(self.defaults | proposed), self.space, self.defaults)


class WantedFit(NamedTuple):
    settings: Settings
    split: int
    final: bool = False
    bar: float = 0.0  # it may give up once this score is out of its reach
    restart: int = 0  # each gives a final fit another seed


Result = TypeVar("Result")
Steps = Generator[list[WantedFit], list[Fit], Result]
Strategy = Callable[[Problem], Steps[tuple[Settings, list[Trial]]]]


class CellEnded(Exception):
    """The cell can have no score. `declined` tells a refusal from a failure."""

    def __init__(self, reason: str, declined: bool = False) -> None:
        super().__init__(reason)
        self.declined = declined
